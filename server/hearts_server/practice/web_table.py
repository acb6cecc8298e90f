"""This module lets the person of `hearts play me --web` play in a browser.

The games run on the main thread, as they do for any bots, and the site runs on another.
"""

import asyncio
import queue
import secrets
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from functools import cache

from hearts_arena.driver import BotInstance, Driver, cards_in
from hearts_arena.loading.python import load_bot
from hearts_arena.loading.source import find_bot
from hearts_arena.local.plan import PlannedGame
from hearts_arena.records import SeatRecord
from hearts_arena.rules.cards import Card
from hearts_arena.rules.variants import Rules
from hearts_arena.rules.view import View
from hearts_arena.table.table import Seat
from hearts_server.core.errors import NotFound
from hearts_server.core.model import VISITOR
from hearts_server.core.person import Json, PersonSeat
from hearts_server.services import Caller
from hearts_server.system import network
from hearts_server.web.local import HOST, table_site
from hearts_server.web.server import web_server

_LOOK_SECONDS = 0.02
_LOOKS_FOR_STATE = 50
_STOP_SECONDS = 2.0


class WebPlayer:
    """A web player is the person as the tables see them, and their games as the site does. Ids count from 1."""

    def __init__(self, identity: SeatRecord) -> None:
        self.identity = identity
        self._games = [PersonSeat(identity, lambda: None)]
        self._moves: queue.SimpleQueue[Sequence[Card]] = queue.SimpleQueue()
        self._thinking = asyncio.Lock()

    # The main thread calls these.

    def spectate(self, game: PlannedGame) -> PersonSeat:
        if self._games[-1].record is not None:
            self._games.append(PersonSeat(self.identity, lambda: None))
        return self._games[-1]

    def sit(self, seat: Seat) -> PersonSeat:
        return self._games[-1].sit(seat)

    def take_move(self) -> None:
        """This method makes the person's move if they have chosen one. If it is their turn, it waits a moment."""
        with suppress(queue.Empty):
            self._games[-1].answer(self._moves.get(self._games[-1].question is not None, _LOOK_SECONDS))

    # The site calls these.

    def latest(self) -> str:
        return str(len(self._games))

    async def person(self, caller: Caller, game_id: str) -> PersonSeat:
        for number, game in enumerate(self._games, 1):
            if game_id == str(number):
                return game
        raise NotFound("this game is gone: `hearts play` has been started again since")

    async def state(self, caller: Caller, game_id: str) -> Json | None:
        game = await self.person(caller, game_id)
        for _ in range(_LOOKS_FOR_STATE):
            if game.question or game.record:
                break
            await asyncio.sleep(_LOOK_SECONDS)
        return game.state()

    async def move(self, caller: Caller, game_id: str, question_id: int, cards: Sequence[str]) -> None:
        self._moves.put((await self.person(caller, game_id)).take(question_id, cards))

    async def hint(self, caller: Caller, game_id: str, question_id: int) -> Sequence[Card]:
        view = (await self.person(caller, game_id)).open_question(question_id).view
        async with self._thinking:
            return await asyncio.to_thread(_advice, view)


@contextmanager
def serving(player: WebPlayer, rules: Rules, port: int) -> Iterator[str]:
    """This function serves the player's table until the block ends, and yields its address."""
    started, stop = Future[str](), Future[None]()
    app = table_site(player, rules, player.latest)

    async def serve() -> None:
        async with web_server(app, listener) as url:
            started.set_result(url)
            await asyncio.wrap_future(stop)

    with network.listen(HOST, port, "--port") as listener:
        thread = threading.Thread(target=lambda: asyncio.run(serve()), daemon=True)
        thread.start()
        try:
            yield started.result()
        finally:
            stop.set_result(None)
            thread.join(_STOP_SECONDS)


@cache
def _expert() -> Driver:
    return load_bot(find_bot(VISITOR))


def _advice(view: View) -> Sequence[Card]:
    return cards_in(BotInstance(_expert(), secrets.randbits(32)).decide(view, view.passing), view.passing)
