"""Joining, standings, games and records."""

from functools import lru_cache

import grpc

from hearts_arena.v1 import ladder_pb2 as pb
from hearts_arena.v1.ladder_pb2_grpc import add_LadderServiceServicer_to_server
from hearts_server.ladder import reports
from hearts_server.ladder.arena import Arena
from hearts_server.ladder.standings import Standings
from hearts_server.rpc.calls import Context, page_start, refusing, token_of

DEFAULT_PAGE = 100
MAX_PAGE = 1000
DEFAULT_GAMES = 50
MAX_GAMES = 200
MAX_RECORDS = 50  # Even of the longest games, these fit the 4 MiB that clients take by default.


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
    async def ReplaceToken(self, request: pb.ReplaceTokenRequest, context: Context) -> pb.ReplaceTokenResponse:
        owner, token = await self._arena.accounts.replace_token(token_of(context))
        return pb.ReplaceTokenResponse(owner=owner, token=token)

    @refusing
    async def GetStandings(self, request: pb.GetStandingsRequest, context: Context) -> pb.GetStandingsResponse:
        floor = await self._arena.floor(request.ladder)
        standings = floor.scoreboard.standings
        start = page_start(request.page_token)
        end = start + min(request.page_size or DEFAULT_PAGE, MAX_PAGE)
        online = reports.online_among(floor, standings.rows[start:end]) if request.include_online else None
        return _standings_page(floor.ladder.name, standings, start, end, online)

    @refusing
    async def GetRecord(self, request: pb.GetRecordRequest, context: Context) -> pb.GetRecordResponse:
        return pb.GetRecordResponse(record=await self._arena.record(request.game_id))

    @refusing
    async def ListGames(self, request: pb.ListGamesRequest, context: Context) -> pb.ListGamesResponse:
        board = (await self._arena.floor(request.ladder)).scoreboard
        count = min(request.page_size or DEFAULT_GAMES, MAX_RECORDS if request.include_records else MAX_GAMES)
        page = await reports.game_page(
            board, count, page_start(request.page_token), request.bot_id, request.losses_only
        )
        games = [pb.RatedGame(**game) for game in await reports.game_reports(board, page.results)]
        if request.include_records:
            for game, record in zip(games, await board.archive.records([game.game_id for game in games]), strict=True):
                game.record = record
        token = str(page.older or "")
        return pb.ListGamesResponse(ladder=board.ladder.name, total=page.total, games=games, next_page_token=token)


@lru_cache(maxsize=16)
def _standings_page(
    ladder: str, standings: Standings, start: int, end: int, online: tuple[bool, ...] | None
) -> pb.GetStandingsResponse:
    """Made once for all who watch."""
    rows = [
        pb.Standing(**row._asdict(), online=None if online is None else online[position])
        for position, row in enumerate(standings.rows[start:end])
    ]
    token = str(end) if end < len(standings.rows) else ""
    return pb.GetStandingsResponse(ladder=ladder, games=standings.games, standings=rows, next_page_token=token)
