"""This module holds all the sessions and tables of one process, and runs the one timer behind all their clocks."""

from __future__ import annotations

import asyncio
import logging
import secrets
import time
from collections.abc import Callable, Iterable, Sequence
from hashlib import sha256
from typing import Protocol

from hearts_arena.errors import UserError
from hearts_arena.protocol import events
from hearts_arena.records import Incident
from hearts_arena.rules.cards import Card
from hearts_arena.table.clock import RefereeClock
from hearts_arena.table.inline import FaultListener, InlineQueue, Stopwatch, Untimed
from hearts_arena.table.table import ForfeitKind, Player, Seat, Spectator, Table, Terms
from hearts_arena.text import MAX_NAME, checked_name
from hearts_arena.v1 import referee_pb2 as pb
from hearts_server.core.errors import OverLimit, Unavailable
from hearts_server.core.model import params_fit
from hearts_server.referee.hosted_session import HostedSession
from hearts_server.referee.outbox import Outbox
from hearts_server.referee.remote_seat import RemoteSeat
from hearts_server.referee.session import REMEMBER_SECONDS, Admission, Session

_log = logging.getLogger(__name__)
_CHECK_SECONDS = 0.1
_CALLS_PER_SLICE = 500  # A few milliseconds of house bots, before the network gets its turn.
# Bots leave a stalled node for another. Their games would block its seats for the whole grace, and then be void.
_GONE_ELSEWHERE_SECONDS = 5.0
_Sessions = dict[tuple[str, ...], Session]


class Lobby(Protocol):
    """A lobby decides who may play, and with whom."""

    async def admit(self, token: str, hello: pb.Hello) -> Admission:
        """This method lets a bot in, or raises a `UserError` to refuse it."""

    def changed(self, session: Session) -> None:
        """The session may have come, gone, or gained or lost a free seat."""


class _HouseFaultLogger:
    def failed(self, seat: Seat, trace: str) -> None:
        _log.error("house bot failed", extra={"bot": seat.identity.bot, "game": seat.table.id, "cause": trace})

    def faulted(self, seat: Seat, fault: Incident, played: Sequence[Card]) -> None:
        self.failed(seat, fault.detail)


