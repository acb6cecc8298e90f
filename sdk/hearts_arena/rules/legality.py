"""This module says which cards may be played, why the others may not, and what a play shows of its hand.

`engine/` compiles `legal_mask` and `breaks_hearts`, so those two may use only masks and the fields of `Rules`.
"""

from hearts_arena.rules.cards import ALL, HEARTS, PENALTIES, QUEEN, SUIT_MASKS, Card, Suit
from hearts_arena.rules.variants import OPENING_LEADS, Rules

_CLUBS, _SPADES = SUIT_MASKS[Suit.CLUBS], SUIT_MASKS[Suit.SPADES]


class IllegalMove(ValueError):
    """An `IllegalMove` is a move against the rules. The message names the rule, and the game is as it was."""


def legal_mask(hand: int, led: int, first_trick: bool, broken: bool, rules: Rules) -> int:
    """This function returns the cards of `hand` that may be played. `led` is the led suit's mask, or 0 for a lead."""
    queen_held_back = rules.queen_waits and not broken
    if not led:
        if first_trick:
            return hand & _CLUBS & -(hand & _CLUBS)  # The first leader is whoever holds the deck's lowest club.
        if broken:
            return hand
        if queen_held_back:
            return hand & ~PENALTIES or hand & HEARTS or hand
        return hand & ~HEARTS or hand
    following = hand & led
    if following:
        return (following & ~QUEEN or following) if queen_held_back else following
    if first_trick and hand & ~PENALTIES:
        return hand & ~PENALTIES
    return hand & ~QUEEN if queen_held_back and hand & HEARTS else hand


def breaks_hearts(card: int, led: int, rules: Rules) -> bool:
    """This function tells whether the one card of a mask breaks hearts. `led` is as for `legal_mask`."""
    if card != QUEEN:
        return card & HEARTS != 0
    return rules.queen_breaks_hearts or (rules.queen_waits and led & ~_SPADES != 0)


def ruled_out(card: Card, led: Suit | None, first_trick: bool, broken: bool, rules: Rules) -> int:
    """This function returns the cards that a seat cannot hold, given that it was allowed to play `card`."""
    queen_held_back = rules.queen_waits and not broken and card._bit == QUEEN
    if led is None:
        if queen_held_back:
            return ALL
        if card.suit is Suit.HEARTS and not broken:
            return ALL & ~(PENALTIES if rules.queen_waits else HEARTS)
        return 0
    if card.suit is led:
        return SUIT_MASKS[led] if queen_held_back else 0
    absent = ALL & ~PENALTIES if first_trick and card.points else SUIT_MASKS[led]
    return absent | HEARTS if queen_held_back else absent


def broken_rule(card: Card, hand: int, led: int, first_trick: bool, rules: Rules) -> str:
    """This function names the rule that forbids a card which `legal_mask` leaves out."""
    if not hand & card._bit:
        return "it is not in the hand"
    if first_trick and not led:
        return f"the first trick must be led with {OPENING_LEADS[rules.players]}"
    if hand & led and not card._bit & led:
        suit = next(suit for suit, mask in SUIT_MASKS.items() if mask == led)
        return f"a seat must follow suit when it can, and {suit.name.lower()} were led"
    if first_trick and hand & ~PENALTIES:
        return "no heart or queen of spades may be played on the first trick"
    if card._bit == QUEEN:
        return "the queen of spades must wait until hearts are broken"
    return "a heart may not be led until hearts are broken"
