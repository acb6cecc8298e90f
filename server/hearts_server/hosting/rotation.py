"""This module chooses which uploads a node loads next, when it cannot keep them all running. It does no I/O."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from random import Random

from hearts_server.core.entrants import TRICKLE_SECONDS

PLACED_MARGIN = 25.0
NEWCOMER_SECONDS = 120.0
_MOST_NEWCOMERS = 3
_RUSH_SECONDS = 5.0


@dataclass(frozen=True, kw_only=True)
class Candidate:
    """A candidate is a version that could be run. `margin` is half the width of its rating's interval.

    `idle_seconds` is the time since its last game, and `age` that since it was accepted. One that `is_slow` keeps its
    place for long, since it must finish its games.
    """

    version: str
    owner: str
    margin: float = math.inf
    idle_seconds: float = 0.0
    age: float = math.inf
    resting: bool = False
    is_slow: bool = False


def newcomers(candidates: Sequence[Candidate]) -> list[str]:
    """This function returns the few newest versions, whose authors are waiting to see their places."""
    new = [each for each in candidates if each.age < NEWCOMER_SECONDS and each.margin > PLACED_MARGIN]
    return [each.version for each in sorted(new, key=lambda each: each.age) if not each.resting][:_MOST_NEWCOMERS]


def is_alone(version: str, candidates: Collection[Candidate]) -> bool:
    """This function returns whether a version is the newest, and came a while after the one before it."""
    (age,) = (each.age for each in candidates if each.version == version)
    return sum(each.age < age + _RUSH_SECONDS for each in candidates) == 1


def next_up(
    candidates: Sequence[Candidate], keen_owners: Collection[str], opponents: int, slow_places: int, rng: Random
) -> list[str]:
    """This function returns the versions that should play, most urgent first.

    Those whose place is least known come first. Chance has a part, or the same few would always be run together. After
    the first `slow_places`, slow ones come last. A resting version comes when it is due its rare game, or as one of up
    to `opponents` for the owners whose versions are not resting.
    """

    def urgency(candidate: Candidate) -> tuple[float, float]:
        # Each step stands for twice the games.
        doubt = math.ceil(2 * math.log2(min(max(candidate.margin / PLACED_MARGIN, 1), 16)))
        return -doubt, -(candidate.idle_seconds + 1) * rng.random()

    due: list[str] = []
    later: list[str] = []
    spare: list[str] = []
    for candidate in sorted(candidates, key=urgency):
        if not candidate.resting or candidate.idle_seconds >= TRICKLE_SECONDS:
            slow_places -= candidate.is_slow
            (later if candidate.is_slow and slow_places < 0 else due).append(candidate.version)
        elif len(spare) < opponents and any(owner != candidate.owner for owner in keen_owners):
            spare.append(candidate.version)
    return due + later + spare
