"""This module takes uploads over HTTP, from programs and from an owner's page, and hands their files back."""

from collections.abc import AsyncIterator

from starlette.requests import Request
from starlette.responses import Response, StreamingResponse

from hearts_arena.loading.archive import suffix_for
from hearts_server.services.bots import BotName, Bots, OwnedVersion
from hearts_server.services.uploading import SILENCE_SECONDS, Accepted, Refused, Sent, Uploading, VersionFile
from hearts_server.web.requests import caller_of, chunks_of, ladder_name, stated_size, whole_number
from hearts_server.web.responses import PRIVATE_HEADERS, Body, as_download, as_json


def version_file(request: Request) -> VersionFile:
    query = request.query_params
    return VersionFile(query.get("bot", ""), whole_number(request, "version", 0), query.get("file", ""))


class Uploads:
    """Each method of this class is one route. `app.py` has their paths."""

    def __init__(self, uploading: Uploading, bots: Bots) -> None:
        self._uploading = uploading
        self._bots = bots

    async def submit(self, request: Request) -> Body:
        return _outcome(await self._uploading.submit_file(caller_of(request), _name(request), _sent(request)))

    async def submit_edit(self, request: Request) -> Body:
        edited = version_file(request)
        return _outcome(await self._uploading.submit_edit(caller_of(request), _name(request), _sent(request), edited))

    async def download(self, request: Request) -> Response:
        wanted = version_file(request)
        found = await self._bots.download(
            caller_of(request), BotName(ladder_name(request), bot=wanted.bot), wanted.number
        )
        first = await anext(found.chunks)

        async def chunks() -> AsyncIterator[bytes]:
            yield first
            async for chunk in found.chunks:
                yield chunk

        name = f"{found.name.bot}-v{wanted.number}{suffix_for(first)}"
        headers = PRIVATE_HEADERS | as_download(name) | {"Content-Length": str(found.upload.size)}
        return StreamingResponse(chunks(), headers=headers, media_type="application/octet-stream")


def _name(request: Request) -> BotName:
    return BotName(ladder_name(request), bot=request.query_params.get("name", ""))


def _sent(request: Request) -> Sent:
    return Sent(stated_size(request), chunks_of(request, SILENCE_SECONDS), request.query_params.get("note", ""))


def _outcome(outcome: Accepted | Refused) -> Body:
    """This function answers with what `hearts submit --json` prints."""
    if isinstance(outcome, Refused):
        refusal = {"bot": outcome.bot, "refusal": outcome.reason, "output": outcome.output}
        return as_json({"accepted": False, "is_new": False, "left_out": outcome.left_out, **refusal}).private(422)
    accepted = {"accepted": True, "is_new": outcome.is_new, "left_out": outcome.left_out}
    return as_json(accepted | _version_json(outcome.version)).private()


def _version_json(owned: OwnedVersion) -> dict[str, object]:
    elo, low, high = owned.rating or (None, None, None)
    return {
        "ladder": owned.ladder,
        "bot": owned.bot.name,
        "bot_id": owned.bot.id,
        "version": owned.version.label,
        "version_number": owned.version.number,
        "version_id": owned.version.id,
        "kind": str(owned.version.kind),
        "created": owned.version.created,
        "active": owned.is_active,
        "retired": owned.bot.retired,
        "disqualified": owned.bot.disqualified,
        "dropped": owned.dropped,
        "games": owned.totals.games,
        "faults": owned.totals.faults,
        "elo": elo,
        "low": low,
        "high": high,
        "params": dict(sorted(owned.details.params.items())),
        "note": owned.details.note,
        "sent_by": owned.sent_by,
        "public_name": owned.public_name,
        "team": owned.team,
    }
