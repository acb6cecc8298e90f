"""This module seats inline bots: Python bots that are called in this process, and charged when a call returns."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Sequence
from typing import Protocol

from hearts_arena.bot import GameResult, RoundResult
from hearts_arena.driver import BotFailure, BotInstance, Driver, cards_in
from hearts_arena.records import Incident, SeatRecord
from hearts_arena.rules.cards import Card
from hearts_arena.rules.legality import IllegalMove
from hearts_arena.rules.masks import view_of
from hearts_arena.table.table import FaultKind, Seat


class Stopwatch(Protocol):
    """A `Stopwatch` times the calls of bots."""

    def start(self, bot: str, limit: float) -> None:
        """This method is called before the bot of that name, which has `limit` seconds."""

    def stop(self) -> float:
        """This method returns the seconds to charge."""


class Untimed:
    """`Untimed` is a stopwatch that charges nothing. It is for a referee's house bots, whose time is its own."""

    def start(self, bot: str, limit: float) -> None:
        pass

    def stop(self) -> float:
        return 0.0


class FaultListener(Protocol):
    """A `FaultListener` is told of a bot's exceptions and faults."""

    def failed(self, seat: Seat, trace: str) -> None: ...

    def faulted(self, seat: Seat, fault: Incident, played: Sequence[Card]) -> None: ...


class InlineQueue:
    """An `InlineQueue` holds the decisions that wait for inline bots, at any number of tables."""

    def __init__(self, stopwatch: Stopwatch, listener: FaultListener, wake: Callable[[], None] | None = None) -> None:
        self.stopwatch = stopwatch
        self.listener = listener
        self.wake = wake
        self.singles: deque[_InlineOccupant] = deque()
        self.batches: dict[tuple[Driver, bool], list[_InlineOccupant]] = {}

    @property
    def busy(self) -> bool:
        return bool(self.singles or self.batches)

    def player(self, identity: SeatRecord, driver: Driver) -> InlinePlayer:
        return InlinePlayer(identity, driver, self)

    def run(self, most: int) -> None:
        """This method makes up to `most` calls. A bot that takes batches goes last, when the most games wait for it."""
        singles = self.singles
        for _ in range(most):
            if singles:
                singles.popleft().decide()
            elif self.batches:
                driver, passing = key = next(iter(self.batches))
                self._decide_together(driver, self.batches.pop(key), passing)
            else:
                return

    def _decide_together(self, driver: Driver, occupants: list[_InlineOccupant], passing: bool) -> None:
        occupants = [occupant for occupant in dict.fromkeys(occupants) if occupant.seat.is_due]
        if not occupants:
            return
        seats = [occupant.seat for occupant in occupants]
        views = [seat.view() for seat in seats]
        self.stopwatch.start(seats[0].identity.bot, max(seat.time_limit for seat in seats))
        try:
            answers = driver.decide_together([occupant.instance for occupant in occupants], views, passing)
        except BotFailure as failure:
            seconds = self.stopwatch.stop()
            self.listener.failed(seats[0], failure.trace)
            for seat in seats:
                seat.table.fail(seat, FaultKind.ERROR, seconds)
            return
        seconds = self.stopwatch.stop()
        for occupant, answer in zip(occupants, answers, strict=True):
            # Each game waited for the whole batch, as it would over a network, but only a share of it was thinking.
            occupant.seat.seconds -= seconds * (1 - 1 / len(seats))
            occupant.submit(answer, seconds)


class InlinePlayer:
    """An `InlinePlayer` is an inline bot that can take seats."""

    def __init__(self, identity: SeatRecord, driver: Driver, queue: InlineQueue) -> None:
        self.identity = identity
        self._driver = driver
        self._queue = queue

    def sit(self, seat: Seat) -> _InlineOccupant:
        return _InlineOccupant(seat, self._driver, self._queue)


class _InlineOccupant:
    __slots__ = ("_driver", "_queue", "instance", "seat")

    def __init__(self, seat: Seat, driver: Driver, queue: InlineQueue) -> None:
        self.seat = seat
        self.instance = BotInstance(driver, seat.seed)
        self._driver = driver
        self._queue = queue

    def prompted(self) -> None:
        queue, driver, passing = self._queue, self._driver, self.seat.passing
        if driver.batches_passes if passing else driver.batches_plays:
            queue.batches.setdefault((driver, passing), []).append(self)
        else:
            queue.singles.append(self)
        if queue.wake is not None:
            queue.wake()

    def decide(self) -> None:
        seat, stopwatch = self.seat, self._queue.stopwatch
        if not seat.is_due:
            return
        limit = seat.allowance + seat.bank
        view = view_of(seat.table.round, seat.index, limit)
        stopwatch.start(seat.identity.bot, limit)
        try:
            answer = self.instance.decide(view, seat.passing)
        except BotFailure as failure:
            seconds = stopwatch.stop()
            self._queue.listener.failed(seat, failure.trace)
            seat.table.fail(seat, FaultKind.ERROR, seconds)
            return
        if type(answer) is Card:
            seat.table.answer(seat, (answer,), stopwatch.stop())
        else:
            self.submit(answer, stopwatch.stop())

    def submit(self, answer: object, seconds: float) -> None:
        seat = self.seat
        try:
            cards = cards_in(answer, seat.passing)
        except IllegalMove as error:
            seat.table.fail(seat, FaultKind.ILLEGAL, seconds, str(error))
        else:
            seat.table.answer(seat, cards, seconds)

    def faulted(self, fault: Incident, played: Sequence[Card]) -> None:
        self._queue.listener.faulted(self.seat, fault, played)

    def round_over(self, result: RoundResult) -> None:
        if self._driver.wants_round_results:
            self._tell(result)

    def game_over(self, result: GameResult) -> None:
        self._tell(result)

    def _tell(self, result: RoundResult | GameResult) -> None:
        # Nothing is charged, but a hang is broken into.
        self._queue.stopwatch.start(self.seat.identity.bot, self.seat.time_limit)
        try:
            self.instance.tell(result)
        except BotFailure as failure:
            self._queue.listener.failed(self.seat, failure.trace)
        finally:
            self._queue.stopwatch.stop()
