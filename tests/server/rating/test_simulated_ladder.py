"""These tests check what the ratings promise, through the real matchmaker.

tests/benchmarks/ratings.py runs the same at length.
"""

from statistics import fmean, stdev

import pytest

from tests.support.simulation import MIXED_FIELD, SimulatedLadder

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("simulated_ladders")]


@pytest.fixture(scope="module")
def ladders():
    return [SimulatedLadder(seed, games=500) for seed in range(6)]


def test_intervals_and_rank_ranges_cover_the_truth():
    short = [SimulatedLadder(seed, games=100) for seed in range(200)]
    assert 0.93 <= fmean(hit for ladder in short for hit in ladder.covered()) <= 0.98
    assert fmean(hit for ladder in short for hit in ladder.ranks_covered()) >= 0.95


def test_the_fit_misorders_a_third_as_many_pairs_as_running_elo_at_most(ladders):
    fitted, running = map(fmean, zip(*(ladder.wrong_pairs() for ladder in ladders), strict=True))
    assert running > 0.05 and fitted <= running / 3


def test_the_fit_agrees_with_choix(ladders):
    assert max(ladder.gap_to_choix() for ladder in ladders) < 1


def test_in_a_mixed_field_intervals_cover_slow_bots_too_and_speed_gains_nothing():
    mixed = [SimulatedLadder(seed, games=40, thinking=MIXED_FIELD) for seed in range(150)]
    assert 0.93 <= fmean(hit for ladder in mixed for hit in ladder.covered()) <= 0.98
    assert 0.93 <= fmean(hit for ladder in mixed for hit in ladder.covered(only=ladder.slow)) <= 0.98
    gains = [ladder.gain_from_speed() for ladder in mixed]
    assert abs(fmean(gains)) < 3 * stdev(gains) / len(gains) ** 0.5 < 12
