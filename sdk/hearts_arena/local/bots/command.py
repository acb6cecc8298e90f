"""This module is what line bots and gRPC clients share: at home too, they are told the protocol's own events."""

import math
from abc import abstractmethod
from collections.abc import Sequence
from typing import Any

from hearts_arena.bot import GameResult, RoundResult
from hearts_arena.local.bots.process import BotProcess
from hearts_arena.local.messages import Ready
from hearts_arena.protocol import events
from hearts_arena.protocol.prompts import PromptWriter, as_response
from hearts_arena.records import Incident
from hearts_arena.rules.cards import Card
from hearts_arena.table.table import Seat, Terms
from hearts_arena.v1 import referee_pb2 as pb


class _ProtocolSeatWriter:
    """A `_ProtocolSeatWriter` encodes each thing as a `PlayResponse`. Any number of those can be joined into one."""

    def __init__(self, seat: Seat, traits: Ready) -> None:
        self._seat = seat
        self._prompts = PromptWriter(seat.table.id, seat.seed)

    def game_started(self) -> bytes:
        return _encoded(events.game_started(self._seat))

    def prompt(self) -> bytes:
        seat = self._seat
        seconds_left = None if seat.allowance == math.inf else seat.time_limit
        return as_response(self._prompts.encode(seat.view(), seat.passing), seat.decisions, seconds_left)

    def fault(self, fault: Incident, played: Sequence[Card]) -> bytes:
        return _encoded(events.fault(self._seat, fault, played))

    def result(self, result: RoundResult | GameResult) -> bytes:
        seat = self._seat
        return _encoded(
            events.game_over(seat, result) if isinstance(result, GameResult) else events.round_over(seat, result)
        )


class CommandProcess(BotProcess):
    """A `CommandProcess` runs the command of a bot.toml."""

    seat_writer = _ProtocolSeatWriter

    @abstractmethod
    def send(self, response: bytes, clocks_started: float | None) -> None:
        """This method also takes the responses of games at home, where no clock runs until the bot is asked."""

    def welcome(self, terms: Terms, tables: int) -> None:
        self.send(_encoded(events.welcome(terms, tables, 0)), None)

    def tell_seats(self, items: list[Any]) -> None:
        self.send(b"".join(items), None)


def _encoded(event: pb.Event) -> bytes:
    return pb.PlayResponse(events=[event]).SerializeToString()
