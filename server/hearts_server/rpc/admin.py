"""What the organiser may do."""

from dataclasses import asdict, replace

import grpc

from hearts_arena.errors import UserError
from hearts_arena.v1 import admin_pb2 as pb
from hearts_arena.v1.admin_pb2_grpc import add_AdminServiceServicer_to_server
from hearts_server.errors import Forbidden, Unauthenticated
from hearts_server.ladder.arena import Arena
from hearts_server.ladder.rebuild import rebuild
from hearts_server.ladder.scoreboard import Scoreboard
from hearts_server.model import Role
from hearts_server.rpc.calls import Context, refusing, token_of

_WHERE = "the organiser's is in the file admin-token, in the server's data folder"


class AdminService:
    def __init__(self, arena: Arena) -> None:
        self._arena = arena

    def add_to(self, server: grpc.aio.Server) -> None:
        add_AdminServiceServicer_to_server(self, server)  # type: ignore[arg-type]

    @refusing
    async def UpdateLadder(self, request: pb.UpdateLadderRequest, context: Context) -> pb.UpdateLadderResponse:
        board = await self._scoreboard(request.ladder, context)
        changes = {field.name: value for field, value in request.ListFields() if field.name != "ladder"}
        for name, value in changes.items():
            if value < 1:
                raise UserError(f"{name} must be at least 1")
        await board.read()
        if changes:
            await self._arena.store.ladders.save(replace(board.ladder, **changes))
            await board.read()
        ladder = board.ladder
        return pb.UpdateLadderResponse(
            ladder=ladder.name, full_speed_games=ladder.full_speed_games, records_kept=ladder.records_kept
        )

    @refusing
    async def RebuildRatings(self, request: pb.RebuildRatingsRequest, context: Context) -> pb.RebuildRatingsResponse:
        board = await self._scoreboard(request.ladder, context)
        return pb.RebuildRatingsResponse(ladder=board.ladder.name, **asdict(await rebuild(self._arena.store, board)))

    async def _scoreboard(self, ladder: str, context: Context) -> Scoreboard:
        """For the organiser alone."""
        try:
            caller = await self._arena.accounts.identify(token_of(context))
        except Unauthenticated:
            raise Unauthenticated(f"that token is missing or unknown: {_WHERE}") from None
        if caller.role is not Role.ORGANISER:
            raise Forbidden(f"that is an owner's token: {_WHERE}")
        return (await self._arena.floor(ladder)).scoreboard
