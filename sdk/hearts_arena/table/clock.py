"""This module defines the time that seats may take, and the clock by which a referee measures it."""

from collections.abc import Callable
from dataclasses import dataclass

MAX_SECONDS = 3600.0


@dataclass(frozen=True, slots=True)
class TimeControl:
    """A `TimeControl` gives each decision a free `allowance`, and each game a `bank` for what goes beyond it."""

    allowance: float = 1.0
    bank: float = 10.0

    def __post_init__(self) -> None:
        if not 0 < self.allowance <= MAX_SECONDS:
            raise ValueError(f"the allowance must be above 0 and at most {MAX_SECONDS:g} seconds, not {self.allowance}")
        if not 0 <= self.bank <= MAX_SECONDS:
            raise ValueError(f"the bank must be from 0 to {MAX_SECONDS:g} seconds, not {self.bank}")


class RefereeClock:
    """A `RefereeClock` runs only while the referee keeps up, so that the referee's stalls are charged to nobody.

    The referee calls `tick` every `TICK` seconds. However late a tick comes, the clock gains at most `_MAX_GAP`.
    """

    TICK = 0.025
    _MAX_GAP = 0.06
    _LONG_STALL = 2.0  # Long enough for connections to start timing out.

    def __init__(self, monotonic: Callable[[], float]) -> None:
        self._monotonic = monotonic
        self._ticked = monotonic()
        self._at_tick = 0.0
        self._last_long_stall = float("-inf")
        self.lost = 0.0

    @property
    def last_long_stall(self) -> float:
        """This property is when the latest long stall ended, even if no tick has come since."""
        return self.now() if self._monotonic() - self._ticked > self._LONG_STALL else self._last_long_stall

    def now(self) -> float:
        return self._at_tick + min(self._monotonic() - self._ticked, self._MAX_GAP)

    def tick(self) -> float:
        real = self._monotonic()
        gap, self._ticked = real - self._ticked, real
        self._at_tick += min(gap, self._MAX_GAP)
        self.lost += max(0.0, gap - self._MAX_GAP)
        if gap > self._LONG_STALL:
            self._last_long_stall = self._at_tick
        return self._at_tick
