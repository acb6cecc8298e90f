"""This module tells a bot in another process what happens in its seat, in the quickest form for a Python bot."""

from collections.abc import Sequence
from typing import Any, Protocol

from hearts_arena.bot import GameResult, RoundResult
from hearts_arena.local.messages import Ready, Result, Seated
from hearts_arena.records import Incident
from hearts_arena.rules.cards import Card
from hearts_arena.rules.transfer import ViewSender
from hearts_arena.table.table import Seat


class SeatWriter(Protocol):
    """A `SeatWriter` encodes what one seat is told, for a process's `tell_seats`. None stands for nothing."""

    def __init__(self, seat: Seat, traits: Ready) -> None: ...

    def game_started(self) -> Any: ...

    def prompt(self) -> Any: ...

    def fault(self, fault: Incident, played: Sequence[Card]) -> Any: ...

    def result(self, result: RoundResult | GameResult) -> Any: ...


class PythonSeatWriter:
    """A `PythonSeatWriter` does without protobuf, with which a table of four such bots is half as fast."""

    def __init__(self, seat: Seat, traits: Ready) -> None:
        self._seat = seat
        self._views = ViewSender(seat.index)
        self._wants_round_results = traits.wants_round_results

    def game_started(self) -> Seated:
        seat = self._seat
        return Seated(seat.table.id, seat.index, seat.seed)

    def prompt(self) -> tuple[Any, ...]:
        seat, table = self._seat, self._seat.table
        return table.id, seat.decisions, seat.passing, self._views.encode(table.round, seat.allowance + seat.bank)

    def fault(self, fault: Incident, played: Sequence[Card]) -> None:
        """A `Bot` is not told of its faults."""

    def result(self, result: RoundResult | GameResult) -> Result | None:
        is_wanted = self._wants_round_results or isinstance(result, GameResult)
        return Result(self._seat.table.id, result) if is_wanted else None
