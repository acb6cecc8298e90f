"""The ranks that a bot could truly hold."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence


class Field:
    """The intervals of the bots among which ranks are counted. Two that overlap are too close to call."""

    def __init__(self, intervals: Sequence[tuple[float, float]]) -> None:
        self._lows = sorted(low for low, _ in intervals)
        self._highs = sorted(high for _, high in intervals)

    def ranks(self, low: float, high: float) -> tuple[int, int]:
        """The best and worst rank of the member with this interval."""
        surely_better = len(self._lows) - bisect_right(self._lows, high)
        surely_worse = bisect_left(self._highs, low)
        return 1 + surely_better, len(self._lows) - surely_worse
