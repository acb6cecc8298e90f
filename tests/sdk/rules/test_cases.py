"""These tests hold the cases of docs/rules.md. A new rule case is a new row."""

from random import Random

import pytest

from hearts_arena import Card, Game, IllegalMove, Round, Rules, Trick
from hearts_arena.rules.cards import SUIT_MASKS, cards_of, mask_of
from hearts_arena.rules.legality import breaks_hearts, broken_rule, legal_mask
from hearts_arena.rules.scoring import game_ends, places_of
from tests.support.games import cards, deck_of, finish

STANDARD, WAITS = Rules(), Rules(queen_waits=True)


@pytest.mark.parametrize(
    ("trick", "taker", "points"),
    [("5D 9D 2D JD", "JD", 0), ("2C 8C KC 4C", "KC", 0), ("9D 4D KD QS", "KD", 13), ("2S QS 4H 9H", "QS", 15)],
)
def test_who_takes_a_trick(trick, taker, points):
    trick = Trick(trick, leader=2)
    assert dict(trick.plays)[trick.winner] == taker
    assert [seat for seat, _ in trick.plays] == [2, 3, 0, 1]
    assert (trick.points, trick.led) == (points, trick[0].suit)


@pytest.mark.parametrize(
    ("rules", "led", "first", "broken", "hand", "legal", "reason"),
    [
        (STANDARD, "C", False, False, "3C TC KH 6D", "3C TC", "follow suit"),
        (STANDARD, "C", False, False, "QS KH 6D", "QS KH 6D", ""),
        (STANDARD, None, False, False, "8H 5S", "5S", "hearts are broken"),
        (STANDARD, None, False, False, "8H QS", "QS", "hearts are broken"),
        (STANDARD, None, False, False, "8H 9H", "8H 9H", ""),
        (STANDARD, None, False, True, "8H 5S", "8H 5S", ""),
        (STANDARD, None, True, False, "2C 3C 5S", "2C", "must be led with 2C"),
        (STANDARD, "C", True, False, "QS 5H 8D", "8D", "first trick"),
        (STANDARD, "C", True, False, "QS 5H", "QS 5H", ""),
        (Rules(jack_of_diamonds=True), "C", True, False, "JD 5H", "JD", "first trick"),
        (Rules(players=5), None, True, False, "3C 4C", "3C", "must be led with 3C"),
        (Rules(players=6), None, True, False, "4C 5C", "4C", "must be led with 4C"),
        (WAITS, None, False, False, "QS 5H 8D", "8D", "hearts are broken"),
        (WAITS, None, False, False, "QS 5H", "5H", "must wait"),
        (WAITS, "S", False, False, "QS 3S", "3S", "must wait"),
        (WAITS, "S", False, False, "QS 3H", "QS", "follow suit"),
        (WAITS, "C", False, False, "QS 3H 4D", "3H 4D", "must wait"),
        (WAITS, "C", False, False, "QS 4D", "QS 4D", ""),
        (WAITS, "C", True, False, "QS 3H", "3H", "must wait"),
        (WAITS, "C", True, False, "QS 4D", "4D", "first trick"),
        (WAITS, "S", False, True, "QS 3S", "QS 3S", ""),
        (WAITS, None, False, True, "QS 5H", "QS 5H", ""),
    ],
)
def test_what_is_legal_and_why_not(rules, led, first, broken, hand, legal, reason):
    held, suit = mask_of(cards(hand)), SUIT_MASKS.get(led, 0)
    assert cards_of(legal_mask(held, suit, first, broken, rules)) == cards(legal)
    for card in set(cards(hand)) - set(cards(legal)):
        assert reason in broken_rule(card, held, suit, first, rules)


@pytest.mark.parametrize(
    ("rules", "card", "led", "breaks"),
    [
        (STANDARD, "2H", "2C", True),
        (STANDARD, "QS", "2C", False),
        (Rules(queen_breaks_hearts=True), "QS", None, True),
        (WAITS, "QS", "2S", False),
        (WAITS, "QS", "2C", True),
        (Rules(queen_waits=True, queen_breaks_hearts=True), "QS", "2S", True),
    ],
)
def test_what_breaks_hearts(rules, card, led, breaks):
    assert breaks_hearts(1 << Card(card).id, SUIT_MASKS[Card(led).suit] if led else 0, rules) is breaks


