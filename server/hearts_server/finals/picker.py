"""This module picks the order in which a schedule's games are played."""

import numpy as np
from numpy.typing import NDArray

from hearts_arena.rating.schedule import Integers

Mask = NDArray[np.bool_]

_WINDOW = 5000  # The games that are chosen among, which keeps a choice quick in any size of finals.


class GamePicker:
    """A picker chooses the next of `tables` to play, and the uploads to load. Entrants are positions in its masks.

    Starting an upload can cost more than its game does, so the order follows the uploads that are already loaded. Each
    node starts at its own `offset`, so that two seldom pick the same game.
    """

    def __init__(self, tables: Integers, offset: int) -> None:
        self.tables = tables
        self._offset = offset
        self._slots: Integers = np.zeros(0, np.intp)
        self._seats = tables[:0]
        self._is_open: Mask = np.zeros(0, np.bool_)

    def games_among(self, entrants: Mask) -> Mask:
        """This method returns, by slot, whether all its seats are of these entrants."""
        among: Mask = np.logical_and.reduce(entrants[self.tables], axis=1)
        return among

    def offer(self, slots: Mask) -> None:
        """This method sets the games to choose from."""
        found = np.flatnonzero(slots)
        self._slots = np.roll(found, -int(np.searchsorted(found, self._offset)))[:_WINDOW]
        self._seats = np.ascontiguousarray(self.tables[self._slots].T)
        self._is_open = np.ones(len(self._slots), np.bool_)

    def take(self, free: Mask) -> int | None:
        """This method returns the first game whose entrants are all free, and offers it no more."""
        ready = np.flatnonzero(self._missing(free) == 0)
        if not len(ready):
            return None
        self._is_open[ready[0]] = False
        return int(self._slots[ready[0]])

    def needed(self, loaded: Mask) -> set[int]:
        """This method returns the entrants of the games that need nobody but those `loaded`."""
        ready = self._missing(loaded) == 0
        return set(np.unique(self._seats[:, ready]).tolist()) if ready.any() else set()

    def cheapest(self, loaded: Mask) -> list[int]:
        """This method returns the entrants of the game that lacks the fewest, but lacks some. It may be empty."""
        missing = self._missing(loaded)
        lacking = np.flatnonzero(missing > 0)
        table: list[int] = self._seats[:, lacking[missing[lacking].argmin()]].tolist() if len(lacking) else []
        return table

    def _missing(self, entrants: Mask) -> Integers:
        """This method counts, for each game, the seats that are not of these entrants. A taken game has -1."""
        if not len(self._slots):
            return self._slots
        return np.where(self._is_open, (~entrants)[self._seats].sum(axis=0), -1)