class Referee:
    """A referee runs tables for a lobby. `inline` seats the bots that are called in this process."""

    def __init__(self, stopwatch: Stopwatch | None = None, fault_listener: FaultListener | None = None) -> None:
        self.clock = RefereeClock(time.monotonic)
        self.inline = InlineQueue(stopwatch or Untimed(), fault_listener or _HouseFaultLogger(), self._wake_inline)
        self.tables: dict[str, Table] = {}
        self._fallbacks: Sequence[str] = ()
        self._sessions: dict[bytes, _Sessions] = {}  # By the SHA-256 of their token.
        self._on_void: dict[str, Callable[[Table, str], None]] = {}
        self._inline_is_awake = False
        self._closing: UserError | None = None

    @property
    def sessions(self) -> list[Session]:
        return [session for own in self._sessions.values() for session in own.values()]

    @property
    def token_digests(self) -> list[bytes]:
        return list(self._sessions)

    async def connect(self, lobby: Lobby, token: str, hello: pb.Hello) -> tuple[Session, Outbox]:
        """This method starts or resumes a session. Resuming skips the lobby, so it works while Redis is away."""
        hello.bot = checked_name(hello.bot, "the bot's name in Hello")
        hello.version = checked_name(hello.version or "unlabelled", "the version's label")
        if not params_fit(hello.params):
            hello.params.clear()
        if len(hello.instance_id) > MAX_NAME:
            raise UserError(f"an instance id has at most {MAX_NAME} characters")
        instance = hello.instance_id or secrets.token_hex(16)
        digest, key = sha256(token.encode()).digest(), (instance, hello.bot, hello.version, hello.ladder)
        if key not in self._sessions.get(digest, ()) and self._closing is None:
            admission = await lobby.admit(token, hello)
            if key not in (own := self._sessions.setdefault(digest, {})):
                _keep_within(own, admission.max_streams)
                own[key] = (HostedSession if admission.is_hosted else Session)(admission, self.clock, lobby.changed)
        if self._closing is not None:
            raise self._closing
        session = self._sessions[digest][key]
        return session, session.attach(hello, self._fallbacks)

    def announce(self, addresses: Sequence[str]) -> None:
        """This method tells the bots which other nodes there are, if that has changed."""
        if set(addresses) != set(self._fallbacks):
            self._fallbacks = addresses
            for session in self.sessions:
                if not session.admission.is_hosted:
                    session.send(pb.Event(heartbeat=pb.Heartbeat(fallback_addresses=addresses)))

    def expel(self, token_digest: bytes, error: UserError) -> None:
        """This method ends a token's streams for good, and forfeits its games."""
        for session in self._sessions.pop(token_digest, {}).values():
            if session.outbox is not None:
                session.detach(session.outbox, error)
            session.resign()

    def open_table(
        self,
        game_id: str,
        terms: Terms,
        secret: bytes,
        players: Sequence[Player],
        on_over: Callable[[Table], None],
        on_void: Callable[[Table, str], None] = lambda table, reason: None,
        spectator: Spectator | None = None,
    ) -> Table:
        def finish(table: Table) -> None:
            del self.tables[game_id], self._on_void[game_id]
            on_over(table)

        self._on_void[game_id] = on_void
        self.tables[game_id] = table = Table(game_id, terms, secret, players, finish, spectator)
        return table

    def void(self, table: Table, reason: str) -> None:
        """This method ends a running game with no result."""
        _log.info("game void", extra={"game": table.id, "cause": reason})
        del self.tables[table.id]
        break_off(table, reason)
        self._on_void.pop(table.id)(table, reason)

    def stop_games(self, reason: str) -> None:
        """This method voids the running games, and lets no bot in from now on."""
        self._closing = Unavailable(reason)
        for table in list(self.tables.values()):
            self.void(table, reason)

    @property
    def is_closing(self) -> bool:
        return self._closing is not None

    def dismiss(self, error: UserError | None) -> None:
        """This method ends every stream. With no error, the bots take it that there are no more games, and leave."""
        self._closing = self._closing or error
        for session in self.sessions:
            if session.outbox is not None:
                session.detach(session.outbox, error)

    def run_inline(self) -> None:
        """This method lets the inline bots answer. Called just after a remote bot's answers, it keeps batches whole."""
        self._inline_is_awake = True
        self.inline.run(_CALLS_PER_SLICE)
        self._inline_is_awake = False
        if self.inline.busy:
            self._wake_inline()

    async def run(self) -> None:
        checked = 0.0
        while True:
            await asyncio.sleep(RefereeClock.TICK)
            now = self.clock.tick()
            if now - checked >= _CHECK_SECONDS:
                checked = now
                self._check(now)

    def _wake_inline(self) -> None:
        if not self._inline_is_awake:
            self._inline_is_awake = True
            asyncio.get_running_loop().call_soon(self.run_inline)

    def _check(self, now: float) -> None:
        for digest, own in list(self._sessions.items()):
            for key, session in list(own.items()):
                session.check_clocks(now)
                session.check_stream(now)
                for seat in session.overdue_seats(now, self._grace_for(session)):
                    self._give_up_on(session, seat)
                if session.has_left and now - session.away_since > REMEMBER_SECONDS:
                    del own[key]
            if not own:
                del self._sessions[digest]

    def _grace_for(self, session: Session) -> float:
        grace = session.admission.grace
        return min(grace, _GONE_ELSEWHERE_SECONDS) if self._fallbacks and session.left_over_stall else grace

    def _give_up_on(self, session: Session, seat: Seat) -> None:
        if session.left_over_stall:
            self.void(seat.table, "the referee stalled, and a bot lost its connection over it")
        else:
            grace = session.admission.grace
            detail = f"the connection was lost for more than {grace:g} s" if grace else "the bot's process ended"
            seat.table.forfeit(seat, ForfeitKind.DISCONNECTED, detail)


def _keep_within(sessions: _Sessions, limit: float) -> None:
    """This function makes space for one more session by forgetting one that has left, or raises `OverLimit`."""
    if len(sessions) >= limit:
        gone = next((key for key, session in sessions.items() if session.has_left), None)
        if gone is None:
            raise OverLimit(f"an owner may have {limit} streams on a node: use fewer, each with more games")
        del sessions[gone]


def sessions_at(table: Table) -> dict[int, Session]:
    """This function returns the table's remote players, by seat."""
    remote = {seat.index: seat.occupant.session for seat in table.seats if isinstance(seat.occupant, RemoteSeat)}
    return {index: session for index, session in remote.items() if isinstance(session, Session)}


def break_off(table: Table, reason: str) -> None:
    """This function stops a game, and tells its connected bots that it is void."""
    table.abandon()
    for session in sessions_at(table).values():
        session.conclude(table.id, events.voided(table.id, reason))


def held_up(sessions: Iterable[Session]) -> set[Session]:
    """This function returns every session with a game that waits for one of `sessions` to come back."""
    empty = [remote.seat for session in sessions if session.outbox is None for remote in session.seats.values()]
    return {session for seat in empty if not seat.forfeited for session in sessions_at(seat.table).values()}


def longest_absence(table: Table) -> float:
    """This function returns the most seconds that any one of the table's bots has been away."""
    return max((seat.occupant.away_for for seat in table.seats if isinstance(seat.occupant, RemoteSeat)), default=0.0)
