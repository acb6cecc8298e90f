"""This module holds the public part of a round as plain numbers, which is where a playout starts."""

from __future__ import annotations

from dataclasses import astuple, fields
from functools import lru_cache
from typing import Annotated, Any, NamedTuple, cast

from hearts_arena.rules.cards import PENALTIES, SUIT_MASKS, mask_of
from hearts_arena.rules.trick import Trick
from hearts_arena.rules.variants import Rules
from hearts_arena.rules.view import View

NOBODY = -1
SEVERAL = -2
CLUBS, DIAMONDS, _, SPADES = SUIT_MASKS.values()
SEAT_BITS = 4  # In `Position.voids`, each seat has one bit for each suit, laid out like the four cards of one rank.

# numba takes named tuples and no dataclasses, so this has the fields of `Rules`.
RuleValues: Any = NamedTuple("RuleValues", [(each.name, each.type) for each in fields(Rules)])  # type: ignore[misc]


class Position(NamedTuple):
    """A `Position` is all of a round but the hands. Cards and sets of cards are masks."""

    rules: Annotated[Rules, RuleValues]
    seat: int  # This seat is on turn, or is choosing its pass.
    pass_offset: int  # This is 0 once the pass is over.
    first_trick: bool = True
    broken: bool = False
    trick: int = 0
    led: int = 0
    best: int = 0
    winner: int = 0
    taker: int = NOBODY  # This is the one seat that has won penalty cards, or else `NOBODY` or `SEVERAL`.
    voids: int = 0


def position_of(view: View) -> Position:
    """This function returns the position of a view from which a move is due."""
    if view.passing:
        return Position(rule_values(view.rules), view.seat, view.pass_offset)
    trick, taker = view.trick, NOBODY
    for done in view.tricks:
        if mask_of(done) & PENALTIES:
            taker = after_taking(taker, done.winner or 0)
    voids = sum([SUIT_MASKS[suit] & seat_bits(seat) for seat, suits in enumerate(view.voids) for suit in suits])
    return Position(
        rule_values(view.rules), view.seat, 0, not view.tricks, view.hearts_broken, *_on_table(trick), taker, voids
    )


def _on_table(trick: Trick) -> tuple[int, int, int, int]:
    if trick.led is None:
        return 0, 0, 0, 0
    cards, led = mask_of(trick), SUIT_MASKS[trick.led]
    return cards, led, highest(cards & led), trick.winner or 0


@lru_cache(maxsize=64)
def rule_values(rules: Rules) -> Rules:
    return cast(Rules, RuleValues(*astuple(rules)))


def after_taking(taker: int, winner: int) -> int:
    """This function returns `Position.taker` after `winner` has won a penalty card."""
    return winner if taker in (NOBODY, winner) else SEVERAL


def seat_bits(seat: int) -> int:
    """This function returns a seat's bits of `Position.voids`."""
    return (1 << SEAT_BITS) - 1 << SEAT_BITS * seat


def voids_ahead(voids: int, seat: int, waiting: int, players: int) -> int:
    """This function keeps, of `Position.voids`, the bits of the `waiting` seats that play after `seat`."""
    return (voids | voids << SEAT_BITS * players) >> SEAT_BITS * (seat + 1) & (1 << SEAT_BITS * waiting) - 1


def highest(cards: int) -> int:
    """This function returns the highest card of a mask, or 0 if it is empty."""
    return 1 << int(cards).bit_length() >> 1


def lowest(cards: int) -> int:
    """This function returns the lowest card of a mask, or 0 if it is empty."""
    return cards & -cards


def suit_of(card: int) -> int:
    """This function returns the mask of a card's whole suit."""
    return CLUBS << (card.bit_length() - 1 & 3)
