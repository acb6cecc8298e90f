"""What the organiser may do."""

from dataclasses import asdict, replace

import grpc

from hearts_arena.errors import UserError
from hearts_arena.v1 import admin_pb2 as pb
from hearts_arena.v1.admin_pb2_grpc import add_AdminServiceServicer_to_server
from hearts_server.errors import Forbidden, Unauthenticated
from hearts_server.ladder.accounts import new_token
from hearts_server.ladder.arena import Arena
from hearts_server.ladder.cluster import Cluster
from hearts_server.ladder.rebuild import rebuild
from hearts_server.ladder.scoreboard import Scoreboard
from hearts_server.model import Owner, Role
from hearts_server.rpc.calls import Context, refusing, token_of
from hearts_server.store.backup import backup

_CHUNK_BYTES = 1 << 20
_WHERE = "the organiser's is in the file admin-token, in the server's data folder"


class AdminService:
    def __init__(self, arena: Arena, cluster: Cluster) -> None:
        self._cluster = cluster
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

    @refusing
    async def GetStatus(self, request: pb.GetStatusRequest, context: Context) -> pb.GetStatusResponse:
        await self._require_organiser(context)
        await self._cluster.beat()
        redis = await self._arena.store.nodes.redis_status()
        nodes = sorted(self._cluster.nodes, key=lambda node: (node.address, node.id))
        return pb.GetStatusResponse(
            nodes=[
                pb.Node(**{name: getattr(node, name) for name in pb.Node.DESCRIPTOR.fields_by_name}) for node in nodes
            ],
            redis_version=redis.version,
            redis_bytes=redis.used_bytes,
            redis_replicas=redis.replicas,
            warnings=redis.warnings,
        )

    @refusing
    async def CreateBackup(self, request: pb.CreateBackupRequest, context: Context) -> None:
        await self._require_organiser(context)
        async for data in backup(self._arena.store.db):
            for start in range(0, len(data), _CHUNK_BYTES):
                await context.write(pb.CreateBackupResponse(chunk=data[start : start + _CHUNK_BYTES]))

    @refusing
    async def IssueToken(self, request: pb.IssueTokenRequest, context: Context) -> pb.IssueTokenResponse:
        owner, token = await self._owner(request.owner, context), new_token()
        await self._arena.accounts.set_token(owner, token)
        return pb.IssueTokenResponse(owner=owner.name, token=token)

    @refusing
    async def RevokeToken(self, request: pb.RevokeTokenRequest, context: Context) -> pb.RevokeTokenResponse:
        owner = await self._owner(request.owner, context)
        await self._arena.accounts.set_token(owner, None)
        return pb.RevokeTokenResponse(owner=owner.name)

    async def _owner(self, name: str, context: Context) -> Owner:
        await self._require_organiser(context)
        return await self._arena.accounts.acting_for(token_of(context), name)

    async def _scoreboard(self, ladder: str, context: Context) -> Scoreboard:
        await self._require_organiser(context)
        return (await self._arena.floor(ladder)).scoreboard

    async def _require_organiser(self, context: Context) -> None:
        try:
            caller = await self._arena.accounts.identify(token_of(context))
        except Unauthenticated:
            raise Unauthenticated(f"that token is missing or unknown: {_WHERE}") from None
        if caller.role is not Role.ORGANISER:
            raise Forbidden(f"that is an owner's token: {_WHERE}")
