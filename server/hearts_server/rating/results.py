"""A game as the ratings see it. The log of these is the truth, and every rating can be rebuilt from it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple


class SeatResult(NamedTuple):
    """The order of the fields is that of the stored form."""

    version: str
    place: int
    total: int = 0
    faults: int = 0
    forfeited: bool = False
    queens: int = 0
    moons: int = 0
    decisions: int = 0
    milliseconds: int = 0


@dataclass(frozen=True, slots=True)
class Result:
    """`number` counts a ladder's games from 1, and `at` is in seconds since 1970.

    `running` and `changes` give each seat's running Elo after the game, and what the game added to it.
    """

    number: int
    game_id: str
    at: int
    rounds: int
    seats: tuple[SeatResult, ...]
    running: tuple[float, ...]
    changes: tuple[float, ...]


def pairs(seats: Sequence[SeatResult]) -> Iterator[tuple[str, str, float]]:
    """Each pair of seats of different versions, with the first one's score: 1 for a win and a half for a draw."""
    for first, second in combinations(seats, 2):
        if first.version != second.version:
            yield first.version, second.version, (1 + (first.place < second.place) - (first.place > second.place)) / 2
