"""These tests cover the statistics by which two bots are told apart."""

from collections import Counter
from random import Random

import pytest

from hearts_arena.loading.source import find_bot
from hearts_arena.local.comparison import Comparison, Pairing, Side, Verdict
from hearts_arena.local.faults import FaultReporter
from hearts_arena.local.paired_games import Match, games_by_deal, pairing_of
from hearts_arena.table.table import Terms
from tests.support.commands import write_bot

SALTED = {
    "members": "@classmethod\ndef setup(cls, params):\n    cls.salt = params['salt']\n"
    "def __init__(self):\n    self.rng.seed(f'{self.rng.random()}{self.salt}')",
    "play": "return self.rng.choice(view.legal)",
}


def run(played, margin=0.1):
    comparison = Comparison(margin)
    for pairing in played:
        comparison.add(pairing)
        if comparison.verdict is not Verdict.UNDECIDED:
            break
    return comparison


def made_up(difference):
    return Pairing(Side(260 + round(difference), 0.5), Side(260, 0.5), 40)


@pytest.mark.slow
def test_equal_but_randomised_bots_are_told_apart_at_most_once_in_twenty():
    """This test draws again and again from real deals between two such bots, with the two in either order."""
    bot, rng = write_bot("bot.py", **SALTED), Random(0)
    match = Match(find_bot(f"{bot}?salt=a"), find_bot(f"{bot}?salt=b"), [find_bot("house:low")], Terms(), seed=1)
    real = list(map(pairing_of, games_by_deal(match, 60, 1, FaultReporter(print))))
    real += [Pairing(each.old, each.new, each.rounds) for each in real]
    verdicts = Counter(run(rng.choices(real, k=500)).verdict for _ in range(600))
    assert len({each.new.points - each.old.points for each in real}) > 40
    assert 0 < verdicts[Verdict.BETTER] + verdicts[Verdict.WORSE] <= 0.05 * 600


@pytest.mark.parametrize("rarity", [1, 0.1])
def test_the_interval_holds_the_truth_wherever_the_test_stops(rarity):
    rng, truth = Random(1), -0.15
    draw = lambda: rng.gauss(40 * truth / rarity, 40) if rng.random() < rarity else 0  # noqa: E731
    ends = [run(made_up(draw()) for _ in range(3000)) for _ in range(200)]
    assert sum(end.points.low <= truth <= end.points.high for end in ends) >= 0.95 * 200
    assert sum(end.verdict is Verdict.BETTER for end in ends) >= 0.95 * 200


def test_identical_results_need_some_tens_of_deals_to_count_as_no_difference():
    comparison = run(made_up(0) for _ in range(100))
    assert comparison.verdict is Verdict.NO_DIFFERENCE and 30 <= len(comparison.pairings) <= 60


def test_three_wins_in_four_against_one_in_two_is_191_elo():
    comparison = Comparison(0.1)
    for number in range(2000):
        comparison.add(Pairing(Side(0, 0.5 + number % 2 / 2), Side(0, 0.5), 40))
    assert comparison.elo.value == pytest.approx(190.8, abs=0.5) and 5 < comparison.elo.margin < 30
