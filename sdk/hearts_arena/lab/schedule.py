"""This module plans a tournament. On each deal, every bot plays one game from every seat."""

from collections.abc import Iterator
from itertools import cycle
from random import Random
from typing import NamedTuple

from hearts_arena.local.plan import PlannedGame
from hearts_arena.rules.dealing import secret_from_seed

MOST_AT_ONCE = 24  # Each bot has a process, which may hold a large model.
_STAGES = 5
_MOST_FIRST_TABLES = 1000


class Group(NamedTuple):
    """A `Group` has the bots that are loaded together, and their games, whose lineups hold positions in `members`."""

    members: list[int]
    games: Iterator[PlannedGame]


def groups(bots: int, players: int, deals: int, seed: int) -> Iterator[Group]:
    """This function yields one group, or for too many bots several in each of a few stages, drawn anew for each."""
    rng, count = Random(f"tournament {seed}"), -(-bots // MOST_AT_ONCE)
    stages = min(deals, _STAGES if count > 1 else 1)
    for stage in range(stages):
        order = rng.sample(range(bots), bots)
        for members in (order[first::count] for first in range(count)):
            own_rng = Random(rng.getrandbits(64))
            yield Group(members, _games(len(members), players, range(stage, deals, stages), seed, own_rng))


def _games(bots: int, players: int, deals: range, seed: int, rng: Random) -> Iterator[PlannedGame]:
    from hearts_arena.rating.schedule import all_tables, first_tables  # `hearts play` does without numpy.

    for deal, first in zip(deals, cycle(first_tables(bots, players, min(len(deals), _MOST_FIRST_TABLES), rng))):
        secret = secret_from_seed(seed, deal)
        yield from (PlannedGame(secret, tuple(lineup)) for lineup in all_tables([first], bots).tolist())
