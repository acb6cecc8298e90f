"""This module times the calls of a bot that needs no watchdog: a house bot, or an upload, which its node watches."""

from time import perf_counter


class PlainStopwatch:
    """A `PlainStopwatch` is a `Stopwatch` that never breaks into a call."""

    _started = 0.0

    def start(self, bot: str, limit: float) -> None:
        self._started = perf_counter()

    def stop(self) -> float:
        return perf_counter() - self._started
