import itertools
from collections import Counter
from random import Random

import numpy
import pytest

from hearts_arena import IllegalMove, Round, Rules
from tests.support.games import SOME_VARIANTS_QUICKLY, finish, random_moves, random_round


def replayed(hands, view):
    """This function replays a view's plays from the deal that would leave these hands, and raises if it cannot."""
    plays = [play for trick in (*view.tricks, view.trick) for play in trick.plays]
    rules = Rules(view.rules.players, False, False, view.rules.queen_waits, view.rules.queen_breaks_hearts)
    round_ = Round([[*hand, *(card for by, card in plays if by == seat)] for seat, hand in enumerate(hands)], rules)
    for seat, card in plays:
        assert round_.turn == seat
        round_.play(card)
    return round_


@pytest.mark.parametrize("rules", SOME_VARIANTS_QUICKLY, ids=repr)
def test_a_sample_is_always_a_possible_deal(rules):
    rng = Random(repr(rules))
    for _ in range(4):
        round_ = random_round(rng, rules)
        for _ in random_moves(round_, rng):
            view = round_.view(rng.randrange(rules.players))
            sample = view.sample(rng)
            assert sample.view(view.seat) == view and sample.phase == round_.phase
            if sample.phase != "pass":
                hands = [sample.view(seat).hand for seat in range(rules.players)]
                assert replayed(hands, view).legal() == sample.legal()
                receiver = hands[(view.seat + view.pass_offset) % rules.players]
                assert all(card in receiver for card in view.passed if card in view.unseen)
        assert sample.points == round_.points


def test_a_sample_from_the_pass_plays_out():
    rng = Random(0)
    view = Round.deal(rng).view(2)
    samples = [view.sample(rng) for _ in range(5)]
    assert len({sample.view(0).hand for sample in samples}) == 5
    assert all(sum(finish(sample, rng).points) in (26, 78) for sample in samples)


def possible_deals(view):
    others = [seat for seat in range(4) if seat != view.seat]
    for order in set(itertools.permutations(others * 2)):
        hands = [tuple(c for c, to in zip(view.unseen, order, strict=True) if to == seat) for seat in range(4)]
        hands[view.seat] = view.hand
        try:
            replayed(hands, view)
        except (IllegalMove, AssertionError):
            continue
        yield tuple(hands)


@pytest.mark.parametrize("queen_waits", [False, True])
def test_every_possible_deal_is_equally_likely(queen_waits):
    rng, constrained = Random(5), 0
    for _ in range(12):
        round_ = random_round(rng, Rules(passing=False, queen_waits=queen_waits))
        for _ in range(44):
            round_.play(rng.choice(round_.legal()))
        view = round_.view(round_.turn)
        possible = set(possible_deals(view))
        samples = (view.sample(rng) for _ in range(60 * len(possible)))
        drawn = Counter(tuple(sample.view(seat).hand for seat in range(4)) for sample in samples)
        assert set(drawn) == possible
        assert sum((count - 60) ** 2 / 60 for count in drawn.values()) < len(possible) + 5 * (2 * len(possible)) ** 0.5
        constrained += 1 < len(possible) < 90
    assert constrained >= 3


@pytest.mark.parametrize("make", [numpy.random.default_rng, numpy.random.RandomState])
def test_numpys_generators_serve_as_well(make):
    view = Round.deal(make(0)).view(0)
    first, again = ([view.sample(rng).view(1).hand for _ in range(5)] for rng in (make(1), make(1)))
    assert first == again and len(set(first)) == 5 and view.sample(make(2)).view(0) == view
