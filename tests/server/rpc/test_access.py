"""These tests check who may call what, and what happens to a token's streams when it is revoked."""

import asyncio

import grpc
import pytest
from google.protobuf import descriptor_pool, message_factory
from grpc_reflection.v1alpha import reflection_pb2, reflection_pb2_grpc

from hearts_arena.v1 import admin_pb2, bots_pb2, ladder_pb2, referee_pb2
from tests.support.ladders import quick_ladder
from tests.support.organiser import organise
from tests.support.streams import join, silent

ROLES = ("nobody", "a wrong token", "a revoked token", "the owner", "another owner", "the organiser", "an assistant")
ANYONE = set(ROLES)
ACCOUNTS = {"the owner", "another owner", "the organiser", "an assistant"}
ADAS = {"the owner", "the organiser"}
ORGANISER = {"the organiser"}
STAFF = {"the organiser", "an assistant"}
BOT = bots_pb2.BotName(owner="ada", bot="bot")

# Each RPC, who gets past its check, and a request. An RPC that is missing here fails the test.
ACCESS = {
    "RefereeService/Play": (
        {"the owner", "another owner"},
        referee_pb2.PlayRequest(hello={"bot": "bot", "capacity": 0}),
    ),
    "LadderService/Join": (ANYONE, None),
    "LadderService/GetStandings": (ANYONE, None),
    "LadderService/GetRecord": (ANYONE, None),
    "LadderService/ListGames": (ANYONE, None),
    "LadderService/GetLadder": (ANYONE - {"a wrong token", "a revoked token"}, None),
    "LadderService/SetAlias": (ADAS, ladder_pb2.SetAliasRequest(owner="ada")),
    "BotService/DownloadVersion": (ADAS, bots_pb2.DownloadVersionRequest(name=BOT, number=1)),
    "BotService/SubmitBot": (ADAS, bots_pb2.SubmitBotRequest(header={"name": BOT})),
    "BotService/GetHosting": (ACCOUNTS, None),
    "BotService/ListVersions": (ADAS | STAFF, bots_pb2.ListVersionsRequest(name=BOT)),
    "BotService/ActivateVersion": (ADAS, bots_pb2.ActivateVersionRequest(name=BOT, number=1)),
    "BotService/RetireBot": (ADAS, bots_pb2.RetireBotRequest(name=BOT)),
    "BotService/ListLogs": (ADAS | STAFF, bots_pb2.ListLogsRequest(name=BOT)),
    "ContestService/UpdateJoining": (ORGANISER, None),
    "ContestService/LoadRoster": (ORGANISER, None),
    "ContestService/ListOwners": (ORGANISER, None),
    "ContestService/SetDeadline": (STAFF, None),
    "ContestService/BanOwner": (ORGANISER, None),
    "ContestService/DisqualifyBot": (ORGANISER, None),
    "ContestService/StartFinals": (ORGANISER, None),
    "ContestService/GetFinals": (ORGANISER, None),
    "ContestService/CancelFinals": (ORGANISER, None),
    "ContestService/ListGrades": (ORGANISER, None),
    "CourseService/GetProgress": (STAFF, None),
    "CourseService/UpdateAssistants": (ORGANISER, None),
    "CourseService/ListActions": (ORGANISER, None),
    "CourseService/DropOwner": (ORGANISER, None),
    "CourseService/EraseOwner": (ORGANISER, None),
    "CourseService/DeleteLadder": (ORGANISER, None),
    "AdminService/CreateLadder": (ORGANISER, None),
    "AdminService/ListLadders": (ORGANISER, None),
    "AdminService/UpdateLadder": (ORGANISER, None),
    "AdminService/RebuildRatings": (ORGANISER, None),
    "AdminService/GetStatus": (ORGANISER, None),
    "AdminService/CreateBackup": (ORGANISER, None),
    "AdminService/IssueToken": (STAFF, admin_pb2.IssueTokenRequest(owner="gone")),
    "AdminService/RevokeToken": (ORGANISER, admin_pb2.RevokeTokenRequest(owner="gone")),
    "LadderService/ReplaceToken": (ACCOUNTS, None),  # Last, since it spends the tokens.
}


