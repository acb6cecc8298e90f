"""This module keeps the session of an upload, whose process the node runs and lets run only in turns."""

from __future__ import annotations

from collections.abc import Callable, Iterable

from hearts_arena.table.clock import RefereeClock
from hearts_arena.table.table import Seat
from hearts_arena.v1 import referee_pb2 as pb
from hearts_server.core.errors import Forbidden
from hearts_server.referee.outbox import Outbox
from hearts_server.referee.remote_seat import RemoteSeat
from hearts_server.referee.session import HEARTBEAT_SECONDS, Admission, Session


class HostedSession(Session):
    """A hosted session is written nothing, and has no clock running, outside its turns.

    The prompts that come between two turns make a batch of up to `batch_size`. `on_work` is called
    when the bot may have come to need a turn, or to be done with one.
    """

    longest_silence = 24 * 3600.0  # A client must not take its wait for a core for a lost connection.

    def __init__(self, admission: Admission, clock: RefereeClock, on_change: Callable[[Session], None]) -> None:
        super().__init__(admission, clock, on_change)
        self.on_work: Callable[[], None] = lambda: None
        self.games_started = 0
        self.batch_size = 1
        self._at_once = 1
        self._in_all = 0
        self._has_attached = False
        self._held: dict[RemoteSeat, float] = {}  # Each has the time since which it has waited for a turn.
        self._asked: dict[RemoteSeat, int] = {}  # Each has its decision's id.
        self._accounted = 0.0  # How much of the open batch's time has been put down to its games.

    @property
    def free_seats(self) -> int:
        left = min(self._at_once - self.games, self._in_all - self.games_started - self._reserved)
        return max(0, min(super().free_seats, left))

    @property
    def is_thinking(self) -> bool:
        """The bot is thinking while a prompt that it was given is still open."""
        return bool(self._asked) and any(
            r.seat.is_due and r.seat.decisions == asked for r, asked in self._asked.items()
        )

    def needs_turn(self, now: float) -> bool:
        """The bot needs a turn for a prompt, and every few seconds to read whatever else has come."""
        if self._held or self.is_thinking:
            return True
        return self.outbox is not None and now - self.outbox.written_at >= HEARTBEAT_SECONDS

    def limit(self, *, at_once: int | None = None, in_all: int | None = None) -> None:
        """This method bounds the bot's games, whatever capacity it asks for. It gets none until `in_all` is given."""
        limits = (self._at_once if at_once is None else at_once, self._in_all if in_all is None else in_all)
        if limits != (self._at_once, self._in_all):
            self._at_once, self._in_all = limits
            self._changed()

    def begin_turn(self, now: float) -> list[RemoteSeat]:
        """This method lets the bot go on with its open prompts, or else gives it new ones, and returns those seats."""
        self._drop_answered()
        for remote in self._asked:
            remote.resume(now)
        fresh = []
        if not self._asked:
            self._accounted = 0.0
            for remote in list(self._held)[: self.batch_size]:
                self._waited_off_clock += now - self._held.pop(remote)
                if remote.seat.is_due:
                    self._asked[remote] = remote.seat.decisions
                    fresh.append(remote)
        self._unwritten += fresh
        if self.outbox is not None:
            self.outbox.ready.set()
        return fresh

    def end_turn(self, now: float) -> None:
        for remote in self._unwritten:
            self._asked.pop(remote, None)
            self._held[remote] = now
        self._unwritten.clear()
        self._drop_answered()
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
        self._drop_answered()
        wait = next(iter(self._asked)).elapsed(self._clock.now()) if self._asked else 0.0
        super().receive(request)
        # The clocks of a batch run side by side, but only a share of what each shows was spent on that game.
        if answered := self._drop_answered():
            spent, self._accounted = max(0.0, wait - self._accounted), wait
            correction = spent / len(answered) - wait
            for remote in answered:
                remote.seat.seconds += correction
        self.on_work()

    def sit(self, seat: Seat) -> RemoteSeat:
        self.games_started += 1
        return super().sit(seat)

    def queue_prompt(self, remote: RemoteSeat) -> None:
        if not self._held or remote in self._asked:
            self.on_work()
        self._held[remote] = self._clock.now()

    def _drop_answered(self) -> list[RemoteSeat]:
        """This method returns the seats whose prompts are no longer open, and takes them out of the batch."""
        answered = [r for r, asked in self._asked.items() if not (r.seat.is_due and r.seat.decisions == asked)]
        for remote in answered:
            del self._asked[remote]
        return answered
