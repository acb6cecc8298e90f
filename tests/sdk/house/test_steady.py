from dataclasses import astuple
from hashlib import sha256
from random import Random

import pytest

from hearts_arena import Game, Round, Rules, house
from tests.support.games import SOME_VARIANTS_QUICKLY, VARIANTS, holding, random_round


def play_out(round_, bots):
    moves = []
    if round_.phase == "pass":
        for seat, bot in enumerate(bots):
            round_.pass_cards(seat, passed := bot.pass_cards(round_.view(seat)))
            moves += sorted(passed)
    while not round_.over:
        moves.append(bots[round_.turn].play(round_.view(round_.turn)))
        round_.play(moves[-1])
    return moves


@pytest.mark.parametrize("rules", SOME_VARIANTS_QUICKLY, ids=repr)
def test_house_bots_play_every_variant(rules):
    rng = Random(repr(rules))
    for _ in range(25):
        round_ = random_round(rng, rules)
        play_out(
            round_,
            [rng.choice([house.Steady, house.Steady, house.Low, house.Random])() for _ in range(6)][: rules.players],
        )
        assert round_.over


def test_steadys_play_never_changes():
    """Every ladder's scale is pinned to this bot. If this fails, undo the change and make a new house bot of it."""
    moves = []
    for rules in VARIANTS:
        if rules != Rules(*astuple(rules)[:6]):  # The digest is of the variants of the first release.
            continue
        game = Game(rules, 1)
        for _ in range(4):
            if not game.over:
                moves += play_out(game.round, [house.Steady()] * rules.players)
    assert sha256("".join(moves).encode()).hexdigest()[:16] == "8cd49cde8028d25d"


def test_steady_takes_far_fewer_points_than_random():
    rng, points = Random(0), [0, 0]
    for number in range(200):
        round_ = Round.deal(rng, number=number)
        play_out(round_, [house.Steady(), house.Random(), house.Steady(), house.Random()])
        points = [points[0] + round_.points[0], points[1] + round_.points[1]]
    assert points[0] < points[1] / 2


def test_what_steady_passes():
    assert sorted(house.Steady().pass_cards(holding("QS KS AS 2S 3C 4C 5C 6C 7D 8D 9D TD AH"))) == ["QS", "KS", "AS"]
    assert sorted(house.Steady().pass_cards(holding("2S 3S 4S 5S 3C 4C 5C 6C 7D 8D 2H 3H AH"))) == ["7D", "8D", "AH"]


def test_low_plays_its_lowest():
    view = holding("QS KS AS 2S 3C 4C 5C 6C 7D 8D 9D TD AH")
    assert (house.Low().pass_cards(view), house.Low().play(view)) == (["2S", "3C", "4C"], "2S")
