"""This module takes a rated game, of a ladder or of finals, from the claim on its seats to its settlement."""

import asyncio
import logging
import secrets
from collections import Counter
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from typing import TypeVar

from hearts_arena.errors import UserError
from hearts_arena.protocol import events
from hearts_arena.records import record_to_json
from hearts_arena.rules.dealing import SECRET_BYTES
from hearts_arena.table.table import Player, Table
from hearts_arena.v1 import referee_pb2 as pb
from hearts_server.core.errors import Unavailable
from hearts_server.core.model import Ladder, new_game_id
from hearts_server.ladder.bot_logs import FORFEIT, BotLogs
from hearts_server.ladder.lease import LEASE_LOST
from hearts_server.rating.results import SeatResult
from hearts_server.referee.referee import Referee, sessions_at
from hearts_server.referee.session import Session
from hearts_server.store.games import GameStore, Settlement
from hearts_server.system.lifetime import Background

_SWEEP_SECONDS = 10.0
# The seats stay reserved for this long after a refused claim. In finals, another node has often just taken the slot.
_REFUSED_CLAIM_SECONDS = 1.0
_REFUSED_SLOT_SECONDS = 0.5
_RETRY_SECONDS = 0.5
_FINISH_SECONDS = 10.0
_log = logging.getLogger(__name__)
_T = TypeVar("_T")


class Settler:
    """A settler stores each ended game, retrying for as long as Redis is away, and tells its bots the outcome.

    `unfinished` has each game from just before its claim until the store has its end. `counts` is for the metrics.
    """

    def __init__(self, store: GameStore, tasks: Background) -> None:
        self.counts: Counter[str] = Counter()
        self.unfinished: set[str] = set()
        self._store = store
        self._tasks = tasks
        self._pending: set[asyncio.Task[None]] = set()

    @property
    def waiting(self) -> int:
        return len(self._pending)

    def settle(self, ladder: Ladder, table: Table, then: Callable[[Settlement], None]) -> None:
        self._keep(table.id, self._tasks.start(self._settle(ladder, table, then)))

    def void(self, game_id: str, reason: str = "") -> asyncio.Task[None]:
        return self._keep(game_id, self._tasks.start(_until_stored(lambda: self._store.void(game_id, reason))))

    async def finish(self) -> None:
        """This method waits a few seconds at most for the games that are still to be stored."""
        if self._pending:
            await asyncio.wait(self._pending, timeout=_FINISH_SECONDS)
        if waiting := sum(not task.done() for task in self._pending):
            _log.error("games could not be stored, and will be void", extra={"games": waiting})

    def _keep(self, game_id: str, task: asyncio.Task[None]) -> asyncio.Task[None]:
        self._pending.add(task)
        task.add_done_callback(self._pending.discard)
        task.add_done_callback(lambda _: self.unfinished.discard(game_id))
        return task

    async def _settle(self, ladder: Ladder, table: Table, then: Callable[[Settlement], None]) -> None:
        record = table.record()
        seats = [
            SeatResult(
                *(seat.identity.version_id, place, total, seat.faults, seat.forfeited, seat.queens, seat.moons),
                *(seat.decisions, round(seat.seconds * 1000)),
            )
            for seat, place, total in zip(table.seats, record.places, record.totals, strict=True)
        ]
        text, rounds = record_to_json(record), len(record.rounds)
        settlement = await _until_stored(lambda: self._store.settle(ladder.id, table.id, rounds, seats, text))
        if settlement is None:
            self.counts["void"] += 1
            _log.warning("game void, since its claim had lapsed", extra={"game": table.id})
        else:
            decisions, faults = sum(seat.decisions for seat in seats), len(record.faults)
            self.counts.update(rated=1, decisions=decisions, faults=faults, forfeits=len(record.forfeits))
            then(settlement)
        for index, session in sessions_at(table).items():
            if settlement is None:
                event = events.voided(table.id, LEASE_LOST)
            else:
                running, change = settlement.result.running[index], settlement.result.changes[index]
                event = pb.Event(rated=pb.Rated(game_id=table.id, running_elo=running, change=change))
            session.conclude(table.id, event)


