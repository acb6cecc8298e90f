"""These tests put bots of different speeds on one ladder, with a made-up clock."""

from random import Random

import pytest

from hearts_server.core.matchmaking import Matchmaker
from hearts_server.core.pace import Pace
from tests.support.matches import DECISIONS, MadeUpLadder, thinker

HOUSE = ["random", "low", "steady"]
QUICK, SLOW = 0.002, 0.2
SLOW_GAME = DECISIONS * SLOW


def quick_ladder(bots=6, capacity=8, house=HOUSE, **options):
    rng = Random(0)
    ladder = MadeUpLadder(Matchmaker(4, house, "steady", rng), rng)
    quick = [thinker(f"quick {number}", QUICK, **options) for number in range(bots)]
    for entrant in quick:
        ladder.join(entrant, capacity)
    ladder.run(5)
    return ladder, quick


def games_with(ladder, *entrants):
    return [(at, match) for at, match in ladder.finished if all(each in match.members for each in entrants)]


@pytest.mark.parametrize(("capacity", "asked"), [(8, 1), (8, 8), (8, 64), (1, 64)])
def test_quick_bots_keep_their_pace_from_the_moment_that_a_slow_one_joins(capacity, asked):
    ladder, quick = quick_ladder(bots=6 if capacity > 1 else 12, capacity=capacity)
    alone = ladder.run(20).total()
    ladder.join(thinker("slow", SLOW), asked)
    for _ in range(3):
        games = ladder.run(20)
        assert sum(games[each] for each in quick) >= 0.8 * alone


@pytest.mark.parametrize("asked", [1, 64])
@pytest.mark.parametrize("slow_bots", [1, 2, 4])
def test_slow_bots_get_nearly_the_games_that_the_house_would_give_them(slow_bots, asked):
    ladder, _ = quick_ladder(capacity=1)
    slow, joined = [thinker(f"slow {number}", SLOW) for number in range(slow_bots)], ladder.now
    for entrant in slow:
        ladder.join(entrant, asked)
    games = ladder.run(25 * SLOW_GAME if asked == 1 else 10 * SLOW_GAME)
    for entrant in slow:
        assert games[entrant] >= 0.8 * asked * (ladder.now - joined) / SLOW_GAME
        assert games_with(ladder, entrant)[0][0] - joined <= 1.5 * SLOW_GAME


@pytest.mark.slow
def test_slow_bots_still_meet_every_quick_one_and_each_other():
    ladder, quick = quick_ladder()
    slow = [thinker(f"slow {number}", SLOW / 4) for number in range(2)]
    for entrant in slow:
        ladder.join(entrant, 8)
    ladder.run(200)
    assert games_with(ladder, *slow) and all(games_with(ladder, first, other) for first in slow for other in quick)


def test_where_all_are_slow_they_play_each_other():
    rng = Random(0)
    ladder = MadeUpLadder(Matchmaker(4, HOUSE, "steady", rng), rng)
    for number in range(8):
        ladder.join(thinker(f"slow {number}", SLOW / 5 * (1 + number / 8)))  # No seat waits for over a minute.
    ladder.run(600)
    assert sum(len(match.members) for match in ladder.started) > 3.5 * len(ladder.started) > 70


def test_resting_bots_lend_all_their_seats():
    ladder, _ = quick_ladder(resting=True)
    ladder.join(slow := thinker("slow", SLOW), 8)
    ladder.run(4 * SLOW_GAME)
    assert sum(len(match.members) >= 3 for _, match in games_with(ladder, slow)) >= 20


def test_with_no_house_bots_a_slow_one_that_every_table_needs_is_seated():
    ladder, _ = quick_ladder(bots=3, house=[])
    ladder.join(slow := thinker("slow", SLOW), 8)
    assert ladder.run(3 * SLOW_GAME)[slow] >= 16


def test_with_no_house_bots_a_slow_one_borrows_a_table():
    ladder, quick = quick_ladder(house=[])
    alone = ladder.run(20).total()
    ladder.join(slow := thinker("slow", SLOW), 64)
    games = ladder.run(60)
    assert games[slow] and sum(games[each] for each in quick) >= 0.8 * 3 * alone


def test_an_upload_that_is_about_to_leave_lends_nothing():
    ladder, _ = quick_ladder(is_leaving=True)
    ladder.join(slow := thinker("slow", SLOW))
    ladder.run(3 * SLOW_GAME)
    assert {len(match.members) for _, match in games_with(ladder, slow)} == {1}


def test_quick_passes_at_many_tables_do_not_show_a_pace():
    pace = Pace()
    pace.note(0.0, 64, 64)
    assert pace.seconds == float("inf")
    for _ in range(64 * 13):
        pace.note(SLOW, 1, 64)
    assert pace.seconds == pytest.approx(SLOW * 13 / 14)


def test_a_bot_that_turns_slow_is_seen_at_its_next_trick():
    pace = Pace(QUICK)
    for _ in range(100):
        pace.note(8 * QUICK, 8, 8)
    pace.note(8 * SLOW, 8, 8)
    assert pace.seconds > 4 * QUICK
