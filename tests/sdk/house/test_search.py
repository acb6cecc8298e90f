import itertools
import os
import subprocess
import sys
from functools import partial
from random import Random

import pytest

from hearts_arena import Round, Rules
from hearts_arena.house import Search, Steady
from hearts_arena.house.search import DEFAULT_SAMPLES, estimate, estimate_passes
from tests.support.commands import ROOT
from tests.support.games import before_a_moon, holding, played_by, position, with_effort


def variants(players):
    return [Rules(players, *switches) for switches in itertools.product([False, True], repeat=4)]


searcher = partial(with_effort, Search)


@pytest.mark.parametrize("players", [4, *(pytest.param(size, marks=pytest.mark.slow) for size in (3, 5, 6))])
def test_it_plays_every_variant_legally(players):
    for seed, rules in enumerate(variants(players)):
        assert played_by(Round.deal(Random(seed), rules, number=seed), [searcher(1, seed)] * players)


@pytest.mark.slow
def test_it_takes_fewer_points_than_steady():
    own = others = 0
    for deal, seat in itertools.product(range(14), range(4)):
        bots = [searcher(16, deal) if other == seat else Steady() for other in range(4)]
        points = played_by(Round.deal(Random(deal), number=deal), bots)
        own += points[seat]
        others += (sum(points) - points[seat]) / 3
    assert own < 0.85 * others


def test_it_passes_an_unguarded_queen():
    assert "QS" in Search().pass_cards(holding("QS 3S 2C 4C 7C 9C 3D 5D 8D TD 2H 5H 9H"))


def test_it_passes_its_losers_and_shoots_with_a_hand_of_winners():
    view = holding("AS KS QS JS AH KH QH JH AC KC 3D 4D 2H")
    round_ = view.sample(Random(0))
    assert "2H" in Search().pass_cards(view)
    assert played_by(round_, [Search(), Steady(), Steady(), Steady()]) == (0, 26, 26, 26)


def test_it_takes_points_to_stop_a_moon():
    view = before_a_moon().view(1)
    assert view.legal == ("2H", "AH")
    assert Search().play(view) == "AH"
    costs = estimate(view, Random(0), 50)
    assert costs["AH"] < costs["2H"]


def test_an_estimate_is_exact_when_the_outcome_is_certain():
    suits = [" ".join(rank + suit for rank in "23456789TJQKA") for suit in "CDHS"]
    round_ = position(suits)
    assert estimate(round_.view(0), Random(0), 3) == {"2C": -13}
    for card in ("2C", "2D", "2H", "2S", "AC"):
        round_.play(card)
    while len(round_.view(1).hand) > 1 or round_.turn != 1:
        round_.play(round_.legal()[0])
    assert estimate(round_.view(1), Random(0), 3) == {"AD": 13}


def test_an_estimate_counts_the_points_already_taken():
    for seed in range(10):
        round_ = Round.deal(Random(seed), Rules(passing=False, jack_of_diamonds=True))
        for _ in range(51):
            round_.play(Steady().play(round_.view(round_.turn)))
        view = round_.view(round_.turn)
        round_.play(view.legal[0])
        if sum(round_.points) == 16:
            assert estimate(view, Random(0), 2) == {view.legal[0]: round_.points[view.seat]}


def test_estimates_cover_every_legal_card_on_the_same_deals():
    hands = [
        "2C 3C 4C 5C 2D 3D 4D 2H 3H 4H 2S 3S AS",
        "6C 7C KC 5D 6D 7D 5H 6H 7H 4S 5S 6S QS",
        "8C 9C TC 8D 9D TD 8H 9H TH JH 7S 8S 9S",
        "JC QC AC JD QD KD AD QH KH AH TS JS KS",
    ]
    view = position(hands, "2C 6C 8C AC  KS AS").view(1)
    costs = estimate(view, Random(0), 40)
    assert tuple(costs) == view.legal
    assert costs["4S"] == costs["5S"] == costs["6S"]
    assert min(costs, key=costs.get) == "QS"


def test_passes_are_estimated_on_the_same_deals():
    view = holding("QS KS 2C 3C 4C 7C 2D 3D 5D 8D 2H 3H AH")
    good, bad, again = estimate_passes(view, [["QS", "KS", "AH"], ["2C", "2D", "2H"], "AH KS QS"], Random(0), 60)
    assert good == again
    assert good + 3 < bad


def test_estimates_refuse_what_makes_no_sense():
    passing = holding("QS KS 2C 3C 4C 7C 2D 3D 5D 8D 2H 3H AH")
    round_ = Round.deal(Random(0), number=3)
    playing, waiting = round_.view(round_.turn), round_.view((round_.turn + 1) % 4)
    for view in (passing, waiting):
        with pytest.raises(ValueError, match="no card is due"):
            estimate(view, Random(0), 5)
    with pytest.raises(ValueError, match="no pass is due"):
        estimate_passes(playing, [], Random(0), 5)
    with pytest.raises(ValueError, match="at least 1"):
        estimate(playing, Random(0), 0)
    for cards in ("QS KS", "QS KS AS", "QS QS KS", "QS QS KS AH"):
        with pytest.raises(ValueError, match="three different cards"):
            estimate_passes(passing, [cards], Random(0), 5)


def test_setup_changes_only_its_own_class():
    assert searcher(7).samples == 7
    assert Search.samples == DEFAULT_SAMPLES


@pytest.mark.parametrize("text", ["0", "-3", "many", "1.5", "", "1000000"])
def test_a_bad_count_is_refused(text):
    with pytest.raises(ValueError, match="samples must be a whole number from 1"):
        searcher(text)


def test_an_unknown_parameter_is_refused():
    with pytest.raises(ValueError, match="no parameter 'depth'"):
        Search.setup({"depth": "3"})


@pytest.mark.slow
def test_a_seed_repeats_under_any_hash_seed():
    program = f"""
import runpy
from random import Random
from hearts_arena import Round
tests = runpy.run_path({__file__!r})
round_ = Round.deal(Random(1))
tests["played_by"](round_, [tests["searcher"](8, seat) for seat in range(4)])
print(round_.view(0).tricks)
"""
    outputs = {
        subprocess.check_output([sys.executable, "-c", program], cwd=ROOT, env=os.environ | {"PYTHONHASHSEED": seed})
        for seed in ("1", "2")
    }
    assert len(outputs) == 1
