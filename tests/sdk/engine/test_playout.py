"""These tests play the engine against `Round`, in every variant."""

from random import Random

import pytest

from hearts_arena import Card, fast
from hearts_arena.engine.arrays import integers
from hearts_arena.engine.playout import play_out
from hearts_arena.engine.position import NOBODY, position_of
from hearts_arena.engine.rollouts import Rollouts, by_rules
from hearts_arena.engine.tactics import likely_pass
from hearts_arena.rules.cards import cards_of
from tests.support.games import VARIANTS, due_view, finish, mask, masks_in, position


class Watched(list):
    """These are hands that note each card which leaves them."""

    def __init__(self, hands):
        super().__init__(hands)
        self.played = []

    def __setitem__(self, seat, hand):
        self.played += cards_of(self[seat] ^ hand)
        super().__setitem__(seat, hand)


@pytest.mark.parametrize("players", [3, 4, 5, 6])
def test_the_rules_of_thumb_play_legally_and_score_as_a_round_does(players):
    rng, moons = Random(players), 0
    for rules in [each for each in VARIANTS if each.players == players] * 60:
        round_, view = due_view(rng, rules)
        if view.passing:
            continue
        dealt, first, shooter = masks_in(round_), mask([rng.choice(view.legal)]), rng.randrange(NOBODY, players)
        hands, scores = Watched(dealt), list(view.points)
        play_out(None, None, position_of(view), hands, scores, first, shooter, 1)
        assert mask(hands.played[:1]) in (0, first)
        for card in hands.played:
            round_.play(card)
        # A playout stops once no card that scores is left, so the rest cannot matter.
        assert tuple(scores) == finish(round_, rng).points
        by_kernel = Rollouts(view, by_rules).scores(integers(dealt, 1, players), [first], shooters=[shooter])
        assert by_kernel.tolist() == [[scores]]
        moons += sum(scores) > 26
    assert moons > 10


def test_the_queen_stays_off_a_first_trick_that_broke_hearts():
    round_ = position([" ".join(rank + suit for rank in "23456789TJQKA") for suit in "CHSD"], "2C 2H")
    hands = Watched(masks_in(round_))
    play_out(None, None, position_of(round_.view(2)), hands, [0] * 4, 0, NOBODY, 1)
    assert hands.played[0] != "QS"


def scrambled(legal, facts):
    """This function picks a card by all the facts at once, so that a wrong one changes the round."""
    number = 0
    for fact in facts:
        number = (number * 31 + fact % 1009) % 1013
    for _ in range(number % legal.bit_count()):
        legal &= legal - 1
    return fast.lowest(legal)


@fast.policy
def by_every_fact(turn):
    voids = [(turn.voids & suit).bit_count() for suit in (fast.CLUBS, fast.DIAMONDS, fast.HEARTS, fast.SPADES)]
    table = turn.trick, turn.led, turn.best, turn.winner if turn.trick else 0, turn.waiting
    others = turn.taker, turn.jack, voids[0], voids[1], voids[2], voids[3]
    return scrambled(turn.legal, (turn.seat, turn.hand, turn.unseen) + table + others)


def by_every_fact_of(view):
    trick, players = view.trick, view.rules.players
    waiting = players - 1 - len(trick)
    led = [card for card in map(Card.from_id, range(52)) if card.suit is trick.led]
    table = mask(trick), mask(led), mask(sorted(set(trick) & set(led))[-1:]), trick.winner or 0, waiting
    takers = {done.winner for done in view.tricks if any(card.points for card in done)}
    taker = -2 if len(takers) > 1 else takers.pop() if takers else -1
    ahead = [view.voids[(view.seat + step) % players] for step in range(1, waiting + 1)]
    others = (
        taker,
        mask(["JD"] * view.rules.jack_of_diamonds),
        *(sum(suit in each for each in ahead) for suit in "CDHS"),
    )
    return cards_of(scrambled(mask(view.legal), (view.seat, mask(view.hand), mask(view.unseen), *table, *others)))[0]


@pytest.mark.parametrize("rules", VARIANTS, ids=repr)
def test_a_policy_sees_and_scores_what_it_would_in_a_round(rules):
    rng = Random(repr(rules))
    for _ in range(6):
        _, view = due_view(rng, rules)
        deals = fast.deals(view, rng, 2)
        scores = fast.rollouts(view, rng, policy=by_every_fact, deals=deals)
        assert scores.shape == (len(view.legal), 2, rules.players)
        place, sample = rng.randrange(len(view.legal)), rng.randrange(2)
        round_, card = view.with_hands(deals[sample]), view.legal[place]
        for seat, hand in enumerate(masks_in(round_) if view.passing else ()):
            chosen = mask([card] * (seat == view.seat))
            round_.pass_cards(seat, cards_of(likely_pass(hand, chosen, rules.jack_of_diamonds)))
        if not view.passing:
            round_.play(card)
        while not round_.over:
            round_.play(by_every_fact_of(round_.view(round_.turn)))
        assert tuple(scores[place, sample]) == round_.points
