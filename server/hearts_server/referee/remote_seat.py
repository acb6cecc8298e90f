"""This module runs one seat of a bot that is connected over a stream."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Protocol

from hearts_arena.bot import GameResult, RoundResult
from hearts_arena.protocol import events
from hearts_arena.protocol.prompts import PromptWriter
from hearts_arena.protocol.replies import submit
from hearts_arena.records import Incident
from hearts_arena.rules.cards import Card
from hearts_arena.rules.masks import view_of
from hearts_arena.table.inline import FaultListener
from hearts_arena.table.table import FaultKind, Seat
from hearts_arena.v1 import referee_pb2 as pb

_MAX_ERROR = 4000


class SeatSession(Protocol):
    """This is what a seat needs of the session that it belongs to."""

    fault_listener: FaultListener | None

    def send(self, event: pb.Event) -> None: ...

    def send_encoded(self, response: bytes) -> None: ...

    def queue_prompt(self, remote: RemoteSeat) -> None: ...

    def remember(self, game_id: str, response: bytes) -> None: ...

    def conclude(self, game_id: str, event: pb.Event) -> None: ...


class RemoteSeat:
    """A remote seat's clock runs from the moment that its prompt is written, and pauses while the bot is away."""

    __slots__ = ("_running_since", "_used", "_writer", "away_for", "last_round", "seat", "session")

    def __init__(self, session: SeatSession, seat: Seat) -> None:
        self.seat = seat
        self.away_for = 0.0
        self.last_round: RoundResult | None = None
        self.session = session
        self._writer = PromptWriter(seat.table.id, seat.seed)
        self._used = 0.0
        self._running_since: float | None = None

    def elapsed(self, now: float) -> float:
        """This method returns the time that the open decision has taken."""
        return self._used if self._running_since is None else self._used + now - self._running_since

    def pause(self, now: float) -> None:
        self._used, self._running_since = self.elapsed(now), None

    def resume(self, now: float) -> None:
        self._used, self._running_since = self.elapsed(now), now

    def excuse(self, seconds: float, now: float) -> None:
        if self._running_since is not None:
            self._running_since = min(now, self._running_since + seconds)

    def write_prompt(self, now: float) -> bytes:
        """This method encodes the open decision as a `PlayResponse`, and starts its clock."""
        seat = self.seat
        self.resume(now)
        view = view_of(seat.table.round, seat.index, seat.time_limit - self._used)
        return self._writer.encode(view, seat.passing, seat.decisions)

    def answer(self, answer: pb.Answer, now: float) -> float:
        """This method returns the time that the decision took."""
        seat, seconds = self.seat, self.elapsed(now)
        if answer.error:
            if self.session.fault_listener is not None:
                self.session.fault_listener.failed(seat, answer.error[:_MAX_ERROR])
            seat.table.fail(seat, FaultKind.ERROR, seconds)
        else:
            submit(seat, answer.cards[:], seconds)
        return seconds

    def prompted(self) -> None:
        self._used, self._running_since = 0.0, None
        self.session.queue_prompt(self)

    def faulted(self, fault: Incident, played: Sequence[Card]) -> None:
        self.session.send(events.fault(self.seat, fault, played))
        if self.session.fault_listener is not None:
            self.session.fault_listener.faulted(self.seat, fault, played)

    def round_over(self, result: RoundResult) -> None:
        self.last_round = result
        self.session.send_encoded(events.round_over(self.seat, result))

    def game_over(self, result: GameResult) -> None:
        assert self.last_round is not None
        game_id = self.seat.table.id
        self.session.remember(game_id, events.round_over(self.seat, self.last_round))
        self.session.conclude(game_id, events.game_over(self.seat, result))
