"""This module translates the calls of bots.proto: uploads, versions and logs."""

import asyncio
from collections.abc import AsyncIterator
from dataclasses import asdict

import grpc
from google.protobuf.message import DecodeError

from hearts_arena.errors import UserError
from hearts_arena.v1 import bots_pb2 as pb
from hearts_arena.v1.bots_pb2_grpc import add_BotServiceServicer_to_server
from hearts_server.core.model import LogKind
from hearts_server.rpc.calls import Context, caller_of
from hearts_server.rpc.messages import (
    DEFAULT_PAGE,
    MAX_PAGE,
    bot_name_from,
    kind_message,
    next_page_token,
    page_of,
    page_start,
)
from hearts_server.services.bots import Bots, OwnedVersion
from hearts_server.services.uploading import SILENCE_SECONDS, Accepted, Sent, Uploading

_MAX_LOG_PAGE_CHARACTERS = 500_000  # A page then stays within the 4 MiB that clients take by default.


class BotService:
    """This service is for owners, and for the organiser on an owner's behalf."""

    def __init__(self, bots: Bots, uploading: Uploading) -> None:
        self._bots = bots
        self._uploading = uploading

    def add_to(self, server: grpc.aio.Server) -> None:
        add_BotServiceServicer_to_server(self, server)  # type: ignore[arg-type]

    async def SubmitBot(self, requests: object, context: Context) -> pb.SubmitBotResponse:
        caller = caller_of(context)
        await self._uploading.require_account(caller)
        first = await _next_part(context)
        if first is None or not first.HasField("header"):
            raise UserError("the first message of an upload must be its header")
        header, name = first.header, bot_name_from(first.header.name)
        sent = Sent(header.size, _chunks(context), header.note)
        outcome = await self._uploading.submit(caller, name, sent, script=header.script, params=dict(header.params))
        if not isinstance(outcome, Accepted):
            return pb.SubmitBotResponse(refusal=outcome.reason, output=outcome.output)
        version = _version_message(outcome.version)
        return pb.SubmitBotResponse(version=version, is_new=outcome.is_new, running_finals=outcome.running_finals)

    async def GetHosting(self, request: pb.GetHostingRequest, context: Context) -> pb.GetHostingResponse:
        hosting = await self._uploading.hosting(caller_of(context), request.ladder)
        if isinstance(hosting, str):
            return pb.GetHostingResponse(problem=hosting)
        installed, limits = hosting
        return pb.GetHostingResponse(**asdict(installed), limits=pb.HostingLimits(**asdict(limits)))

    async def ListVersions(self, request: pb.ListVersionsRequest, context: Context) -> pb.ListVersionsResponse:
        versions, part = await self._bots.versions(caller_of(context), bot_name_from(request.name)), page_of(request)
        token = next_page_token(part, len(versions))
        return pb.ListVersionsResponse(versions=map(_version_message, versions[part]), next_page_token=token)

    async def ActivateVersion(self, request: pb.ActivateVersionRequest, context: Context) -> pb.ActivateVersionResponse:
        version = await self._bots.activate(caller_of(context), bot_name_from(request.name), request.number)
        return pb.ActivateVersionResponse(version=_version_message(version))

    async def RetireBot(self, request: pb.RetireBotRequest, context: Context) -> pb.RetireBotResponse:
        version = await self._bots.retire(caller_of(context), bot_name_from(request.name))
        return pb.RetireBotResponse(version=_version_message(version))

    async def DownloadVersion(self, request: pb.DownloadVersionRequest, context: Context) -> None:
        download = await self._bots.download(caller_of(context), bot_name_from(request.name), request.number)
        name, upload = pb.BotName(**asdict(download.name)), download.upload
        header = pb.UploadHeader(name=name, size=upload.size, script=upload.script, params=upload.params)
        await context.write(pb.DownloadVersionResponse(header=header))
        async for chunk in download.chunks:
            await context.write(pb.DownloadVersionResponse(chunk=chunk))

    async def ListLogs(self, request: pb.ListLogsRequest, context: Context) -> pb.ListLogsResponse:
        caller, name = caller_of(context), bot_name_from(request.name)
        bot, entries = await self._bots.log(caller, name, game_id=request.game_id, faults_only=request.faults_only)
        before = page_start(request.page_token) or float("inf")
        response, characters, last = pb.ListLogsResponse(bot=bot), 0, 0
        for entry, number in entries:
            if entry.microsecond < before:
                is_full = len(response.entries) == min(request.page_size or DEFAULT_PAGE, MAX_PAGE)
                if is_full or characters >= _MAX_LOG_PAGE_CHARACTERS:
                    response.next_page_token = str(last)
                    break
                characters, last = characters + len(entry.text), entry.microsecond
                kind = pb.LOG_KIND_FAULT if entry.kind is LogKind.FAULT else pb.LOG_KIND_OUTPUT
                response.entries.add(
                    time=last / 1e6, version_number=number, game_id=entry.game, kind=kind, text=entry.text
                )
        return response


async def _next_part(context: Context) -> pb.SubmitBotRequest | None:
    try:
        async with asyncio.timeout(SILENCE_SECONDS):
            request = await context.read()
    except TimeoutError:
        raise UserError(f"no part of the upload came for {SILENCE_SECONDS:g} s: submit it again") from None
    except DecodeError:
        raise UserError("a message could not be read as a SubmitBotRequest") from None
    except grpc.aio.BaseError:
        return None
    return request if isinstance(request, pb.SubmitBotRequest) else None


async def _chunks(context: Context) -> AsyncIterator[bytes]:
    while (request := await _next_part(context)) is not None:
        if not request.chunk:
            raise UserError("after its header, each message of an upload must hold a chunk")
        yield request.chunk


def _version_message(owned: OwnedVersion) -> pb.BotVersion:
    bot, version = owned.bot, owned.version
    message = pb.BotVersion(
        bot=bot.name,
        number=version.number,
        label=version.label,
        kind=kind_message(version.kind),
        created=version.created,
        active=owned.is_active,
        disqualified=bot.disqualified,
        retired=bot.retired,
        dropped=owned.dropped,
        games=owned.totals.games,
        faults=owned.totals.faults,
        version_id=version.id,
        bot_id=bot.id,
        ladder=owned.ladder,
        params=owned.details.params,
        note=owned.details.note,
        sent_by=owned.sent_by,
        public_name=owned.public_name,
        team=owned.team,
    )
    if owned.rating is not None:
        message.elo, message.low, message.high = owned.rating
    return message
