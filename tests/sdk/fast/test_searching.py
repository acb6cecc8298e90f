"""These tests cover `fast.deals`, `fast.rollouts` and `view.with_hands` as an author uses them."""

import runpy
from collections import Counter
from math import sqrt
from random import Random

import numpy
import pytest

from hearts_arena import Round, Rules, fast
from hearts_arena.house import Steady
from tests.support.commands import EXAMPLES
from tests.support.games import (
    SOME_VARIANTS_QUICKLY,
    due_view,
    finish,
    mask,
    masks_in,
    played_by,
    position,
    random_moves,
    random_round,
)

HANDS = [
    "2C 3C 4C 5C 2D 3D 4D 2H 3H 4H 2S 3S AS",
    "5D 6D 7D 5H 6H 7H 4S 5S 6S QS JD QD KD",
    "8C 9C TC 8D 9D TD 8H 9H TH JH 7S 8S 9S",
    "6C 7C JC QC KC AC AD QH KH AH TS JS KS",
]


@pytest.mark.parametrize("rules", SOME_VARIANTS_QUICKLY, ids=repr)
def test_any_view_has_deals_that_fit_and_takes_back_its_true_hands(rules):
    rng = Random(repr(rules))
    round_ = random_round(rng, rules)
    for _ in random_moves(round_, rng):
        view = round_.view(rng.randrange(rules.players))
        assert view.passing == (round_.phase == "pass" and bool(view.legal))
        for hands in fast.deals(view, rng, 3):
            sample = view.with_hands(hands)
            assert sample.view(view.seat) == view and masks_in(sample) == hands.tolist()
        if round_.phase != "pass":
            twin = view.with_hands([round_.view(seat).hand for seat in range(rules.players)])
            assert (twin.turn, twin.legal(), twin.points) == (round_.turn, round_.legal(), round_.points)


@pytest.mark.parametrize("seed", range(6))
def test_deals_are_as_likely_as_with_sample(seed):
    rng = Random(seed)
    round_ = random_round(rng, Rules(4 + seed % 2, queen_waits=seed > 3))
    for _ in random_moves(round_, rng):
        if len(round_.view(0).unseen) == 8:
            break
    view = round_.view(0)
    drawn = Counter(map(tuple, fast.deals(view, rng, 200_000).tolist()))
    assert {tuple(masks_in(view.sample(rng))) for _ in range(1000)} <= drawn.keys()
    expected = 200_000 / len(drawn)
    chi_squared = sum((count - expected) ** 2 / expected for count in drawn.values())
    assert chi_squared <= len(drawn) + 4 * sqrt(2 * len(drawn))


def test_random_rollouts_score_as_random_rounds_do():
    rng, view = Random(0), Round(HANDS).view(0)
    ours = fast.rollouts(view, rng, 3000, "random", passes=["2C 3C 4C"])[0]
    theirs = []
    for _ in range(3000):
        round_ = view.sample(rng)
        for seat in range(4):
            round_.pass_cards(seat, rng.sample(round_.view(seat).hand, 3) if seat else "2C 3C 4C")
        theirs.append(finish(round_, rng).points)
    assert numpy.abs(ours.mean(axis=0) - numpy.mean(theirs, axis=0)).max() < 0.6


def test_each_card_meets_the_same_deals():
    view = position(HANDS, "2C 5D 8C AC  KS AS").view(1)
    scores = dict(zip(view.legal, fast.rollouts(view, Random(0), 300), strict=True))
    assert (scores["4S"] == scores["5S"]).all() and (scores["4S"] != scores["QS"]).any()
    assert min(scores, key=lambda card: scores[card][:, 1].mean()) == "QS"


def test_an_authors_deals_may_be_any_array_of_whole_numbers_and_are_left_alone():
    _, view = due_view(Random(1), Rules())
    deals = fast.deals(view, Random(0), 20_000 if fast.compiled else 20)
    before, scores = deals.copy(), fast.rollouts(view, Random(0), deals=deals)
    assert (scores == fast.rollouts(view, Random(0), len(deals))).all() and (deals == before).all()
    before.flags.writeable = False
    for given in (deals[-3:].tolist(), deals[-3:].astype("uint64"), numpy.asfortranarray(deals[-3:]), before[-3:]):
        assert (fast.rollouts(view, Random(5), 3, deals=given) == scores[:, -3:]).all()


