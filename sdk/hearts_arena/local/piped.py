"""This module seats a bot whose prompts cross a pipe, at tables that run in the command's own process."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from hearts_arena.bot import GameResult, RoundResult
from hearts_arena.errors import UserError
from hearts_arena.local.bots.process import BotProcess
from hearts_arena.local.bots.seats import SeatWriter
from hearts_arena.local.messages import Ended, Failed, Message, Note, Ready
from hearts_arena.local.tables import GRPC_TABLES, Run
from hearts_arena.protocol.replies import Reply, submit
from hearts_arena.records import Incident, SeatRecord
from hearts_arena.rules.cards import Card
from hearts_arena.table.table import FaultKind, ForfeitKind, Seat


class PipedPlayer:
    """A `PipedPlayer` has at most one seat at a table. It starts its bot's process again whenever that has ended.

    It adds itself to `unflushed` when it has something to send. `traits` is None until the bot has first started.
    """

    def __init__(
        self, identity: SeatRecord, start: Callable[[], BotProcess], run: Run, unflushed: dict[PipedPlayer, None]
    ) -> None:
        self.identity = identity
        self.traits: Ready | None = None
        self._start = start
        self._run = run
        self._unflushed = unflushed
        self._seats: dict[str, _PipedSeat] = {}
        self._outbox: list[Any] = []
        self._asked: dict[_PipedSeat, None] = {}
        self._lives = self._unsent_prompts = 0
        self._is_running = self._is_ready = self._was_asked = self._is_broken = False
        self._launch()

    @property
    def is_thinking(self) -> bool:
        return len(self._asked) > self._unsent_prompts

    def has_room(self) -> bool:
        if not (self._is_running or self._is_broken):
            self._launch()
        return self._is_broken or (self._is_ready and len(self._seats) < self._process.capacity)

    def sit(self, seat: Seat) -> _PipedSeat:
        if self._is_ready:
            self._process.wait_on(self._run.poller.core)
        self._seats[seat.table.id] = piped = _PipedSeat(self, seat, self._writer_for(seat))
        return piped

    def ask(self, piped: _PipedSeat) -> None:
        self._outbox.append(piped.writer.prompt())
        self._unsent_prompts += 1
        self._asked[piped] = self._unflushed[self] = None

    def faulted(self, piped: _PipedSeat, fault: Incident, played: Sequence[Card]) -> None:
        self._queue(piped, piped.writer.fault(fault, played))
        self._run.reporter.faulted(piped.seat, fault, played)

    def tell(self, piped: _PipedSeat, result: RoundResult | GameResult) -> None:
        """This method queues a result. That of a round goes with the next prompt, as it would on a server."""
        self._queue(piped, piped.writer.result(result))
        if isinstance(result, GameResult) and self._seats.get(result.game_id) is piped:
            del self._seats[result.game_id]
            self._unflushed[self] = None

    def flush(self) -> None:
        if self._is_ready:
            if self._outbox:
                self._was_asked = True
                self._process.tell_seats(self._outbox)
                self._outbox, self._unsent_prompts = [], 0
        elif self._is_broken:
            self._forfeit_all()
        elif self._asked and not self._is_running:
            self._launch()

    def _writer_for(self, seat: Seat) -> SeatWriter:
        writer = self._process.seat_writer(seat, self.traits or Ready())
        self._outbox.append(writer.game_started())
        return writer

    def _queue(self, piped: _PipedSeat, item: object) -> None:
        if item is not None and self._seats.get(piped.seat.table.id) is piped:
            self._outbox.append(item)

    def _launch(self) -> None:
        self._process, self._is_running, self._was_asked = self._start(), True, False
        self._lives += 1
        self._run.poller.add(self._process, self._hear)

    def _hear(self, message: Message) -> None:
        if isinstance(message, list):
            for reply in message:
                self._answer(reply)
        elif isinstance(message, Failed):
            self._run.reporter.failed_in(self.identity.bot, message.game_id, message.trace)
        elif isinstance(message, Note):
            self._run.reporter.report(message.key, message.text)
        elif isinstance(message, Ready):
            self.traits, self._is_ready, self._unflushed[self] = message, True, None
            self._process.welcome(self._run.terms, self._run.tables or GRPC_TABLES)
        elif isinstance(message, Ended):
            self._lose_process(message)

    def _answer(self, reply: Reply) -> None:
        game_id, decision, cards, mistake, seconds, among = reply
        piped = self._seats.get(game_id)
        if piped is None or not (seat := piped.seat).is_due or decision != seat.decisions:
            return
        del self._asked[piped]
        if among > 1:  # Each game waited for the whole batch, but only a share of it was thinking.
            seat.seconds -= seconds * (1 - 1 / among)
        if mistake is None:
            submit(seat, cards, seconds)
        elif mistake.is_illegal:
            seat.table.fail(seat, FaultKind.ILLEGAL, seconds, mistake.text)
        else:
            seat.table.fail(seat, FaultKind.ERROR, seconds)

    def _lose_process(self, ending: Ended) -> None:
        if ending.never_worked and self._lives == 1:
            raise UserError(ending.text)
        self._is_running = self._is_ready = False
        self._is_broken = ending.never_worked and not self._was_asked
        self._run.reporter.ended(ending)
        if not (ending.hung or any(piped.seat.table.replayer for piped in self._seats.values())):
            self._forfeit_all()
            return
        asked, self._asked, self._outbox, self._unsent_prompts = list(self._asked), {}, [], 0
        late = asked[:1] if self._process.is_asked_one_by_one else asked
        for piped in self._seats.values():
            piped.writer = self._writer_for(piped.seat)
        for piped in asked[len(late) :]:
            self.ask(piped)
        for seat in (piped.seat for piped in late):
            seat.table.fail(seat, FaultKind.TIMEOUT, seat.time_limit)

    def _forfeit_all(self) -> None:
        seats, self._seats, self._asked, self._outbox, self._unsent_prompts = self._seats, {}, {}, [], 0
        for seat in (piped.seat for piped in seats.values()):
            if seat.table.replayer is not None:
                raise UserError(f"{self.identity.bot} cannot be started again")
            seat.table.forfeit(seat, ForfeitKind.DISCONNECTED, "the bot's process ended")


class _PipedSeat:
    __slots__ = ("_player", "seat", "writer")

    def __init__(self, player: PipedPlayer, seat: Seat, writer: SeatWriter) -> None:
        self.seat = seat
        self.writer = writer
        self._player = player

    def prompted(self) -> None:
        self._player.ask(self)

    def faulted(self, fault: Incident, played: Sequence[Card]) -> None:
        self._player.faulted(self, fault, played)

    def round_over(self, result: RoundResult) -> None:
        self._player.tell(self, result)

    def game_over(self, result: GameResult) -> None:
        self._player.tell(self, result)
