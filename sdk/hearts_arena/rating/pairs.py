"""This module reads a game as a contest between each pair of its seats, which is all that the fit knows of it."""

from __future__ import annotations

from array import array
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Protocol


class Placed(Protocol):
    @property
    def version(self) -> str: ...

    @property
    def place(self) -> int: ...


def pairs(seats: Sequence[Placed]) -> Iterator[tuple[str, str, float]]:
    """This function yields each pair of different versions, and the first one's score: 1 for a win, 0.5 for a draw."""
    for first, second in combinations(seats, 2):
        if first.version != second.version:
            yield first.version, second.version, (1 + (first.place < second.place) - (first.place > second.place)) / 2


@dataclass(frozen=True)
class PairCounts:
    """A `PairCounts` has a row for each pair of versions that has met.

    A row holds the pair's two indexes into `versions`, its games, and the first one's score in them.
    """

    versions: list[str]
    first: array[int]
    second: array[int]
    games: array[float]
    score: array[float]

    @property
    def columns(self) -> list[array[int] | array[float]]:
        return [self.first, self.second, self.games, self.score]

    def copy(self) -> PairCounts:
        return PairCounts(self.versions[:], self.first[:], self.second[:], self.games[:], self.score[:])
