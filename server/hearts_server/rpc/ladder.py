"""Joining, standings and records."""

from dataclasses import asdict

import grpc

from hearts_arena.errors import UserError
from hearts_arena.v1 import ladder_pb2 as pb
from hearts_arena.v1.ladder_pb2_grpc import add_LadderServiceServicer_to_server
from hearts_server.ladder.arena import Arena
from hearts_server.rpc.calls import Context, refusing

DEFAULT_PAGE = 100
MAX_PAGE = 1000


class LadderService:
    def __init__(self, arena: Arena) -> None:
        self._arena = arena

    def add_to(self, server: grpc.aio.Server) -> None:
        add_LadderServiceServicer_to_server(self, server)  # type: ignore[arg-type]

    @refusing
    async def Join(self, request: pb.JoinRequest, context: Context) -> pb.JoinResponse:
        owner, token = await self._arena.accounts.join(request.owner, request.code[:256])
        return pb.JoinResponse(owner=owner.name, token=token)

    @refusing
    async def GetStandings(self, request: pb.GetStandingsRequest, context: Context) -> pb.GetStandingsResponse:
        floor = await self._arena.floor(request.ladder)
        standings = floor.scoreboard.standings
        start = _position(request.page_token)
        end = start + min(request.page_size or DEFAULT_PAGE, MAX_PAGE)
        return pb.GetStandingsResponse(
            ladder=floor.ladder.name,
            games=standings.games,
            standings=[pb.Standing(**asdict(row)) for row in standings.rows[start:end]],
            next_page_token=str(end) if end < len(standings.rows) else "",
        )

    @refusing
    async def GetRecord(self, request: pb.GetRecordRequest, context: Context) -> pb.GetRecordResponse:
        return pb.GetRecordResponse(record=await self._arena.record(request.game_id))


def _position(page_token: str) -> int:
    if page_token and not (page_token.isascii() and page_token.isdigit() and len(page_token) < 19):
        raise UserError("that page token did not come from this server: start again with an empty one")
    return int(page_token or 0)
