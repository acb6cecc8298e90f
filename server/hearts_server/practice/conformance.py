"""This module has the awkward cases of `hearts check`. Each gets a private referee and a new process of the bot."""

from __future__ import annotations

import asyncio
import os
import secrets
import subprocess
import sys
import tempfile
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import IO

from hearts_arena.loading.python import load_bot
from hearts_arena.loading.source import BotSource, find_bot
from hearts_arena.local.bots.process import start_command
from hearts_arena.local.faults import place_in_game
from hearts_arena.local.plan import FILLER
from hearts_arena.processes.tree import ProcessTree, ending_in_words
from hearts_arena.protocol.lines import HOW_TO_ANSWER
from hearts_arena.records import Incident, SeatRecord
from hearts_arena.rules.cards import Card
from hearts_arena.rules.dealing import secret_from_seed
from hearts_arena.rules.variants import SWITCHES, Rules
from hearts_arena.table.inline import InlineQueue, Untimed
from hearts_arena.table.table import FaultKind, Player, Seat, Table, Terms
from hearts_arena.v1 import referee_pb2 as pb
from hearts_server.core.errors import Unauthenticated, Unavailable
from hearts_server.hosting.output import Output
from hearts_server.referee.referee import Referee
from hearts_server.referee.session import Admission, Session
from hearts_server.rpc.play import RefereeService
from hearts_server.rpc.server import rpc_server
from hearts_server.system.installation import HEARTS
from hearts_server.system.lifetime import background

TABLES = 8
CONNECT_SECONDS = 30.0
RETURN_SECONDS = 10.0
_GAME_SECONDS = 300.0
_POLL_SECONDS = 0.002
_ONE_ROUND = Terms(Rules(target=1))
_UNKNOWN_FIELD = b"\xc2\x3e\x06future"  # This is field 1000, which no message has.
_EXCERPT_BYTES = 2500
_LEAVING_SECONDS = 10.0


class CaseFailed(Exception):
    """A `CaseFailed` says how the bot failed to get through a case."""


class CheckReferee:
    """A `CheckReferee` starts games for one bot when it is told to, and notes the first thing that goes wrong.

    It is its own lobby, and hears the bot's faults. The caller must set `process` once it has started the bot.
    """

    process: ProcessTree

    def __init__(self, terms: Terms, token: str) -> None:
        self.token = token
        self.address = ""
        self.was_silent = False
        self.sessions: list[Session] = []
        self._terms = terms
        self._referee = Referee()
        self._filler = load_bot(find_bot(FILLER))
        self._problem: str | None = None
        self._games = 0

    @property
    def session(self) -> Session:
        return self.sessions[0]

    async def admit(self, token: str, hello: pb.Hello) -> Admission:
        if token != self.token:
            self._problem = "it did not send HEARTS_TOKEN in the metadata, as `authorization: Bearer TOKEN`"
            raise Unauthenticated(self._problem)
        if self.sessions and self.session.outbox is None:
            self._problem = "it came back with another Hello, or none with an instance_id, and so could not resume"
        return Admission(SeatRecord(hello.bot, hello.version), self._terms, TABLES, grace=RETURN_SECONDS)

    def changed(self, session: Session) -> None:
        if session not in self.sessions:
            self.sessions.append(session)
            session.fault_listener = self

    def failed(self, seat: Seat, trace: str) -> None:
        self._problem = self._problem or f"it failed to decide: {trace}"

    def faulted(self, seat: Seat, fault: Incident, played: Sequence[Card]) -> None:
        self.was_silent = self.was_silent or (fault.kind == FaultKind.TIMEOUT and seat.decisions == 1)
        self._problem = self._problem or f"it faulted in {place_in_game(fault.round, fault.trick)}: {fault.detail}"

    async def until(self, condition: Callable[[], object], seconds: float, otherwise: str) -> None:
        """This method waits for a condition.

        It raises `CaseFailed` at the first fault, when the process ends, or after `seconds`.
        """
        deadline = time.monotonic() + seconds
        while self._problem is None:
            status = self.process.status()  # It is read first, since its end may be the very thing that is awaited.
            if condition():
                return
            if status is not None:
                raise CaseFailed(f"its process ended {ending_in_words(status)}")
            if time.monotonic() > deadline:
                raise CaseFailed(f"{otherwise} within {seconds:g} s")
            await asyncio.sleep(_POLL_SECONDS)
        raise CaseFailed(self._problem)

    async def seat_free(self) -> None:
        await self.until(
            lambda: self.sessions and self.session.free_seats, CONNECT_SECONDS, "it did not ask for a game"
        )

    def open_table(self, opponents: InlineQueue | None = None) -> tuple[Table, Seat]:
        """This method starts a game, with the bot in another seat each time. The caller runs any `opponents`."""
        filler = (opponents or self._referee.inline).player(SeatRecord(FILLER, "1"), self._filler)
        players: list[Player] = [filler] * self._terms.rules.players
        self._games += 1
        players[index := self._games % len(players)] = self.session
        secret = secret_from_seed(0, self._games)
        table = self._referee.open_table(secrets.token_hex(8), self._terms, secret, players, lambda table: None)
        return table, table.seats[index]

    async def finish(self, *tables: Table) -> None:
        await self.until(lambda: all(table.over for table in tables), _GAME_SECONDS, "the game did not end")
        if any(seat.forfeited for table in tables for seat in table.seats):
            raise CaseFailed(f"its stream ended, and it did not resume within {RETURN_SECONDS:g} s")

    async def play(self) -> None:
        await self.seat_free()
        await self.finish(self.open_table()[0])

    @asynccontextmanager
    async def listening(self, socket: Path | None = None) -> AsyncIterator[CheckReferee]:
        async with rpc_server([RefereeService(self._referee, self)], keepalive=False) as rpc, background() as tasks:
            self.address = rpc.listen("127.0.0.1", 0) if socket is None else rpc.listen_on_socket(str(socket))
            await rpc.start()
            tasks.start(self._referee.run())
            try:
                yield self
            finally:
                self._referee.dismiss(Unavailable("the check is over"))


