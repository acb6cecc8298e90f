"""This module is what line bots and gRPC clients share: at home too, they are told the protocol's own events."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any

from hearts_arena.bot import GameResult, RoundResult
from hearts_arena.local.bots.process import BotProcess
from hearts_arena.local.messages import Ready
from hearts_arena.protocol import events
from hearts_arena.protocol.prompts import PromptWriter
from hearts_arena.records import Incident
from hearts_arena.rules.cards import Card
from hearts_arena.table.table import Seat, Terms


class _ProtocolSeatWriter:
    """A `_ProtocolSeatWriter` encodes each thing as a `PlayResponse`. Any number of those can be joined into one."""

    def __init__(self, seat: Seat, traits: Ready) -> None:
        self._seat = seat
        self._prompts = PromptWriter(seat.table.id, seat.seed)

    def game_started(self) -> bytes:
        return events.encoded(events.game_started(self._seat))

    def prompt(self) -> bytes:
        seat = self._seat
        return self._prompts.encode(seat.view(), seat.passing, seat.decisions)

    def fault(self, fault: Incident, played: Sequence[Card]) -> bytes:
        return events.encoded(events.fault(self._seat, fault, played))

    def result(self, result: RoundResult | GameResult) -> bytes:
        if isinstance(result, GameResult):
            return events.encoded(events.game_over(self._seat, result))
        return events.round_over(self._seat, result)


class CommandProcess(BotProcess):
    """A `CommandProcess` runs the command of a bot.toml."""

    seat_writer = _ProtocolSeatWriter

    @abstractmethod
    def send(self, response: bytes, clocks_started: float | None) -> None:
        """This method also takes the responses of games at home, where no clock runs until the bot is asked."""

    def welcome(self, terms: Terms, tables: int) -> None:
        self.send(events.encoded(events.welcome(terms, tables, 0)), None)

    def tell_seats(self, items: list[Any]) -> None:
        self.send(b"".join(items), None)
