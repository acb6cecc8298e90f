"""This module keeps the visiting house bot to a share of one core, and shares its games among a node's ladders."""

import math

CORE_SHARE = 0.1
_FIRST_WAIT_SECONDS = 5.0  # A node that has just begun to play has enough else to start.
_LEAST_GAP_SECONDS = 1.0  # A game's cost is known only as it is played, so games must not all begin at once.
_TURN_SECONDS = 30.0  # A ladder loses its place in the queue if it does not take its turn within this time.


class Visits:
    """`Visits` says when the next game may begin. Each second of thought puts that off by `1 / share` seconds."""

    def __init__(self, share: float = CORE_SHARE, first_wait: float = _FIRST_WAIT_SECONDS) -> None:
        self._share = share
        self._first_wait = first_wait
        self._next_at = -math.inf
        self._asked_at: dict[str, float] = {}  # This has the ladders that want a game, longest waiting first.

    def is_due(self, ladder: str, now: float) -> bool:
        """This method notes that a ladder wants a game, and tells whether it may have one now."""
        if self._next_at == -math.inf:
            self._next_at = now + self._first_wait
        self._asked_at[ladder] = now
        while now - self._asked_at[first := next(iter(self._asked_at))] > _TURN_SECONDS:
            del self._asked_at[first]
        return now >= self._next_at and ladder == first

    def begin(self, ladder: str, now: float) -> None:
        del self._asked_at[ladder]
        self._next_at = now + _LEAST_GAP_SECONDS

    def charge(self, seconds: float, now: float) -> None:
        """This method notes that the bot has thought for some seconds, up to now."""
        self._next_at = max(self._next_at, now - seconds) + seconds / self._share
