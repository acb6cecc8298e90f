"""This module describes a decision to the network of `house:expert`, as rows of its weights.

A feature is up to four small counts, and has a row for each combination of them in each kind of decision. A change here
needs new weights, which scripts/train_expert.py makes.
"""

from math import prod

from hearts_arena.engine.playout import Turn
from hearts_arena.engine.position import CLUBS, DIAMONDS, NOBODY, SEVERAL, SPADES, highest, lowest
from hearts_arena.engine.tactics import CATCHERS, GUARDS
from hearts_arena.rules.cards import HEARTS, QUEEN

LEAD, FOLLOW, DISCARD, PASS = range(4)
Feature = tuple[int, int, int, int, int]
_features: list[Feature] = []


def _feature(first: int, second: int, third: int = 1, fourth: int = 1) -> Feature:
    """This function sets rows aside for counts with so many values each. A higher count is taken as the highest."""
    _features.append((sum(prod(each[1:]) for each in _features), first, second, third, fourth))
    return _features[-1]


_MOON = _feature(6, 8, 2)
_PROGRESS = _feature(14, 4)
_QUEEN = _feature(6, 6, 3)
_TRICK = _feature(3, 4, 4, 4)
_SUIT_ENDS = _feature(4, 7, 4, 3)
_SUIT_DEPTH = _feature(4, 10, 5, 3)
_SUIT_CONTROL = _feature(4, 4, 5, 5)
_CARD = _feature(52, 3, 2)
_AMONG_UNSEEN = _feature(4, 8, 8)
_AMONG_OWN = _feature(4, 4, 5, 4)
_CHANCE_TO_WIN = _feature(2, 6, 5, 4)
_DISCARDS = _feature(4, 3, 10, 2)
_SUIT_AFTER = _feature(4, 5, 5, 3)
_FOR_MOON = _feature(4, 4, 3, 2)
_ROWS_OF_A_KIND = sum(prod(each[1:]) for each in _features)
ROWS = _ROWS_OF_A_KIND * (PASS + 1)


def shared_rows(turn: Turn, kind: int, players: int, queen_given: int) -> tuple[int, ...]:
    """This function returns the rows that all the cards of a decision have in common.

    `queen_given` is how many seats to its left this seat has passed the queen, or 0.
    """
    hand, unseen, trick, jack, waiting = turn.hand, turn.unseen, turn.trick, turn.jack, turn.waiting
    won = ~(hand | unseen | trick)
    moon = _moon_state(turn)
    if turn.taker >= 0 and turn.taker != turn.seat and not (trick and turn.winner == turn.taker):
        moon += 1 + ((turn.taker - turn.seat + (players if turn.taker < turn.seat else 0)) <= waiting)
    queen = _place(QUEEN, turn)
    if unseen & QUEEN and queen_given:
        queen += 1 + (queen_given <= waiting)
    return (
        _row(kind, _MOON, moon, ((won & HEARTS).bit_count() + 1) >> 1, won & QUEEN, 0),
        _row(kind, _PROGRESS, hand.bit_count(), waiting, 0, 0),
        _row(kind, _QUEEN, queen, (hand & GUARDS).bit_count(), (hand & CATCHERS).bit_count(), 0),
        _row(kind, _TRICK, (trick & HEARTS).bit_count(), _place(jack, turn), players - 3, waiting),
    ) + (
        _suit_rows(kind, 0, hand & CLUBS, unseen & CLUBS)
        + _suit_rows(kind, 1, hand & DIAMONDS, unseen & DIAMONDS)
        + _suit_rows(kind, 2, hand & HEARTS, unseen & HEARTS)
        + _suit_rows(kind, 3, hand & SPADES, unseen & SPADES)
    )


def card_rows(turn: Turn, kind: int, card: int) -> tuple[int, ...]:
    """This function returns the rows of one of the cards to choose from."""
    number = card.bit_length() - 1
    suit = number & 3
    whole_suit = CLUBS << suit
    rest, out = turn.hand & whole_suit ^ card, turn.unseen & whole_suit
    under, over = _under(out, card), _over(out, card)
    wins = int(not turn.led or card & turn.led > turn.best)
    queen = 1 if turn.hand & QUEEN else 2 if turn.unseen & QUEEN else 0
    return (
        _row(kind, _CARD, number, queen, turn.jack & (turn.hand | turn.unseen | turn.trick), 0),
        _row(kind, _AMONG_UNSEEN, suit, under, over, 0),
        _row(kind, _AMONG_OWN, suit, _under(rest, card), _over(rest, card), under),
        _row(
            kind, _CHANCE_TO_WIN, wins, over if wins else _over(turn.unseen & turn.led, turn.best), under, turn.waiting
        ),
        _row(kind, _DISCARDS, suit, (turn.voids & whole_suit).bit_count(), out.bit_count(), wins),
        _row(kind, _SUIT_AFTER, suit, rest.bit_count(), _under(out, lowest(rest)), _over(out, highest(rest))),
        _row(kind, _FOR_MOON, _moon_state(turn), suit, over, wins),
    )


def _suit_rows(kind: int, suit: int, own: int, out: int) -> tuple[int, int, int]:
    bottom, top, length = lowest(own), highest(own), own.bit_count()
    second_lowest, second_highest = lowest(own ^ bottom), highest(own ^ top)
    winners = _over(own, highest(out)) if out else length
    return (
        _row(kind, _SUIT_ENDS, suit, length, _under(out, bottom), _over(out, top)),
        _row(kind, _SUIT_DEPTH, suit, out.bit_count(), _under(out, second_lowest), _over(out, second_highest)),
        _row(kind, _SUIT_CONTROL, suit, winners, length - winners, _over(out, bottom)),
    )


def _moon_state(turn: Turn) -> int:
    """This function says who has the points so far: nobody, several seats, this seat, or one other."""
    return 0 if turn.taker == NOBODY else 1 if turn.taker == SEVERAL else 2 if turn.taker == turn.seat else 3


def _place(card: int, turn: Turn) -> int:
    """This function says where a card is: gone, in the hand, on the table, or unseen."""
    return 1 if turn.hand & card else 2 if turn.trick & card else 3 if turn.unseen & card else 0


def _under(cards: int, card: int) -> int:
    return (cards & card - 1).bit_count()


def _over(cards: int, card: int) -> int:
    return (cards & -card).bit_count()


def _row(kind: int, feature: Feature, a: int, b: int, c: int, d: int) -> int:
    start, size_a, size_b, size_c, size_d = feature
    row = (a if a < size_a else size_a - 1) * size_b + (b if b < size_b else size_b - 1)
    row = (row * size_c + (c if c < size_c else size_c - 1)) * size_d + (d if d < size_d else size_d - 1)
    return kind * _ROWS_OF_A_KIND + start + row
