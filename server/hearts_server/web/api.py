"""This module serves what programs read: JSON, as docs/watching.md describes, the .proto files and the wheel."""

import asyncio
import io
import zipfile
from dataclasses import asdict
from functools import cache

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from hearts_arena.errors import UserError
from hearts_arena.records import record_from_json
from hearts_server.core.errors import NotFound
from hearts_server.services.accounts import Accounts
from hearts_server.services.watching import DEFAULT_GAMES_PER_PAGE, GameList, WatchedLadder, Watching
from hearts_server.system.installation import bundled
from hearts_server.system.wheel import own_wheel
from hearts_server.web.frame import Frame
from hearts_server.web.replay import replay_of
from hearts_server.web.requests import caller_of, whole_number
from hearts_server.web.responses import ARCHIVE, HEADERS, Body, as_download, as_json, record_file

_DEFAULT_STANDINGS, _MOST_STANDINGS = 100, 1000
_SETTINGS = (
    *("takes_remote", "takes_uploads", "bots_per_owner", "versions_per_hour"),
    *("full_speed_games", "records_kept", "running_finals"),
)


class Api:
    """Each method of this class is one route. `app.py` has their paths."""

    def __init__(self, frame: Frame, watching: Watching, accounts: Accounts) -> None:
        self._frame = frame
        self._watching = watching
        self._accounts = accounts

    async def server(self, request: Request) -> Body:
        address, wheel = self._frame.address, await asyncio.to_thread(own_wheel)
        return as_json(
            {
                "grpc": address.grpc_for(request),
                "needs_code": (await self._accounts.joining()).needs_code,
                "ladders": [ladder.name for ladder in await self._watching.ladders(caller_of(request))],
                "protos": [f"/proto/{path}" for path in proto_files()],
                "install": f"{address.site_for(request)}/install/{wheel.name}",
            }
        )

    async def ladder(self, request: Request) -> Body:
        watched = await self._frame.ladder(request)
        ladder, parent = watched.settings, watched.parent_settings
        settings = {name: getattr(ladder, name) for name in _SETTINGS} | {
            "house_bots": ladder.house,
            "deadline": ladder.deadline and {"at": ladder.deadline.at, "time_zone": ladder.deadline.zone},
            "finals_of": ladder.finals.of if ladder.finals else "",
            "members_only": parent.members_only,
            "description": parent.description,
            "contact": parent.contact,
        }
        return as_json({"ladder": ladder.name, **asdict(ladder.terms), **settings})

    async def standings(self, request: Request) -> Body:
        ladder = await self._frame.ladder(request)
        standings, start = ladder.standings, whole_number(request, "page_token", 0)
        end = start + min(whole_number(request, "page_size", _DEFAULT_STANDINGS), _MOST_STANDINGS)
        return as_json(
            {
                "ladder": ladder.settings.name,
                "games": standings.games,
                "standings": ladder.standing_reports(standings.rows[start:end]),
                "next_page_token": str(end) if end < len(standings.rows) else "",
            }
        )

    async def bot(self, request: Request) -> Body:
        ladder = await self._frame.ladder(request)
        return as_json(await ladder.bot(request.path_params["bot"], whole_number(request, "version", 0)))

    async def games(self, request: Request) -> Body:
        ladder = await self._frame.ladder(request)
        page = await asked_games(request, ladder, whole_number(request, "page_size", DEFAULT_GAMES_PER_PAGE))
        name, token = ladder.settings.name, str(page.older or "")
        return as_json({"ladder": name, "total": page.total, "games": page.games, "next_page_token": token})

    async def game(self, request: Request) -> Body:
        ladder, game = await self._watching.game(caller_of(request), request.path_params["game"])
        (record,) = await ladder.records([game])
        replay = replay_of(record_from_json(record)) if record else None
        return as_json({"ladder": ladder.settings.name, **vars(game), "replay": replay})

    async def record(self, request: Request) -> Body:
        record = await self._watching.record(caller_of(request), request.path_params["game"])
        return record_file(record_from_json(record))


async def asked_games(request: Request, ladder: WatchedLadder, count: int) -> GameList:
    """This function lists the ladder's games, or only those of the bot in the path if there is one."""
    only = request.query_params.get("only", "")
    if only not in ("", "losses"):
        raise UserError(f"only can be losses, and nothing else such as {only[:20]!r}")
    within, bot_id = whole_number(request, "page_token", 0), request.path_params.get("bot", "")
    return await ladder.games(count, within, bot_id, bool(only), whole_number(request, "version", 0))


async def wheel_file(request: Request) -> Response:
    wheel = await asyncio.to_thread(own_wheel)
    if request.path_params["name"] != wheel.name:
        raise NotFound("this server runs another version now: its page How to enter has the new `pip install` line")
    return Response(wheel.content, headers=HEADERS | as_download(wheel.name), media_type=ARCHIVE)


@cache
def proto_files() -> dict[str, bytes]:
    """This function returns the files by the paths under which they import each other."""
    root = bundled("proto")
    return {path.relative_to(root).as_posix(): path.read_bytes() for path in sorted(root.rglob("*.proto"))}


async def proto_file(request: Request) -> Body:
    if content := proto_files().get(request.path_params["path"]):
        return Body(content, "text/plain")
    raise HTTPException(404)


async def proto_archive(request: Request) -> Body:
    return _archive()


@cache
def _archive() -> Body:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for path, content in proto_files().items():
            archive.writestr(path, content)
    return Body(buffer.getvalue(), ARCHIVE, "hearts-arena-proto.zip")
