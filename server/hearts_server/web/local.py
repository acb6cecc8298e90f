"""This module serves pages at home, on loopback and with no Redis: the games of a file, or a person's card table."""

import asyncio
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import ASGIApp

from hearts_arena.records import GameRecord
from hearts_arena.rules.variants import Rules
from hearts_arena.text import printable, with_params
from hearts_server.core.errors import NotFound
from hearts_server.core.wording import seat_labels, shell_words
from hearts_server.system import network
from hearts_server.system.lifetime import run_until_stopped
from hearts_server.web.address import SiteAddress
from hearts_server.web.card_table import CardTable, PersonsGames
from hearts_server.web.replay import replay_of, viewer_values
from hearts_server.web.requests import whole_number
from hearts_server.web.responses import Body, page, record_file, redirect
from hearts_server.web.rules import rules_values
from hearts_server.web.server import Handler, application, web_server

HOST = "127.0.0.1"
_GAMES_PER_PAGE = 50


@dataclass(frozen=True)
class RecordedGames:
    """These are `records` by their numbers in `source`, which is a file or, with `server_flags`, a ladder game's id.

    `start` is the position at which each opens, as a link has it.
    """

    records: Mapping[int, GameRecord]
    source: str
    server_flags: tuple[str, ...] = ()
    start: str = ""


def serve_records(games: RecordedGames, port: int, ready: Callable[[str], None]) -> None:
    """This function calls `ready` with the address, and serves until Ctrl-C."""
    app = replay_site(games)

    async def run(stop: asyncio.Event) -> None:
        with network.listen(HOST, port, "--port") as listener:
            async with web_server(app, listener) as url:
                ready(url)
                await stop.wait()

    run_until_stopped(run)


def replay_site(games: RecordedGames) -> ASGIApp:
    """This function refuses a lone game that breaks the rules. One among several says so on its own page."""
    records, first = games.records, min(games.records)
    if len(records) == 1:
        replay_of(records[first])
    frame = {"site": None, "source": printable(games.source), "has_table": False}

    def number_of(request: Request) -> int:
        """Games go by their numbers, here and in the command, since the ids in a file need not differ."""
        asked: str = request.path_params.get("number", str(first))
        if not (asked.isascii() and asked.isdigit() and len(asked) < 16 and int(asked) in records):
            raise NotFound(f"there is no game {asked[:20]} here: the games are numbered {first} to {max(records)}")
        return int(asked)

    async def listing(request: Request) -> Body:
        pages = -(-len(records) // _GAMES_PER_PAGE)
        current = min(whole_number(request, "page", 1), pages)
        shown = list(records.items())[(current - 1) * _GAMES_PER_PAGE : current * _GAMES_PER_PAGE]
        return page("file.html", games=shown, seats=seat_labels, total=len(records), page=current, pages=pages, **frame)

    async def game(request: Request) -> Body:
        number = number_of(request)
        record = records[number]
        source = [games.source] if games.server_flags else [str(Path(games.source).absolute()), "--game", str(number)]
        return page(
            "game.html",
            title=f"Game {number:,}",
            id=printable(record.id),
            game=None,
            viewer=viewer_values(
                record, shell_words(*source), shell_words(*games.server_flags), _bots_here(record), games.start
            ),
            download=f"/games/{number}/record",
            before_debugging="",
            **frame,
        )

    async def download(request: Request) -> Body:
        return record_file(records[number_of(request)])

    home = listing if len(records) > 1 else game
    return _site({"/": home, "/games/{number}": game, "/games/{number}/record": download}, frame)


def table_site(games: PersonsGames, rules: Rules, latest: Callable[[], str]) -> ASGIApp:
    """This function serves the games of `hearts play me --web`. `latest` returns the id of the one to go to."""
    frame = {"site": None, "has_table": True}

    async def to_latest(request: Request) -> Response:
        return redirect(f"/play/{latest()}")

    async def rules_page(request: Request) -> Body:
        return page("rules.html", **rules_values(rules), **frame)

    table = CardTable(games, partial(_same_frame, frame))
    return _site({"/": to_latest, "/play": to_latest, "/rules": rules_page, **table.pages, **table.moves}, frame)


def _site(handlers: Mapping[str, Handler], frame: Mapping[str, object]) -> ASGIApp:
    # Another site could otherwise read these games, by pointing a name of its own at this machine.
    return TrustedHostMiddleware(application(handlers, SiteAddress(), partial(_same_frame, frame)), [HOST, "localhost"])


async def _same_frame(frame: Mapping[str, object], request: Request) -> Mapping[str, object]:
    return frame


def _bots_here(record: GameRecord) -> dict[int, str]:
    """This function finds the seats whose bots lie in the working folder, and returns each as a command takes it."""
    found = {}
    for number, seat in enumerate(record.seats):
        if printable(seat.bot) == Path(seat.bot).name:
            marks = {
                f"{seat.bot}/bot.py": seat.bot,
                f"{seat.bot}/bot.toml": seat.bot,
                f"{seat.bot}.py": f"{seat.bot}.py",
            }
            if path := next((path for mark, path in marks.items() if os.path.isfile(mark)), None):  # noqa: PTH113 - it never raises.
                found[number] = shell_words(with_params(str(Path(path).absolute()), seat.params))
    return found