async def call(address, name, token, request=None):
    """This function returns the status and the responses of any kind of RPC. On the wire they are all streams."""
    method = descriptor_pool.Default().FindMethodByName(f"hearts_arena.v1.{name.replace('/', '.')}")
    metadata = [("authorization", f"Bearer {token}")] if token else []
    response_class = message_factory.GetMessageClass(method.output_type)
    sent = [b"" if request is None else request.SerializeToString()]

    def in_a_thread():  # grpc.aio reports INTERNAL in place of a refusal that comes while it writes.
        with grpc.insecure_channel(address) as channel:
            stream = channel.stream_stream(f"/hearts_arena.v1.{name}")(iter(sent), metadata=metadata)
            try:
                return grpc.StatusCode.OK, [*map(response_class.FromString, stream)]
            except grpc.RpcError as error:
                return error.code(), []

    return await asyncio.to_thread(in_a_thread)


async def served_rpcs(address):
    async with grpc.aio.insecure_channel(address) as channel:
        asked = iter([reflection_pb2.ServerReflectionRequest(list_services="")])
        (listed,) = [
            each async for each in reflection_pb2_grpc.ServerReflectionStub(channel).ServerReflectionInfo(asked)
        ]
    names = [each.name for each in listed.list_services_response.service if not each.name.startswith("grpc.")]
    services = map(descriptor_pool.Default().FindServiceByName, names)
    return {f"{service.name}/{method.name}" for service in services for method in service.methods}


async def test_every_rpc_checks_who_calls(start_node, tmp_path):
    async with start_node() as node:
        assert await served_rpcs(node.grpc) == ACCESS.keys()
        organiser = (tmp_path / "data/admin-token").read_text().strip()
        tokens = ["", "hearts" + "0" * 40, *[await join(node.grpc, name) for name in ("gone", "ada", "eve")], organiser]
        await call(node.grpc, "AdminService/RevokeToken", organiser, admin_pb2.RevokeTokenRequest(owner="gone"))
        tokens.append((await organise(node, "Course.UpdateAssistants", name="tam")).token)
        for name, (allowed, request) in ACCESS.items():
            for role, token in zip(ROLES, tokens, strict=True):
                status, _ = await call(node.grpc, name, token, request)
                refusal = grpc.StatusCode.PERMISSION_DENIED if role in ACCOUNTS else grpc.StatusCode.UNAUTHENTICATED
                if role in allowed:
                    assert status.name not in ("PERMISSION_DENIED", "UNAUTHENTICATED", "UNKNOWN"), (name, role)
                else:
                    assert status is refusal, (name, role)


@pytest.mark.parametrize(
    "method", ["LadderService/ReplaceToken", "AdminService/IssueToken", "AdminService/RevokeToken"]
)
async def test_a_token_that_goes_ends_its_streams_on_every_node(store, start_node, bots, tmp_path, method):
    await quick_ladder(store)
    # Behind one address, so that neither sends the bystander to the other.
    async with start_node() as first, start_node(advertise=first.grpc) as second:
        ada = await bots.join_and_connect(first.grpc, "ada", policy=silent)
        bystander = await bots.join_and_connect(first.grpc, "bob", policy=silent)
        await ada.nth("prompt")
        token = ada.token if "Replace" in method else (tmp_path / "data/admin-token").read_text().strip()
        request = ladder_pb2.ReplaceTokenRequest() if "Replace" in method else admin_pb2.IssueTokenRequest(owner="ADA")
        _, (response,) = await call(second.grpc, method, token, request)
        assert await ada.ended() == (grpc.StatusCode.UNAUTHENTICATED, "this token has been replaced or revoked")
        assert (await (await ada.connect()).ended())[0] is grpc.StatusCode.UNAUTHENTICATED
        assert bystander.status is None and response.owner == "ada"
        if "Revoke" not in method:
            assert (await bots.connect(first.grpc, token=response.token)).all("welcome")


async def test_a_replaced_organisers_token_is_not_revived_by_its_file(start_node, tmp_path):
    file = tmp_path / "data/admin-token"
    async with start_node() as node:
        old = file.read_text().strip()
        _, (new,) = await call(node.grpc, "LadderService/ReplaceToken", old)
    async with start_node() as node:
        statuses = [
            (await call(node.grpc, "AdminService/GetStatus", t))[0].name
            for t in (old, new.token, file.read_text().strip())
        ]
    assert statuses == ["UNAUTHENTICATED", "OK", "OK"]