class RatedGames:
    """These are the rated games of the node `node_id`. Each is handed to the settler when it ends."""

    def __init__(self, node_id: str, store: GameStore, referee: Referee, settler: Settler, logs: BotLogs) -> None:
        self._node_id = node_id
        self._store = store
        self._referee = referee
        self._settler = settler
        self._logs = logs
        self._running: dict[Table, str] = {}  # Each has its ladder's id.

    async def start(
        self,
        ladder: Ladder,
        players: Sequence[Player],
        *,
        is_wanted: Callable[[], bool],
        on_start: Callable[[Table], None],
        on_end: Callable[[Table], None],
        on_rated: Callable[[Settlement], None] = lambda settlement: None,
        slot: int | None = None,
    ) -> bool:
        """This method claims the players' seats in the store, opens their table, and returns whether it did.

        Each session among `players` must have a seat reserved, which is released either way. The claim takes a moment,
        after which `is_wanted` is asked. `on_end` is called once play has stopped, whether the game is over or void. A
        game of finals has a `slot` in their schedule.
        """
        sessions = [player for player in players if isinstance(player, Session)]
        game_id, has_started = new_game_id(), False
        if not await self._claim(game_id, ladder, sessions, slot):
            await asyncio.sleep(_REFUSED_CLAIM_SECONDS if slot is None else _REFUSED_SLOT_SECONDS)
        elif has_started := is_wanted() and all(session.online for session in sessions):
            on_start(self._open_table(game_id, ladder, players, on_end, on_rated))
        else:
            self._settler.void(game_id)
        for session in sessions:
            session.release()
        return has_started

    def void_all(self, reason: str, ladder_id: str | None = None) -> None:
        """This method ends the running games of one ladder, or of all, with no result."""
        for table in [table for table, on in self._running.items() if ladder_id in (None, on)]:
            self._referee.void(table, reason)

    async def run(self) -> None:
        """This method frees the seats that the store holds for games which have ended.

        A Redis that has lost its newest writes has such claims, under a lease that never lapses.
        """
        while True:
            await asyncio.sleep(_SWEEP_SECONDS)
            with suppress(Unavailable):
                claimed = await self._store.claimed_by(self._node_id)
                for game_id in claimed - self._settler.unfinished:
                    self._settler.void(game_id)

    async def _claim(self, game_id: str, ladder: Ladder, sessions: Sequence[Session], slot: int | None) -> bool:
        self._settler.unfinished.add(game_id)
        try:
            await self._store.claim(self._node_id, ladder, game_id, [each.admission.owner for each in sessions], slot)
        except UserError as refusal:
            _log.debug("a game did not start", extra={"cause": str(refusal)})
            # The claim may have been made and only its reply lost. The seats stay held until that is cleared up.
            await self._settler.void(game_id)
            return False
        return True

    def _open_table(
        self,
        game_id: str,
        ladder: Ladder,
        players: Sequence[Player],
        on_end: Callable[[Table], None],
        on_rated: Callable[[Settlement], None],
    ) -> Table:
        def on_over(table: Table) -> None:
            del self._running[table]
            if any(seat.forfeited for seat in table.seats):
                sessions = sessions_at(table)
                for forfeit in (each for each in table.record().forfeits if each.seat in sessions):
                    self._logs.of(sessions[forfeit.seat].admission).add_fault(game_id, f"{FORFEIT}{forfeit.detail}.")
            self._settler.settle(ladder, table, on_rated)
            on_end(table)

        def on_void(table: Table, reason: str) -> None:
            del self._running[table]
            self._settler.counts["void"] += 1
            self._settler.void(game_id, reason)
            on_end(table)

        secret = secrets.token_bytes(SECRET_BYTES)
        table = self._referee.open_table(game_id, ladder.terms, secret, players, on_over, on_void)
        self._running[table] = ladder.id
        return table


async def _until_stored(write: Callable[[], Awaitable[_T]]) -> _T:
    while True:
        try:
            return await write()
        except Unavailable:
            await asyncio.sleep(_RETRY_SECONDS)
