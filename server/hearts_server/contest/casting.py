"""Which game of a schedule to play next, and which uploads to load for it. Entrants are positions in the masks.

Starting an upload can cost more than its game does, so the order follows those that are already loaded.
"""

import numpy as np
from numpy.typing import NDArray

from hearts_server.contest.schedule import Integers

Mask = NDArray[np.bool_]

_WINDOW = 5000  # The games that are chosen among, which keeps a choice quick in any size of finals.


class Casting:
    """Each node starts at its own `offset`, so that they seldom reach for the same game."""

    def __init__(self, tables: Integers, offset: int) -> None:
        self.tables = tables
        self._offset = offset
        self._slots: Integers = np.zeros(0, np.intp)
        self._seats = tables[:0]
        self._is_open: Mask = np.zeros(0, np.bool_)

    def games_among(self, entrants: Mask) -> Mask:
        """By slot, whether all its seats are of these."""
        among: Mask = np.logical_and.reduce(entrants[self.tables], axis=1)
        return among

    def offer(self, slots: Mask) -> None:
        """These are the games to choose from."""
        found = np.flatnonzero(slots)
        self._slots = np.roll(found, -int(np.searchsorted(found, self._offset)))[:_WINDOW]
        self._seats = np.ascontiguousarray(self.tables[self._slots].T)
        self._is_open = np.ones(len(self._slots), np.bool_)

    def take(self, free: Mask) -> int | None:
        """The first game whose entrants are all free. It is offered no more."""
        ready = np.flatnonzero(self._missing(free) == 0)
        if not len(ready):
            return None
        self._is_open[ready[0]] = False
        return int(self._slots[ready[0]])

    def needed(self, at_hand: Mask) -> set[int]:
        """The entrants of the games that need nobody else."""
        ready = self._missing(at_hand) == 0
        return set(np.unique(self._seats[:, ready]).tolist()) if ready.any() else set()

    def cheapest(self, at_hand: Mask) -> list[int]:
        """The entrants of the game that lacks the fewest, among those that lack any. Empty if there is none."""
        missing = self._missing(at_hand)
        lacking = np.flatnonzero(missing > 0)
        table: list[int] = self._seats[:, lacking[missing[lacking].argmin()]].tolist() if len(lacking) else []
        return table

    def _missing(self, entrants: Mask) -> Integers:
        """-1 for a game that has been taken."""
        if not len(self._slots):
            return self._slots
        return np.where(self._is_open, (~entrants)[self._seats].sum(axis=0), -1)
