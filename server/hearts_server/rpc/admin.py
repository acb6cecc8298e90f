"""This module translates the calls of admin.proto: ladders, tokens, the server's status and backups."""

from collections.abc import Callable
from dataclasses import asdict, fields

import grpc

from hearts_arena.rules.variants import Rules
from hearts_arena.v1 import admin_pb2 as pb
from hearts_arena.v1.admin_pb2_grpc import add_AdminServiceServicer_to_server
from hearts_server.rpc.calls import Context, caller_of
from hearts_server.rpc.messages import ladder_message, next_page_token, page_of
from hearts_server.services.contest import Contest
from hearts_server.services.ladders import SettingsChange
from hearts_server.services.operating import Operating

_CHUNK_BYTES = 1 << 20


class AdminService:
    """This service is for the organiser.

    `site` is the address of this node's pages. `address` gives what bots should dial, which is empty if it is unknown.
    """

    def __init__(self, contest: Contest, operating: Operating, site: str, address: Callable[[], str]) -> None:
        self._ladders = contest.ladders
        self._people = contest.people
        self._operating = operating
        self._site = site
        self._address = address

    def add_to(self, server: grpc.aio.Server) -> None:
        add_AdminServiceServicer_to_server(self, server)  # type: ignore[arg-type]

    async def CreateLadder(self, request: pb.CreateLadderRequest, context: Context) -> pb.CreateLadderResponse:
        report = await self._ladders.create(caller_of(context), request.ladder, _change_from(request.settings))
        return pb.CreateLadderResponse(ladder=ladder_message(report, self._site))

    async def ListLadders(self, request: pb.ListLaddersRequest, context: Context) -> pb.ListLaddersResponse:
        reports, part = await self._ladders.all(caller_of(context)), page_of(request)
        ladders = [ladder_message(report, self._site) for report in reports[part]]
        return pb.ListLaddersResponse(ladders=ladders, next_page_token=next_page_token(part, len(reports)))

    async def UpdateLadder(self, request: pb.UpdateLadderRequest, context: Context) -> pb.UpdateLadderResponse:
        report = await self._ladders.update(caller_of(context), request.ladder, _change_from(request.settings))
        return pb.UpdateLadderResponse(ladder=ladder_message(report, self._site))

    async def RebuildRatings(self, request: pb.RebuildRatingsRequest, context: Context) -> pb.RebuildRatingsResponse:
        ladder, rebuilt = await self._ladders.rebuild_ratings(caller_of(context), request.ladder)
        return pb.RebuildRatingsResponse(ladder=ladder.name, **asdict(rebuilt))

    async def GetStatus(self, request: pb.GetStatusRequest, context: Context) -> pb.GetStatusResponse:
        status, names = await self._operating.status(caller_of(context)), pb.Node.DESCRIPTOR.fields_by_name
        return pb.GetStatusResponse(
            nodes=[pb.Node(**{name: getattr(node, name) for name in names}) for node in status.nodes],
            redis_version=status.redis.version,
            redis_bytes=status.redis.used_bytes,
            redis_replicas=status.redis.replicas,
            warnings=status.warnings,
            address=self._address(),
            upload_bytes=status.storage.used,
            upload_limit_bytes=status.storage.limit,
        )

    async def CreateBackup(self, request: pb.CreateBackupRequest, context: Context) -> None:
        async for data in self._operating.backup(caller_of(context)):
            for start in range(0, len(data), _CHUNK_BYTES):
                await context.write(pb.CreateBackupResponse(chunk=data[start : start + _CHUNK_BYTES]))

    async def IssueToken(self, request: pb.IssueTokenRequest, context: Context) -> pb.IssueTokenResponse:
        new = await self._people.issue_token(caller_of(context), request.owner, request.ladder)
        return pb.IssueTokenResponse(
            owner=new.account.owner.name, token=new.token, ladder=new.ladder, only_that_ladder=new.only_that_ladder
        )

    async def RevokeToken(self, request: pb.RevokeTokenRequest, context: Context) -> pb.RevokeTokenResponse:
        owner = await self._people.revoke_token(caller_of(context), request.owner)
        return pb.RevokeTokenResponse(owner=owner.name)


def _change_from(message: pb.LadderSettings) -> SettingsChange:
    given = {field.name: value for field, value in message.ListFields()}
    rules = {field.name: given.pop(field.name) for field in fields(Rules) if field.name in given}
    if "house_bots" in given:
        given["house_bots"] = list(message.house_bots.names)
    return SettingsChange(rules=rules, **given)