@pytest.mark.parametrize(
    ("swaps", "cause"),
    [
        ({0: "3C", 2: "9C"}, "seat 0 must hold 3C"),
        ({1: "6D", 2: "9C"}, "seat 1 cannot hold 9C"),
        ({2: "9C", 3: ""}, "seat 2 must have 12 cards, and has 11"),
        ({2: "9C", 1: "AC"}, "seat 1 cannot hold 9C AC"),
    ],
)
def test_a_deal_that_does_not_fit_is_refused_with_the_cause(swaps, cause):
    round_ = position(HANDS, "2C 5D 8C AC  KS")
    view, hands = round_.view(0), masks_in(round_)
    for seat in swaps:
        hands[seat] ^= mask(" ".join(swaps.values()).split())
    with pytest.raises(ValueError, match=cause):
        view.with_hands(hands)
    with pytest.raises(ValueError, match=rf"deals\[1\]: .*{cause}"):
        fast.rollouts(view, Random(0), deals=[masks_in(round_), hands])


def test_hands_that_are_no_deal_are_refused():
    view, masks = Round(HANDS).view(0), masks_in(Round(HANDS))
    for hands, cause in [
        (HANDS[:3], "4 players, but there are 3 hands"),
        ([*HANDS[:3], HANDS[2]], "two seats hold 7S"),
        ([*HANDS[:3], HANDS[3] + " AC"], "names a card twice"),
        ([*masks[:3], -1], "only bits 0 to 51"),
        ([*masks[:3], masks[3] | 1 << 60], "only bits 0 to 51"),
    ]:
        with pytest.raises(ValueError, match=cause):
            view.with_hands(hands)


def test_arguments_that_make_no_sense_are_refused():
    round_, rng = position(HANDS), Random(0)
    view, passing = round_.view(0), Round(HANDS).view(0)
    for call, cause in [
        (lambda: fast.rollouts(round_.view(1), rng, 5), "no move is due"),
        (lambda: fast.rollouts(view, rng, 0), "from 1 to 10,000,000"),
        (lambda: fast.deals(view, rng, 10**12), "from 1 to 10,000,000"),
        (lambda: fast.rollouts(view, rng), "needs a number of `samples`, or `deals`"),
        (lambda: fast.rollouts(view, rng, 5, "best"), "or a function, not 'best'"),
        (lambda: fast.rollouts(view, rng, 5, deals=[masks_in(round_)]), "there are 1 deals, but `samples` is 5"),
        (lambda: fast.rollouts(view, rng, deals=masks_in(round_)), r"has the shape \(4,\)"),
        (lambda: fast.rollouts(view, rng, deals=[[1.0] * 4]), "the type float64"),
        (lambda: fast.rollouts(view, rng, 5, passes=["2C 3C 4C"]), "no pass is due"),
        (lambda: fast.rollouts(passing, rng, 5, passes=["2C 3C AC"]), "three different cards of the hand"),
        (lambda: fast.rollouts(passing, rng, 5, passes=[]), "no pass to try"),
    ]:
        with pytest.raises((ValueError, TypeError), match=cause):
            call()


@pytest.mark.slow
def test_the_short_example_clearly_beats_steady():
    path = EXAMPLES / "search_bot.py"
    bot, gaps = runpy.run_path(str(path))["SearchBot"](), []
    for deal in range(400):
        points = played_by(Round.deal(Random(deal), number=deal), [bot, Steady(), bot, Steady()])
        gaps.append((sum(points[1::2]) - sum(points[::2])) / 2)
    assert numpy.mean(gaps) > 3 * numpy.std(gaps) / sqrt(len(gaps)) and len(path.read_text().splitlines()) < 40
