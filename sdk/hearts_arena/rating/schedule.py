"""This module makes a balanced schedule. Randomness is passed in.

The entrants stand in a ring. Each first table is played once from every place on the ring, which gives everyone one
game in each seat, whatever the table. Two entrants then meet once for every pair of a first table that stands as far
apart as they do, so even meetings need only an even use of the distances.
"""

from collections.abc import Sequence
from random import Random

import numpy as np
from numpy.typing import NDArray

Integers = NDArray[np.intp]

_TRIES_PER_SEAT = 60
_MOST_TRIES = 20_000


class _Ring:
    """A ring counts meetings: `meetings[d]` is how often two entrants meet who stand `d` apart."""

    def __init__(self, size: int, rng: Random) -> None:
        self.meetings = np.zeros(size, np.intp)
        self._places = np.arange(size)
        self._noise = np.random.default_rng(rng.getrandbits(64))
        # Those who stand opposite meet twice for one pair, which raises the sum of squares as much as this would.
        self._surcharge = np.where(2 * self._places == size, 0.5, 0)

    def count(self, place: int, others: Sequence[int], times: int) -> None:
        for other in others:
            self.meetings[place - other] += times
            self.meetings[other - place] += times

    def best_beside(self, others: Sequence[int]) -> int:
        """This method returns the place that has met `others` least. Ties fall at random."""
        size, prices = len(self._places), self.meetings + self._surcharge
        costs = self._noise.random(size) / 4
        for index, other in enumerate(others):
            costs += prices[self._places - other]
            for earlier in others[:index]:  # Halfway between two, it would use one distance twice.
                costs += (2 * self._places - other - earlier) % size == 0
        costs[list(others)] = np.inf
        return int(costs.argmin())


def first_tables(entrants: int, players: int, count: int, rng: Random) -> list[list[int]]:
    """This function returns tables from which `all_tables` gives each entrant `count * players` games."""
    ring, tables = _Ring(entrants, rng), []
    for _ in range(count):
        tables.append(table := [0])
        while len(table) < players:
            ring.count(place := ring.best_beside(table), table, 1)
            table.append(place)
    best, least = [table[:] for table in tables], _unevenness(ring)
    for _ in range(min(_MOST_TRIES, max(2000, _TRIES_PER_SEAT * count * players))):
        if np.ptp(ring.meetings[1:]) <= 1:
            break
        table = rng.choice(tables)
        rng.shuffle(table)
        for _ in range(rng.choice((1, 1, 1, 2))):
            ring.count(table.pop(), table, -1)
        while len(table) < players:
            ring.count(place := ring.best_beside(table), table, 1)
            table.append(place)
        if (unevenness := _unevenness(ring)) < least:
            best, least = [table[:] for table in tables], unevenness
    return [rng.sample(table, players) for table in best]


def all_tables(first: Sequence[Sequence[int]], entrants: int) -> Integers:
    """This function returns a row for each slot of the schedule, with an entrant for each seat."""
    turned = np.array(first, np.intp)[:, None, :] + np.arange(entrants)[None, :, None]
    return (turned % entrants).reshape(-1, len(first[0]))


def _unevenness(ring: _Ring) -> tuple[int, int]:
    meetings = ring.meetings[1:]
    return int(np.ptp(meetings)), int(meetings @ meetings)
