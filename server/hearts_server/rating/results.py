"""This module describes a game's result, and what that result adds to each version's running Elo.

A ladder's log of results is the truth, and every rating can be rebuilt from it.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from hearts_arena.rating.pairs import pairs

START_ELO = 1500.0
K_FACTOR = 32.0


class SeatResult(NamedTuple):
    """A `SeatResult` says how one seat did. The store keeps the fields in this order, so new ones go last."""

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
    """A `Result` is one game, as the ratings see it.

    `number` counts a ladder's games from 1, and `at` is in seconds since 1970. `running` and `changes` give each seat's
    running Elo after the game, and what the game added to it.
    """

    number: int
    game_id: str
    at: int
    rounds: int
    seats: tuple[SeatResult, ...]
    running: tuple[float, ...]
    changes: tuple[float, ...]


def running_changes(ratings: Mapping[str, float], seats: Sequence[SeatResult]) -> dict[str, float]:
    """This function returns what a game adds to each version's running Elo.

    The changes sum to zero, and a seat stakes `K_FACTOR` in all. store/scripts/settle.lua does the same sums, so that
    settling a game is atomic.
    """
    moved = dict.fromkeys((seat.version for seat in seats), 0.0)
    for first, second, score in pairs(seats):
        expected = 1 / (1 + 10 ** ((ratings.get(second, START_ELO) - ratings.get(first, START_ELO)) / 400))
        change = K_FACTOR / (len(seats) - 1) * (score - expected)
        moved[first] += change
        moved[second] -= change
    return moved
