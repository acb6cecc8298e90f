"""This module defines cards, and the bitmasks that hold sets of them: bit `card.id` stands for the card."""

from __future__ import annotations

from collections.abc import Iterable
from enum import IntEnum, StrEnum
from typing import NoReturn


class Rank(IntEnum):
    """A `Rank` is a card's rank. The ace is high."""

    TWO = 2
    THREE = 3
    FOUR = 4
    FIVE = 5
    SIX = 6
    SEVEN = 7
    EIGHT = 8
    NINE = 9
    TEN = 10
    JACK = 11
    QUEEN = 12
    KING = 13
    ACE = 14


class Suit(StrEnum):
    """A `Suit` is a card's suit, and equals its letter."""

    CLUBS = "C"
    DIAMONDS = "D"
    HEARTS = "H"
    SPADES = "S"


class Card(str):
    """A `Card` is one of the 52. It equals and hashes as its text, such as `"QS"`, and sorts by rank, then suit."""

    __slots__ = ("_bit", "_suit_mask", "id", "points", "rank", "suit")

    id: int
    rank: Rank
    suit: Suit
    points: int
    _bit: int
    _suit_mask: int

    def __new__(cls, text: str) -> Card:
        if isinstance(text, str):
            card = _BY_TEXT.get(text) or _BY_TEXT.get(text.strip().upper().translate(_SYMBOLS).replace("10", "T"))
            if card is not None:
                return card
        raise ValueError(f"{text!r:.60} is not a card: write a rank (2-9, T, J, Q, K, A) and a suit (C, D, H, S)")

    @staticmethod
    def from_id(id: int) -> Card:
        """This method returns the card whose `id` is `4 * (rank - 2) + suit`, with suits in the order C, D, H, S."""
        if not 0 <= id < len(DECK):
            raise ValueError(f"a card's id is from 0 to 51, not {id}")
        return DECK[id]

    def __lt__(self, other: str) -> bool:
        return self.id < (other if type(other) is Card else Card(other)).id

    def __gt__(self, other: str) -> bool:
        return self.id > (other if type(other) is Card else Card(other)).id

    def __le__(self, other: str) -> bool:
        return not self > other

    def __ge__(self, other: str) -> bool:
        return not self < other

    def __repr__(self) -> str:
        return f"Card('{self}')"

    def __reduce__(self) -> tuple[type[Card], tuple[str]]:
        return Card, (str(self),)

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise AttributeError("a card cannot be changed")

    def __delattr__(self, name: str) -> NoReturn:
        raise AttributeError("a card cannot be changed")


def _make_card(id: int) -> Card:
    rank, suit = Rank(id // 4 + 2), tuple(Suit)[id % 4]
    card = str.__new__(Card, "23456789TJQKA"[rank - 2] + suit)
    points = 13 if card == "QS" else int(suit is Suit.HEARTS)
    masks = {"_bit": 1 << id, "_suit_mask": sum(1 << other for other in range(id % 4, 52, 4))}
    for name, value in {"id": id, "rank": rank, "suit": suit, "points": points, **masks}.items():
        object.__setattr__(card, name, value)
    return card


DECK = tuple(_make_card(id) for id in range(52))
_BY_TEXT = {str(card): card for card in DECK}
# The last entry drops the selector that phones add to a suit to make it an emoji.
_SYMBOLS = str.maketrans("♣♦♥♠♧♢♡♤", "CDHSCDHS", "\ufe0f")

QUEEN_OF_SPADES = Card("QS")
JACK_OF_DIAMONDS = Card("JD")


def parse_cards(cards: Iterable[str]) -> tuple[Card, ...]:
    """This function reads cards, their texts, or one text such as `"QS AH 2C"`, and keeps their order."""
    if isinstance(cards, str):
        try:
            return tuple(map(_BY_TEXT.__getitem__, cards.split()))  # Records are written so.
        except KeyError:
            cards = cards.replace(",", " ").split()
    return tuple([card if type(card) is Card else Card(card) for card in cards])


def mask_of(cards: Iterable[Card]) -> int:
    """This function returns the mask that holds these cards."""
    mask = 0
    for card in cards:
        mask |= card._bit
    return mask


def _subsets(cards: tuple[Card, ...]) -> list[tuple[Card, ...]]:
    subsets: list[tuple[Card, ...]] = [()]
    for card in cards:
        last = (card,)
        subsets += [subset + last for subset in subsets]
    return subsets


# The cards of every value of each byte of a mask. Larger tables need fewer look-ups, but miss the processor's cache.
_B0, _B1, _B2, _B3, _B4, _B5, _B6 = (_subsets(DECK[start : start + 8]) for start in range(0, 52, 8))


def cards_of(mask: int) -> tuple[Card, ...]:
    """This function returns the cards of a mask, sorted."""
    b0, b1, b2, b3, b4, b5, b6 = mask.to_bytes(7, "little")
    return _B0[b0] + _B1[b1] + _B2[b2] + _B3[b3] + _B4[b4] + _B5[b5] + _B6[b6]


OF_ONE_SUIT: dict[int, tuple[Card, ...]] = {}
"""`OF_ONE_SUIT` holds the sets of cards that `remembered` has seen, by mask. There are only 32,764 of one suit."""


def remembered(mask: int) -> tuple[Card, ...]:
    """This function is `cards_of` for legal cards, which are mostly of one suit. It adds such to `OF_ONE_SUIT`."""
    cards = cards_of(mask)
    if cards and mask & cards[0]._suit_mask == mask:
        OF_ONE_SUIT[mask] = cards
    return cards


ALL = mask_of(DECK)
SUIT_MASKS = {card.suit: card._suit_mask for card in DECK}
HEARTS = SUIT_MASKS[Suit.HEARTS]
QUEEN = QUEEN_OF_SPADES._bit
JACK = JACK_OF_DIAMONDS._bit
PENALTIES = HEARTS | QUEEN
