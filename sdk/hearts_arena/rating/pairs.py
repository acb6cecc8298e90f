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


class PairCounter:
    """A `PairCounter` adds games to `counts`, which may already hold some. `indexes` finds a version among them."""

    def __init__(self, counts: PairCounts | None = None) -> None:
        self.counts = counts = counts or PairCounts([], array("i"), array("i"), array("d"), array("d"))
        self.indexes = {version: index for index, version in enumerate(counts.versions)}
        self._rows = {a << 32 | b: row for row, (a, b) in enumerate(zip(counts.first, counts.second, strict=True))}

    def add(self, seats: Sequence[Placed]) -> None:
        """This method numbers new versions in the order of their seats."""
        for seat in seats:
            if seat.version not in self.indexes:
                self.indexes[seat.version] = len(self.counts.versions)
                self.counts.versions.append(seat.version)
        for first, second, score in pairs(seats):
            self._count(self.indexes[first], self.indexes[second], score)

    def copy(self) -> PairCounter:
        twin = PairCounter()
        twin.counts, twin.indexes, twin._rows = self.counts.copy(), self.indexes.copy(), self._rows.copy()
        return twin

    def _count(self, first: int, second: int, score: float) -> None:
        if first > second:
            first, second, score = second, first, 1 - score
        counts = self.counts
        row = self._rows.setdefault(first << 32 | second, len(counts.games))
        if row == len(counts.games):
            counts.first.append(first)
            counts.second.append(second)
            counts.games.append(0)
            counts.score.append(0)
        counts.games[row] += 1
        counts.score[row] += score
