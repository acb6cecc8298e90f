"""This module serves the viewer for games from a file, on loopback and with no Redis."""

import asyncio
from collections.abc import Callable, Sequence

from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import Request
from starlette.types import ASGIApp

from hearts_arena.errors import UserError
from hearts_arena.records import GameRecord, bots_in
from hearts_arena.text import printable
from hearts_server.core.errors import NotFound
from hearts_server.core.wording import shell_words
from hearts_server.system import network
from hearts_server.system.lifetime import run_until_stopped
from hearts_server.web.replay import replay_of
from hearts_server.web.responses import Body, page, record_file
from hearts_server.web.server import application, web_server, whole_number

_HOST = "127.0.0.1"
_GAMES_PER_PAGE = 50


def serve_records(records: Sequence[GameRecord], port: int, ready: Callable[[str], None], *, source: str) -> None:
    """This function calls `ready` with the address, and serves until Ctrl-C.

    `source` is the file that `hearts debug` is to read. A lone game that breaks the rules is refused at once. One among
    several says so on its own page.
    """
    app = local_site(records, source)

    async def run(stop: asyncio.Event) -> None:
        with network.listen(_HOST, port, "--port") as listener:
            async with web_server(app, listener) as url:
                # Off the loop, since opening a browser may wait for the page.
                await asyncio.to_thread(ready, url)
                await stop.wait()

    run_until_stopped(run)


def local_site(records: Sequence[GameRecord], source: str) -> ASGIApp:
    if not records:
        raise UserError(f"{source} holds no games")
    if len(records) == 1:
        replay_of(records[0])
    frame = {"site": None, "source": printable(source)}

    def position(request: Request) -> int:
        """This function finds a game by its position, since the ids in a file need not differ."""
        asked: str = request.path_params.get("number", "1")
        if not (asked.isascii() and asked.isdigit() and len(asked) < 16 and 1 <= int(asked) <= len(records)):
            raise NotFound(f"{source} has no game {asked[:20]}: its games are numbered 1 to {len(records)}")
        return int(asked)

    async def listing(request: Request) -> Body:
        pages = -(-len(records) // _GAMES_PER_PAGE)
        current = min(whole_number(request, "page", 1), pages)
        start = (current - 1) * _GAMES_PER_PAGE
        games = enumerate(records[start : start + _GAMES_PER_PAGE], start + 1)
        return page("file.html", games=games, bots_in=bots_in, total=len(records), page=current, pages=pages, **frame)

    async def game(request: Request) -> Body:
        number = position(request)
        record = records[number - 1]
        file = f"./{source}" if source.startswith("-") else source
        return page(
            "game.html",
            title=f"Game {number:,}",
            id=printable(record.id),
            game=None,
            replay=replay_of(record),
            command={"start": shell_words("hearts", "debug", "BOT", file, "--game", record.id), "end": ""},
            download=f"/games/{number}/record",
            **frame,
        )

    async def download(request: Request) -> Body:
        return record_file(records[position(request) - 1])

    handlers = {"/": listing if len(records) > 1 else game, "/games/{number}": game, "/games/{number}/record": download}
    # Another site could otherwise read these games, by pointing a name of its own at this machine.
    return TrustedHostMiddleware(application(handlers, **frame), [_HOST, "localhost"])
