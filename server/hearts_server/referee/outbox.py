"""This module gathers what a bot is to be told into few messages, since gRPC's cost is for each message."""

import asyncio
import time

from hearts_arena.errors import UserError

# Far above what the largest capacity can have waiting, so only a bot that never reads comes to it.
MAX_WAITING_EVENTS = 50_000
_SECONDS_FOR_ANSWERS = 0.005
_SECONDS_FOR_A_PROMPT = 0.0002
_LONGEST_GATHERING = 0.02
_SHORTEST_TIMER = 0.001


class Outbox:
    """An outbox keeps events until the stream's one writer is free, since overlapping writes on a stream raise.

    `parts` are encoded `PlayResponse`s, which make one when they are joined. After prompts have gone out, the next
    message waits a moment for their answers, and for a `full_batch` of new prompts. A bot with many games would
    otherwise be sent them a few at a time. No clock runs meanwhile.
    """

    def __init__(self, now: float) -> None:
        self.parts: list[bytes] = []
        self.ready = asyncio.Event()
        self.closed = asyncio.Event()
        self.error: UserError | None = None
        self.writing = False
        self.is_held = False  # Events then wait until something else sets `ready`.
        self.written_at = now
        self.full_batch = 1
        self._prompted_at = 0.0
        self._awaits_answers = self._is_full = False
        self._timer: asyncio.TimerHandle | None = None

    @property
    def overflowing(self) -> bool:
        return len(self.parts) > MAX_WAITING_EVENTS

    def put(self, response: bytes) -> None:
        self.parts.append(response)
        if not self.is_held and self._timer is None:
            self._wake_writer()

    def prompts_wait(self, count: int) -> None:
        """This method must be told of the first prompt for the next message, and of the one that fills the batch."""
        self._is_full = count >= self.full_batch
        self._wake_writer()

    def answered(self) -> None:
        if self._awaits_answers:
            self._awaits_answers = False
            if self._timer is not None:
                self._wake_writer()

    def take(self, prompts: list[bytes], now: float) -> bytes:
        """This method returns a `PlayResponse` of the waiting events and then these prompts."""
        message, self.parts = b"".join(self.parts + prompts), []
        self.ready.clear()
        self.writing, self.written_at = True, now
        if prompts:
            self._prompted_at, self._awaits_answers, self._is_full = time.monotonic(), True, False
        if self._timer is not None:
            self._timer.cancel()
            self._timer = None
        return message

    def close(self, error: UserError | None) -> None:
        """This method ends the stream after what is waiting, with `error` or else with OK."""
        self.error = error
        self.closed.set()
        self.ready.set()

    def _wake_writer(self) -> None:
        wait = 0.0 if self._is_full else min(self.full_batch * _SECONDS_FOR_A_PROMPT, _LONGEST_GATHERING)
        if self._awaits_answers:
            wait = max(wait, _SECONDS_FOR_ANSWERS)
        if not wait or (left := self._prompted_at + wait - time.monotonic()) < _SHORTEST_TIMER:
            self.ready.set()
        else:
            if self._timer is not None:
                self._timer.cancel()
            self._timer = asyncio.get_running_loop().call_later(left, self.ready.set)
