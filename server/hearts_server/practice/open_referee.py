"""This module runs the referee of `hearts referee`, at which anyone may play and nothing is rated."""

import asyncio
import math
import secrets
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from random import Random

from hearts_arena.loading.python import load_bot
from hearts_arena.loading.source import find_bot
from hearts_arena.local.plan import FILLER, PlannedGame, seated
from hearts_arena.local.record_file import recorder
from hearts_arena.records import SeatRecord
from hearts_arena.rules.dealing import SECRET_BYTES, secret_from_seed
from hearts_arena.table.table import Player, Table, Terms
from hearts_arena.v1 import referee_pb2 as pb
from hearts_server.core.entrants import Entrant
from hearts_server.core.errors import Unavailable
from hearts_server.core.matchmaking import Matchmaker
from hearts_server.core.model import new_id
from hearts_server.referee.referee import Referee
from hearts_server.referee.seating import Ending, Lineup, Seater, sessions_in
from hearts_server.referee.session import Admission, Session
from hearts_server.rpc.play import RefereeService
from hearts_server.rpc.server import rpc_server
from hearts_server.system.lifetime import background, run_until_stopped

MAX_CAPACITY = 4096
_POLL_SECONDS = 0.05


@dataclass(frozen=True)
class RefereeOptions:
    """A `RefereeOptions` says how to run the referee. `fill` seats house bots, and `games` ends it after so many."""

    terms: Terms
    host: str
    port: int
    fill: bool = True
    seed: int | None = None
    games: int | None = None
    record: Path | None = None


def run_referee(options: RefereeOptions, on_ready: Callable[[str], None], on_over: Callable[[Table], None]) -> None:
    """This function runs the referee until its games have been played, or until it is told to stop.

    It calls `on_ready` with its address once it listens, and `on_over` with each game that ends.
    """

    async def report(finished: asyncio.Queue[Table]) -> None:
        # This is a task of its own, so that a failure to write ends the referee, and not one bot's stream.
        with recorder(options.record) as keep:
            while True:
                table = await finished.get()
                keep(table.record())
                on_over(table)
                finished.task_done()

    async def run(stop: asyncio.Event) -> None:
        referee, finished, terms = Referee(), asyncio.Queue[Table](), options.terms
        lobby = OpenLobby(
            referee, terms, finished.put_nowait, fill=options.fill, seed=options.seed, games=options.games
        )
        services = [RefereeService(referee, lobby)]
        async with rpc_server(services, keepalive=terms.clock is not None) as rpc, background() as tasks:
            for work in (report(finished), referee.run(), lobby.seater.run()):
                tasks.start(work)
            address = rpc.listen(options.host, options.port)
            await rpc.start()
            on_ready(address)
            while not stop.is_set() and not lobby.finished:
                await asyncio.sleep(_POLL_SECONDS)
            referee.stop_games("the referee is shutting down")
            referee.dismiss(None if lobby.finished else Unavailable("the referee is shutting down"))
            await finished.join()

    run_until_stopped(run)


class OpenLobby:
    """An `OpenLobby` admits every bot and seats it.

    Each connected instance counts as an owner of its own, so a bot can meet copies of itself. Speed plays no part,
    since people come here to have their bots meet.
    """

    def __init__(
        self,
        referee: Referee,
        terms: Terms,
        on_over: Callable[[Table], None],
        *,
        fill: bool = True,
        seed: int | None = None,
        games: int | None = None,
    ) -> None:
        self._referee = referee
        self._terms = terms
        self._on_over = on_over
        self._seed = seed
        self._limit = math.inf if games is None else games
        self._started = 0
        filler = find_bot(FILLER)
        self._filler = referee.inline.player(SeatRecord(filler.name, filler.version), load_bot(filler))
        matchmaker = Matchmaker(terms.rules.players, [FILLER] if fill else [], None, Random(seed))
        self.seater = Seater(matchmaker, referee.clock, self._start)

    @property
    def finished(self) -> bool:
        """This property says whether the games that were asked for have all ended."""
        return self._started >= self._limit and not self._referee.tables

    async def admit(self, token: str, hello: pb.Hello) -> Admission:
        identity = SeatRecord(hello.bot, hello.version, params=dict(sorted(hello.params.items())))
        return Admission(identity, self._terms, MAX_CAPACITY)

    def changed(self, session: Session) -> None:
        if session not in self.seater.entrants:
            instance = new_id()
            self.seater.add(session, Entrant(instance, instance))
        self.seater.update(session, session.free_seats if session.online and self._started < self._limit else None)

    def _start(self, lineup: Lineup, ending: Ending) -> None:
        if self._started < self._limit:
            self._open_table(lineup, ending)
        else:
            ending(None)
        for session in sessions_in(lineup):
            session.release()

    def _open_table(self, lineup: Lineup, ending: Ending) -> None:
        if self._seed is None:
            secret = secrets.token_bytes(SECRET_BYTES)
        else:
            secret = secret_from_seed(self._seed, self._started)
        self._started += 1
        began = self._referee.clock.now()

        def on_over(table: Table) -> None:
            ending(self._referee.clock.now() - began)
            self._on_over(table)

        # The sessions are sorted, so that the seating depends on the secret and not on who connected when.
        sessions = sorted(sessions_in(lineup), key=lambda session: (session.identity.bot, session.identity.version))
        players: list[Player] = [*sessions, *[self._filler] * (len(lineup) - len(sessions))]
        game_id = PlannedGame(secret, ()).game_id(players)
        self._referee.open_table(
            game_id, self._terms, secret, seated(players, secret), on_over, lambda table, reason: ending(None)
        )
