"""This module keeps the session of an upload, whose process the node runs and lets run only in turns."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from itertools import islice

from hearts_arena.table.clock import RefereeClock
from hearts_arena.table.table import Seat
from hearts_arena.v1 import referee_pb2 as pb
from hearts_server.core.errors import Forbidden
from hearts_server.referee.remote_seat import RemoteSeat
from hearts_server.referee.session import HEARTBEAT_SECONDS, Admission, Outbox, Session


class HostedSession(Session):
    """A hosted session is written nothing, and has no clock running, outside its turns.

    The prompts that come between two turns make one batch, unless the bot `is_asked_one_by_one`. `on_work` is called
    when the bot may have come to need a turn, or to be done with one.
    """

    longest_silence = 24 * 3600.0  # A client must not take its wait for a core for a lost connection.

    def __init__(self, admission: Admission, clock: RefereeClock, on_change: Callable[[Session], None]) -> None:
        super().__init__(admission, clock, on_change)
        self.on_work: Callable[[], None] = lambda: None
        self.games_started = 0
        self.is_asked_one_by_one = False
        self._at_once = 1
        self._in_all = 0
        self._has_attached = False
        self._held: dict[RemoteSeat, None] = {}
        self._asked: list[RemoteSeat] = []
        self._accounted = 0.0  # How much of the open batch's time has been put down to its games.

    @property
    def free_seats(self) -> int:
        left = min(self._at_once - self.games, self._in_all - self.games_started - self._reserved)
        return max(0, min(super().free_seats, left))

    @property
    def is_thinking(self) -> bool:
        """The bot is thinking while a prompt that it was given is still open."""
        return bool(self._open_prompts)

    @property
    def _open_prompts(self) -> list[RemoteSeat]:
        return [remote for remote in self._asked if remote.seat.is_due and remote not in self._held]

    def needs_turn(self, now: float) -> bool:
        """The bot needs a turn for a prompt, and every few seconds to read whatever else has come."""
        is_quiet = self.outbox is not None and now - self.outbox.written_at >= HEARTBEAT_SECONDS
        return is_quiet or any(remote.seat.is_due for remote in self._held) or self.is_thinking

    def limit(self, *, at_once: int | None = None, in_all: int | None = None) -> None:
        """This method bounds the bot's games, whatever capacity it asks for. It gets none until `in_all` is given."""
        limits = (self._at_once if at_once is None else at_once, self._in_all if in_all is None else in_all)
        if limits != (self._at_once, self._in_all):
            self._at_once, self._in_all = limits
            self._changed()

    def begin_turn(self, now: float) -> int:
        """This method lets the bot go on with its open prompts, or else gives it new ones, and counts the new ones."""
        self._asked = self._open_prompts
        self._accounted = self._accounted if self._asked else 0.0
        for remote in self._asked:
            remote.resume(now)
        most = 0 if self._asked else 1 if self.is_asked_one_by_one else self._at_once
        fresh = list(islice((each for each in self._held if each.seat.is_due), most))
        self._held = {remote: None for remote in self._held if remote.seat.is_due and remote not in fresh}
        self._asked += fresh
        self._unwritten += fresh
        if self.outbox is not None:
            self.outbox.ready.set()
        return len(fresh)

    def end_turn(self, now: float) -> None:
        self._held.update(dict.fromkeys(self._unwritten))
        self._unwritten.clear()
        for remote in self._asked:
            remote.pause(now)

    def excuse(self, seconds: float) -> None:
        """This method takes time off the running clocks."""
        for remote in self._asked:
            remote.excuse(seconds, self._clock.now())

    def attach(self, hello: pb.Hello, fallbacks: Iterable[str]) -> Outbox:
        if self._has_attached:
            raise Forbidden("an uploaded bot has one stream, and cannot resume it")
        self._has_attached = True
        outbox = super().attach(hello, ())
        outbox.is_held = True
        return outbox

    def receive(self, request: pb.PlayRequest) -> None:
        now = self._clock.now()
        waits = {remote: remote.elapsed(now) for remote in self._open_prompts}
        super().receive(request)
        # The clocks of a batch run side by side, but only a share of what each shows was spent on that game.
        answered = {remote: waits[remote] for remote in waits.keys() - self._open_prompts}
        if answered:
            spent, self._accounted = max(0.0, max(answered.values()) - self._accounted), max(answered.values())
            for remote, wait in answered.items():
                remote.seat.seconds += spent / len(answered) - wait
        self.on_work()

    def sit(self, seat: Seat) -> RemoteSeat:
        self.games_started += 1
        return super().sit(seat)

    def queue_prompt(self, remote: RemoteSeat) -> None:
        self._held[remote] = None
        self.on_work()
