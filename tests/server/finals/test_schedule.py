from collections import Counter
from itertools import combinations
from random import Random

import numpy as np
import pytest

from hearts_arena.rating.schedule import all_tables, first_tables
from hearts_server.core.model import VersionKind
from hearts_server.finals.estimate import Cost, Machines, finals_seconds
from hearts_server.finals.picker import GamePicker


@pytest.mark.parametrize(
    ("entrants", "players", "rounds"),
    [(4, 4, 3), (5, 4, 1), (7, 3, 9), (13, 4, 1), (15, 4, 25), (16, 4, 25), (20, 6, 17), (31, 5, 4), (203, 4, 25)],
)
def test_games_and_seats_are_equal_and_meetings_even(entrants, players, rounds):
    tables = all_tables(first_tables(entrants, players, rounds, Random(1)), entrants).tolist()
    assert all(len(set(table)) == players for table in tables)
    seats = Counter(seat for table in tables for seat in enumerate(table))
    assert len(seats) == entrants * players and set(seats.values()) == {rounds}
    met = Counter(pair for table in tables for pair in combinations(sorted(table), 2))
    meetings = [met[pair] for pair in combinations(range(entrants), 2)]
    assert max(meetings) - min(meetings) <= 1


def test_the_next_game_is_one_that_needs_the_fewest_loaded():
    casting = GamePicker(np.array([[0, 1, 2], [3, 4, 5], [0, 1, 5], [2, 1, 0]]), offset=3)
    casting.offer(np.array([True, True, True, True]))
    loaded = np.array([True, True, True, False, False, False])
    assert casting.needed(loaded) == {0, 1, 2} and casting.cheapest(loaded) == [0, 1, 5]
    assert [casting.take(loaded) for _ in range(3)] == [3, 0, None]
    assert casting.needed(loaded) == set()


def test_the_estimate_follows_thinking_time_and_cores():
    def hours(seconds, cores):
        return finals_seconds(360, [Cost(VersionKind.UPLOADED, seconds, 150)] * 10, 4, Machines(cores, 12)) / 3600

    # The thinking alone, shared perfectly among the cores, takes 5 hours and half an hour.
    assert 5 < hours(10, 2) < 6.25 and 0.5 < hours(4, 8) < 0.625
    # The cores are taken to be busy 85% of the time.
    assert hours(10, 2) == pytest.approx(5 / 0.85, rel=0.01)
    assert hours(4, 8) == pytest.approx(0.5 / 0.85, rel=0.02)
