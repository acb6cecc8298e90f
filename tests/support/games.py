"""This module makes positions and games for tests of the rules."""

import itertools
from pathlib import Path
from random import Random

import pytest

from hearts_arena import Card, Round, Rules
from hearts_arena.rules.variants import SWITCHES

VARIANTS = [
    Rules(players, **{switch.name: value for switch, value in zip(SWITCHES, values, strict=True)})
    for players in (3, 4, 5, 6)
    for values in itertools.product((False, True), repeat=len(SWITCHES))
]
# A costly test runs on every fifth variant by default, which covers each table size and both values of each switch.
SOME_VARIANTS_QUICKLY = [
    pytest.param(rules, marks=[pytest.mark.slow] if index % 5 else []) for index, rules in enumerate(VARIANTS)
]


def shared_data(name):
    path = Path(__file__).resolve().parents[3] / "shared" / "data" / name
    if not path.exists():
        pytest.skip(f"the outside data ../shared/data/{name} is not here")
    return path


def cards(text):
    return tuple(sorted(map(Card, text.split())))


def deck_of(rules):
    removed = {3: "2D", 4: "", 5: "2C 2D", 6: "2C 3C 2D 3D"}[rules.players].split()
    return [card for card in map(Card.from_id, range(52)) if card not in removed]


def deal(rng, rules):
    """Half of these deals are lopsided, with long suits and many voids, which is where the rare rules apply."""
    deck, size = deck_of(rules), len(deck_of(rules)) // rules.players
    rng.shuffle(deck)
    if rng.random() < 0.5:
        order, blur = dict(zip("CDHS", rng.sample(range(4), 4), strict=True)), rng.choice([0.5, 1.05, 1.3, 2])
        queen_with_hearts = rng.random() < 0.5
        deck.sort(key=lambda c: order["H" if c == "QS" and queen_with_hearts else c.suit] + blur * rng.random())
    hands = [deck[seat * size : (seat + 1) * size] for seat in range(rules.players)]
    rng.shuffle(hands)
    return hands


def random_moves(round_, rng):
    """This generator plays a round out at random, and yields before each move and at the end."""
    players = round_.rules.players
    if round_.phase == "pass":
        for seat in rng.sample(range(players), players):
            yield
            round_.pass_cards(seat, rng.sample(round_.view(seat).hand, 3))
    while not round_.over:
        yield
        round_.play(rng.choice(round_.legal()))
    yield


def random_round(rng, rules):
    return Round(deal(rng, rules), rules, rng.randrange(12))


def finish(round_, rng):
    for _ in random_moves(round_, rng):
        pass
    return round_


def played_by(round_, bots):
    for seat, bot in enumerate(bots if round_.phase == "pass" else []):
        round_.pass_cards(seat, bot.pass_cards(round_.view(seat)))
    while not round_.over:
        round_.play(bots[round_.turn].play(round_.view(round_.turn)))
    return round_.points


def position(hands, plays="", number=3):
    round_ = Round([hand.split() for hand in hands], number=number)
    for card in plays.split():
        round_.play(card)
    return round_


def holding(hand):
    """This function returns seat 0's view of a pass, with this hand."""
    rest = [card for card in map(Card.from_id, range(52)) if card not in hand.split()]
    return Round([hand.split(), rest[0::3], rest[1::3], rest[2::3]]).view(0)


def before_a_moon():
    """This function returns a round in which seat 0 shoots the moon unless seat 1, which is due, plays its ace."""
    hands = [
        "AC KC QC JC AD KD QD AS KS QS KH QH JH",
        "2C 3C 4C 2D 3D 4D 2S 3S 4S 5S 5D 2H AH",
        "5C 6C 7C 6D 7D 8D 6S 7S 8S 3H 4H 5H 6H",
        "8C 9C TC 9D TD JD 9S TS JS 7H 8H 9H TH",
    ]
    tricks = "2C 5C 8C AC  KC 3C 6C 9C  QC 4C 7C TC  JC 2S 3H 7H  AD 2D 6D 9D  KD 3D 7D TD  QD 4D 8D JD"
    return position(hands, tricks + "  QS 3S 6S 9S  AS 4S 7S TS  KS 5S 8S JS  KH")


def with_effort(bot_class, samples, seed=0):
    """This function returns a seeded bot that searches, and leaves the effort of its class as it was."""
    own_class = type(bot_class.__name__, (bot_class,), {})
    own_class.setup({"samples": str(samples)})
    bot = own_class()
    bot.rng = Random(seed)
    return bot


def due_view(rng, rules):
    """This function returns a round at a random moment, and the view of a seat that has a move to make there."""
    round_ = random_round(rng, rules)
    moves = random_moves(round_, rng)
    for _ in range(1 + rng.choice([0, rules.players, rng.randrange(len(deck_of(rules)))])):
        next(moves)
    seats = [seat for seat in range(rules.players) if round_.view(seat).legal]
    return round_, round_.view(rng.choice(seats))


def mask(cards):
    return sum(1 << Card(card).id for card in cards)


def masks_in(round_):
    return [mask(round_.view(seat).hand) for seat in range(round_.rules.players)]
