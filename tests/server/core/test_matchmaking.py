import itertools
from collections import Counter
from random import Random

import pytest

from hearts_server.core.entrants import TRICKLE_SECONDS, Entrant
from hearts_server.core.matchmaking import MAX_PATIENCE, Matchmaker
from tests.support.matches import MadeUpLadder

HOUSE = ["random", "low", "steady"]


def simulate(entrants, games, capacity=lambda e: 1, seconds=lambda e: 1.0, players=4, seed=0):
    """This function runs a ladder on a made-up clock, and returns its tables, longest idle wait and total time."""
    rng = Random(seed)
    ladder = MadeUpLadder(Matchmaker(players, HOUSE, "steady", rng), rng, lambda members: max(map(seconds, members)))
    for entrant in entrants:
        ladder.join(entrant, capacity(entrant))
    while len(ladder.started) < games:
        ladder.step()
    return [match.seating for match in ladder.started], ladder.longest_wait, ladder.now


def field(size, **options):
    return [Entrant(f"v{number}", f"owner{number}", **options) for number in range(size)]


def meetings(tables):
    seats = ([seat.version for seat in table if isinstance(seat, Entrant)] for table in tables)
    return Counter(pair for versions in seats for pair in itertools.combinations(sorted(versions), 2))


def house_share(tables):
    return sum(isinstance(seat, str) for table in tables for seat in table) / sum(map(len, tables))


@pytest.mark.parametrize("seconds", [0.1, 1, 30])
@pytest.mark.parametrize("size", [5, 8, 12])
def test_bots_that_take_one_game_each_all_meet_evenly(size, seconds):
    tables, longest_wait, _ = simulate(field(size), 400, seconds=lambda e: seconds)
    met = meetings(tables)
    assert len(met) == size * (size - 1) // 2 and min(met.values()) > 0.75 * max(met.values())
    assert longest_wait <= min(max(1.5, 2 * seconds), MAX_PATIENCE) + 0.2
    assert house_share(tables) < 0.1


def test_one_bot_alone_gets_games_at_once_against_all_the_house():
    tables, longest_wait, _ = simulate(field(1), 50)
    assert longest_wait == 0 and {seat for table in tables for seat in table if isinstance(seat, str)} == set(HOUSE)


def test_house_bots_repeat_to_fill_a_large_table():
    assert {len(table) for table in simulate(field(1), 20, players=6)[0]} == {6}


def test_an_owner_has_one_seat_at_most_and_all_its_bots_play():
    entrants = [Entrant(f"v{number}", f"owner{number % 3}") for number in range(9)]
    tables, _, _ = simulate(entrants, 300, capacity=lambda e: 2)
    for table in tables:
        owners = [seat.owner for seat in table if isinstance(seat, Entrant)]
        assert len(owners) == len(set(owners))
    assert len(meetings(tables)) == 27


def test_seats_are_shuffled_and_the_anchor_sits_in_one_game_of_twenty():
    entrants = field(4)
    tables, _, _ = simulate(entrants, 4000, capacity=lambda e: 64)
    seats = Counter(table.index(entrants[0]) for table in tables if entrants[0] in table)
    assert min(seats.values()) > 0.85 * max(seats.values())
    assert 0.04 < sum("steady" in table for table in tables) / len(tables) < 0.08


@pytest.mark.slow
def test_neighbours_meet_most_and_the_ladder_is_tied_together():
    entrants = field(60, margin=15, provisional=False)
    for number, entrant in enumerate(entrants):
        entrant.rating = 15 * number
    rating = {entrant.version: entrant.rating for entrant in entrants}
    met = meetings(simulate(entrants, 4000)[0])

    def mean_meetings(low, high):
        pairs = [
            pair
            for pair in itertools.combinations(sorted(rating), 2)
            if low <= abs(rating[pair[0]] - rating[pair[1]]) < high
        ]
        return sum(met[pair] for pair in pairs) / len(pairs)

    assert mean_meetings(0, 100) > 2 * mean_meetings(300, 900) > 2
    assert met["v58", "v59"] > mean_meetings(0, 900)


def test_a_large_ladder_keeps_everyone_playing():
    tables, longest_wait, seconds = simulate(field(400), 2000)
    games = Counter(seat for table in tables for seat in table if isinstance(seat, Entrant))
    assert len(games) == 400 and min(games.values()) > 12 and longest_wait < 2.2 and seconds < 30


@pytest.mark.parametrize("size", [1, 6])
def test_resting_versions_play_at_a_trickle_however_many_seats_they_offer(size):
    entrants = field(size, resting=True)
    tables, longest_wait, seconds = simulate(entrants, 8, capacity=lambda e: 64)
    assert len(tables) <= size * (1 + seconds // TRICKLE_SECONDS) and seconds > TRICKLE_SECONDS
    assert longest_wait <= TRICKLE_SECONDS + 1 and all(any(each in table for table in tables) for each in entrants)


def test_resting_versions_play_whenever_a_newer_one_needs_opponents():
    newcomer, *veterans = entrants = field(9, resting=True)
    newcomer.resting = False
    tables, _, seconds = simulate(entrants, 200)
    assert seconds < 250 and sum(newcomer not in table for table in tables) <= 2
    assert house_share(tables) < 0.05 and all(sum(each in table for table in tables) > 50 for each in veterans)
