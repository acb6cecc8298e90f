"""These tests cover `house:expert`."""

import subprocess
import sys
from functools import partial
from random import Random

import numpy
import pytest

from hearts_arena import Round, Rules, fast
from hearts_arena.house import Expert, Steady
from hearts_arena.house.expert.outlook import game_costs
from hearts_arena.house.expert.trials import Trials
from hearts_arena.house.expert.weights import FILE
from hearts_arena.rules.masks import view_of
from tests.support.commands import ROOT, hearts_json, python_says
from tests.support.games import (
    SOME_VARIANTS_QUICKLY,
    VARIANTS,
    before_a_moon,
    due_view,
    holding,
    masks_in,
    played_by,
    random_round,
    with_effort,
)

expert = partial(with_effort, Expert)


@pytest.mark.parametrize("rules", SOME_VARIANTS_QUICKLY, ids=repr)
def test_it_plays_every_variant_and_repeats_for_a_seed(rules):
    rounds = [random_round(Random(repr(rules)), rules) for _ in range(2)]
    for round_ in rounds:
        played_by(round_, [expert(4)] * rules.players)
    assert rounds[0].view(0).tricks == rounds[1].view(0).tricks


@pytest.mark.slow
@pytest.mark.parametrize("rules", [Rules(), Rules(3), Rules(5), Rules(6), Rules(jack_of_diamonds=True)], ids=repr)
def test_its_network_alone_clearly_beats_steady(rules):
    gaps = []
    for deal in range(600):
        round_ = Round.deal(Random(deal), rules, deal)
        points = played_by(round_, [Hurried(), *[Steady()] * (rules.players - 1)])
        gaps.append(numpy.mean(points[1:]) - points[0])
    assert numpy.mean(gaps) > 3 * numpy.std(gaps) / len(gaps) ** 0.5


class Hurried(Expert):
    samples = 0


def test_it_passes_an_unguarded_queen_and_shoots_with_a_hand_of_winners():
    assert "QS" in expert(100).pass_cards(holding("QS 3S 2C 4C 7C 9C 3D 5D 8D TD 2H 5H 9H"))
    round_ = holding("AS KS QS JS AH KH QH JH AC KC 3D 4D 2H").sample(Random(0))
    assert played_by(round_, [expert(100), Steady(), Steady(), Steady()]) == (0, 26, 26, 26)


def test_it_stops_a_moon_unless_that_moon_wins_it_the_game():
    view = before_a_moon().view(1)
    costs = expert(200).estimates(view)
    assert expert(200).play(view) == "AH" and costs["AH"] < costs["2H"]
    # With these totals, a moon ends the game and leaves seat 1 ahead. Taking the rest would leave the game open.
    late = Round.deal(Random(0), number=3, totals=(70, 40, 44, 80)).view(1)
    moon, stopped = game_costs(numpy.array([[0, 26, 26, 26], [15, 11, 0, 0]]), late)
    assert moon < stopped


def test_estimates_cover_each_legal_card_and_are_exact_at_the_last():
    for seed, rules in enumerate(VARIANTS[::3]):
        round_, view = due_view(Random(seed), rules)
        assert tuple(expert(3).estimates(view)) == view.legal
    round_ = Round.deal(Random(0), number=3)
    for _ in range(51):
        round_.play(Steady().play(round_.view(round_.turn)))
    view = round_.view(round_.turn)
    round_.play(view.legal[0])
    assert expert(5).estimates(view) == {view.legal[0]: pytest.approx(round_.points[view.seat])}
    with pytest.raises(ValueError, match="no move is due"):
        Expert().estimates(round_.view(0))


def test_it_finds_the_true_deal_likelier_than_others_that_fit():
    ranks = []
    for seed in range(120):
        round_, rng = Round.deal(Random(seed), number=seed), Random(seed)
        for seat in range(4 if round_.phase == "pass" else 0):
            round_.pass_cards(seat, Steady().pass_cards(round_.view(seat)))
        for _ in range(24):
            round_.play(Steady().play(round_.view(round_.turn)))
        view = round_.view(round_.turn)
        deals = numpy.vstack([masks_in(round_), fast.deals(view, rng, 40)])
        weights = Trials(view, rng).evidence.weigh(deals)
        assert weights.min() > 0
        ranks.append((weights[1:] < weights[0]).mean())
    assert numpy.mean(ranks) > 0.6  # Chance would give 0.5, with a standard error under 0.03.


def test_with_no_time_it_plays_no_deal_out():
    round_, bot = Round.deal(Random(0)), Expert()
    round_.pass_cards(0, bot.pass_cards(view_of(round_, 0, 0.0)))
    assert bot.rng.getstate() == Random(0).getstate()


@pytest.mark.slow
@pytest.mark.parametrize("switched_off", ["0", "1"])
def test_a_short_clock_cuts_its_thinking_and_never_runs_out(monkeypatch, switched_off):
    monkeypatch.setenv("NUMBA_DISABLE_JIT", switched_off)
    result = hearts_json("play", "house:expert?samples=100000", "--allowance", 0.2, "--bank", 0.5, "--target", 20)
    assert result["games"][0]["faults"] == [0] * 4


def test_its_only_parameter_is_its_effort():
    assert expert(7).samples == 7 != Expert.samples
    with pytest.raises(ValueError, match="house:expert has no parameter 'depth'"):
        Expert.setup({"depth": "3"})


@pytest.mark.slow
@pytest.mark.skipif(not fast.compiled, reason="the fast extra is not installed")
def test_the_training_script_soon_makes_weights_that_beat_random_play():
    command = [sys.executable, ROOT / "scripts/train_expert.py", "--rounds", "4096", "--out", "new.npz"]
    subprocess.run(command, check=True, capture_output=True)
    with numpy.load("new.npz") as new, numpy.load(FILE) as bundled:
        assert {name: new[name].shape for name in new} == {name: bundled[name].shape for name in bundled}
    code = """
    from random import Random
    from hearts_arena import Round, house
    from hearts_arena.house.expert import weights
    from tests.support.games import played_by
    weights.FILE, house.Expert.samples = "new.npz", 0
    weights.networks.cache_clear()
    bots = [house.Expert(), house.Random(), house.Random(), house.Random()]
    print(sum(played_by(Round.deal(Random(deal), number=deal), bots)[0] for deal in range(300)) / 300)
    """
    assert float(python_says(code)) < 4.5