class Outcome(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    SKIPPED = "skipped"


class _Skipped(Exception):
    """A `_Skipped` says that a case does not apply, or asks for something that a bot may decline."""


@dataclass(frozen=True)
class Finding:
    """A `Finding` is the outcome of one case. If the case failed, `output` is an excerpt of what the bot printed."""

    case: str
    outcome: Outcome
    detail: str = ""
    output: str = ""


@dataclass(frozen=True)
class _Case:
    name: str
    run: Callable[[CheckReferee], Awaitable[None]] = CheckReferee.play
    terms: Terms = _ONE_ROUND
    unix_socket: bool = False


async def _many_games(referee: CheckReferee) -> None:
    await referee.play()  # By its end, a bot that raises its capacity has done so.
    await referee.seat_free()
    if referee.session.free_seats == 1:
        raise _Skipped("it takes one game at a time, which is allowed; HEARTS_TABLES says how many it could")
    await referee.finish(*[referee.open_table()[0] for _ in range(referee.session.free_seats)])


async def _repeated_prompt(referee: CheckReferee) -> None:
    await referee.seat_free()
    table, seat = referee.open_table()
    while not table.over:
        if seat.is_due:
            referee.session.queue_prompt(referee.session.seats[table.id])
        asked = seat.decisions
        await referee.until(lambda: table.over or seat.decisions > asked, CONNECT_SECONDS, "it did not answer")  # noqa: B023
    await referee.finish(table)


async def _dropped_connection(referee: CheckReferee) -> None:
    await referee.seat_free()
    table, seat = referee.open_table()
    await referee.until(lambda: seat.decisions > 1, CONNECT_SECONDS, "it did not answer")
    if (outbox := referee.session.outbox) is not None:
        referee.session.detach(outbox, Unavailable("the connection is dropped on purpose"))
    await referee.until(lambda: referee.session.outbox, RETURN_SECONDS, "it did not dial again after UNAVAILABLE")
    await referee.finish(table)
    await referee.play()


async def _move(referee: CheckReferee) -> None:
    async with CheckReferee(_ONE_ROUND, referee.token).listening() as other:
        other.process = referee.process
        await referee.seat_free()
        table, _ = referee.open_table()
        referee.session.move_to(other.address)
        await referee.finish(table)
        await referee.until(lambda: other.sessions or referee.session.online, RETURN_SECONDS, "it did not dial again")
        if not other.sessions:
            raise _Skipped("it came back to the same node, which is allowed, but it may wait longer for games")
        await other.play()


async def _unknown_field(referee: CheckReferee) -> None:
    await referee.seat_free()
    referee.session.send(pb.Event.FromString(_UNKNOWN_FIELD))
    referee.session.send(pb.Event(heartbeat=pb.Heartbeat.FromString(_UNKNOWN_FIELD)))
    table, _ = referee.open_table()
    if (outbox := referee.session.outbox) is not None:
        response = pb.PlayResponse.FromString(outbox.parts.pop() + _UNKNOWN_FIELD)
        response.events[0].game_started.MergeFromString(_UNKNOWN_FIELD)
        outbox.parts.append(response.SerializeToString())
    await referee.finish(table)


async def _leaving(referee: CheckReferee) -> None:
    """The bot is interrupted while it has a game, and that game waits until the bot has asked to leave."""
    await referee.play()  # By now it has set up its handling of signals.
    await referee.seat_free()
    table, seat = referee.open_table(waiting := InlineQueue(Untimed(), referee))

    def opponents_move() -> bool:
        waiting.run(len(table.seats))
        return table.over

    try:
        await referee.until(lambda: not seat.is_due, CONNECT_SECONDS, "it did not answer")
        referee.process.interrupt()
        await referee.until(lambda: not referee.session.capacity, _LEAVING_SECONDS, "it did not send a Capacity of 0")
        await referee.until(opponents_move, _GAME_SECONDS, "the game did not end")
        await referee.finish(table)
    except CaseFailed as failure:
        raise CaseFailed(f"{failure}. On SIGINT, a bot should send a Capacity of 0, and finish its games") from None
    await referee.until(lambda: referee.process.status() is not None, _LEAVING_SECONDS, "it did not exit after OK")
    if status := referee.process.status():
        raise CaseFailed(f"it finished its game, but then its process ended {ending_in_words(status)}")


_CASES = (
    _Case("a whole game", terms=Terms()),
    *(_Case(f"{players} players", terms=Terms(Rules(players, target=1))) for players in (3, 5, 6)),
    _Case("a round with no pass", terms=Terms(Rules(passing=False, target=1))),
    _Case("every variant at once", terms=Terms(Rules(target=30, **{switch.name: True for switch in SWITCHES}))),
    _Case("many games in one batch", _many_games, Terms(Rules(target=1), clock=None)),
    _Case("a repeated prompt", _repeated_prompt),
    _Case("a dropped connection", _dropped_connection),
    _Case("a move to another node", _move),
    _Case("a Unix socket", unix_socket=True),
    _Case("an unknown field", _unknown_field),
    _Case("leaving on SIGINT", _leaving),
)


async def findings(argument: str, source: BotSource) -> AsyncIterator[Finding]:
    """This function yields a finding for each case. A bot that never connects or answers is not tried again."""
    hopeless = ""
    for case in _CASES:
        if hopeless:
            yield Finding(case.name, Outcome.SKIPPED, hopeless)
        elif case.unix_socket and sys.platform == "win32":
            yield Finding(case.name, Outcome.SKIPPED, "gRPC has none on Windows")
        else:
            referee = CheckReferee(case.terms, secrets.token_hex(16))
            yield await _try(case, referee, argument, source)
            if case is _CASES[0] and (referee.was_silent or not referee.sessions):
                hopeless = "it did not answer" if referee.sessions else "it did not connect"


async def _try(case: _Case, referee: CheckReferee, argument: str, source: BotSource) -> Finding:
    # A socket's path must be short, and the usual temporary folder is not on macOS.
    short = "/tmp" if case.unix_socket else None
    with tempfile.TemporaryDirectory(prefix="hearts-", dir=short) as scratch, Path(scratch, "log").open("w+b") as log:
        async with referee.listening(Path(scratch, "referee.sock") if case.unix_socket else None):
            referee.process = _start(argument, source, referee, log.fileno())
            try:
                await case.run(referee)
            except _Skipped as reason:
                return Finding(case.name, Outcome.SKIPPED, str(reason))
            except CaseFailed as failure:
                referee.process.kill()
                hint = f". {HOW_TO_ANSWER}" if referee.was_silent and source.manifest.uses_lines else ""
                return Finding(case.name, Outcome.FAILED, f"{failure}{hint}", _excerpt_of(log))
            finally:
                referee.process.kill()
    return Finding(case.name, Outcome.PASSED)


def _excerpt_of(log: IO[bytes]) -> str:
    output = Output()
    log.seek(0)
    while data := log.read(1 << 20):
        output.add(data)
    return output.excerpt(_EXCERPT_BYTES)


def _start(argument: str, source: BotSource, referee: CheckReferee, log: int) -> ProcessTree:
    """This function starts a gRPC client as it is, and any other bot with the client that it plays through."""
    environment = source.environment(referee.address, referee.token, TABLES)
    streams = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
    if source.is_grpc_client:
        return start_command(source, environment, **streams)
    command = [*HEARTS, "connect", "--tables", str(TABLES), "--", argument]
    return ProcessTree(command, (), env={**os.environ, **environment, "PYTHONIOENCODING": "utf-8"}, **streams)