@pytest.mark.parametrize(
    ("players", "size", "cycle"),
    [(3, 17, [1, -1, 0]), (4, 13, [1, -1, 2, 0]), (5, 10, [1, -1, 2, -2, 0]), (6, 8, [1, -1, 2, -2, 3, 0])],
)
def test_decks_and_pass_cycles(players, size, cycle):
    rules = Rules(players)
    for number, offset in enumerate(cycle * 2):
        round_ = Round.deal(Random(number), rules, number)
        hands = [round_.view(seat).hand for seat in range(players)]
        assert {len(hand) for hand in hands} == {size}
        assert sorted(card for hand in hands for card in hand) == deck_of(rules)
        assert (round_.view(0).pass_offset, round_.phase) == (offset, "pass" if offset else "play")
        for seat in range(players if offset else 0):
            assert round_.turn is None and round_.view((seat + offset) % players).received == ()
            round_.pass_cards(seat, hands[seat][:3])
        assert round_.view(offset % players).received == (hands[0][:3] if offset else ())
        assert Round.deal(Random(0), Rules(players, passing=False), number).phase == "play"


def by_suits(rules=STANDARD):
    return Round([[card for card in deck_of(rules) if card.suit == suit] for suit in "CDHS"], rules)


@pytest.mark.parametrize(
    ("chosen", "reason"),
    [
        (["2C", "2C", "3C"], "names one twice"),
        (["2C", "3C", "4D"], "4D: not in the hand"),
        (["2C", "3C"], "three cards, not 2"),
        (["2C", "3C", "4C", "5C"], "three cards, not 4"),
        (["2C", "3C", "4C", "4C"], "three cards, not 4"),
        (["2C", "3C", "joker"], "not a card"),
        (None, "three cards"),
    ],
)
def test_a_bad_pass_is_refused_and_nothing_changes(chosen, reason):
    round_ = by_suits()
    before = round_.view(0)
    with pytest.raises(IllegalMove, match=reason):
        round_.pass_cards(0, chosen)
    assert round_.view(0) == before


def test_moves_at_the_wrong_time_are_refused():
    round_ = by_suits()
    round_.pass_cards(0, "3C 4C 5C")
    with pytest.raises(IllegalMove, match="already passed"):
        round_.pass_cards(0, "6C 7C 8C")
    with pytest.raises(IllegalMove, match="pass comes first"):
        round_.play("2C")
    with pytest.raises(ValueError, match="no seat -1"):
        round_.view(-1)
    round_ = finish(Round.deal(Random(0)), Random(0))
    with pytest.raises(IllegalMove, match="over"):
        round_.play("2C")
    with pytest.raises(IllegalMove, match="over"):
        round_.pass_cards(0, "2C 3C 4C")


def test_a_bad_deal_is_refused():
    hands = [list(by_suits().view(seat).hand) for seat in range(4)]
    for bad, reason in [(hands[:3], "3 hands"), ([hands[0][1:], *hands[1:]], "12 cards"), (hands[:1] * 4, "twice")]:
        with pytest.raises(ValueError, match=reason):
            Round(bad)


def test_the_moon():
    assert finish(by_suits(Rules(passing=False)), Random(0)).points == (0, 26, 26, 26)
    assert finish(by_suits(Rules(passing=False, jack_of_diamonds=True)), Random(0)).points == (-10, 26, 26, 26)


def test_a_moon_does_not_need_the_jack():
    hands = [
        "3C 4C 5C 6C 7C 8C 9C TC JC QC KC 2C AS",
        "AC 2S 2D 3D 4D 5D 6D 7D 8D 9D TD QD KD",
        "JD AD 2H 3H 4H 5H 6H 7H 8H 9H TH JH QH",
        "KH AH 3S 4S 5S 6S 7S 8S 9S TS JS QS KS",
    ]
    round_ = Round(hands, Rules(passing=False, jack_of_diamonds=True))
    for card in cards("2C") + cards("AC") + cards("JD") + cards("3S") + cards("2S") + cards("AD") + cards("4S"):
        round_.play(card)
    assert finish(round_, Random(0)).points == (0, 16, 26, 26)


@pytest.mark.parametrize(
    ("totals", "rounds", "over", "places"),
    [
        ((100, 40, 40, 80), 10, False, (4, 1, 1, 3)),
        ((100, 39, 60, 60), 10, True, (4, 1, 2, 2)),
        ((99, 39, 60, 62), 10, False, (4, 1, 2, 3)),
        ((650, 650, 650, 650), 100, True, (1, 1, 1, 1)),
    ],
)
def test_the_end_of_a_game_and_ties(totals, rounds, over, places):
    assert game_ends(totals, rounds, STANDARD) is over
    assert places_of(totals) == places


def test_forfeiters_share_last_place():
    assert places_of((5, 100, 10, 50), forfeited={0, 2}) == (3, 2, 3, 1)


def test_a_game_ends_after_100_rounds():
    game, rng = Game(Rules(target=10_000), 1), Random(1)
    while not game.over:
        finish(game.round, rng)
    assert game.round.number == 99
