"""This module defines the observation, which docs/training.md describes.

Trained policies depend on every entry, so none may ever change. Another layout would be a new `OBSERVATION_VERSION`,
offered beside this one.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from itertools import accumulate
from operator import index
from types import MappingProxyType
from typing import SupportsIndex

import numpy as np
from numpy.typing import NDArray

from hearts_arena.engine.observing import CARDS, TOTAL_DIGITS, WORD
from hearts_arena.rules import masks
from hearts_arena.rules.cards import HEARTS, JACK, QUEEN, Card, mask_of
from hearts_arena.rules.variants import DECKS, PASS_SIZE, SWITCHES, Rules
from hearts_arena.rules.view import View

Observations = NDArray[np.uint8]
Masks = NDArray[np.bool_]

SEATS = max(DECKS)
SUITS = HEART_DIGITS = 4
MOST_TOTAL = (1 << TOTAL_DIGITS) - 1

_WIDTHS = {
    **dict.fromkeys(("hand", "passed", "received", "unseen", "trick", "best"), CARDS),
    "played": SEATS * CARDS,
    "voids": SEATS * SUITS,
    "hearts": SEATS * HEART_DIGITS,
    **dict.fromkeys(("queen", "jack", "leader", "pass_to"), SEATS),
    "behind": SEATS * TOTAL_DIGITS,
    "to_target": TOTAL_DIGITS,
    **dict.fromkeys(("passing", "first_trick", "hearts_broken"), 1),
    "players": len(DECKS),
    "switches": 9,  # Those beyond `SWITCHES` are spare.
}
_ENDS = list(accumulate(_WIDTHS.values()))

OBSERVATION_VERSION = 1
OBSERVATION_SIZE = _ENDS[-1]
LAYOUT: Mapping[str, slice] = MappingProxyType(
    {name: slice(end - width, end) for (name, width), end in zip(_WIDTHS.items(), _ENDS, strict=True)}
)


_STARTS: dict[str, int] = {name: part.start for name, part in LAYOUT.items()}
_LITTLE_ENDIAN = np.dtype("<i8")


def encode(view: View, chosen: Iterable[str | SupportsIndex] = ()) -> Observations:
    """This function returns the observation of a view. `chosen` holds the cards, or their ids, picked for its pass."""
    return _unpacked(_packed(view, _checked_choice(view, chosen)))


def encode_all(views: Sequence[View], chosen: Sequence[int]) -> tuple[Observations, Masks]:
    """This function returns a row of each kind for each view. `chosen` has a mask for each."""
    pairs = list(zip(views, chosen, strict=True))
    observations = _unpacked(b"".join([_packed(view, cards) for view, cards in pairs]))
    legal = np.array([masks.legal_of(view) & ~cards for view, cards in pairs], np.int64)
    return observations.reshape(-1, OBSERVATION_SIZE), masks_of(legal)


def observations_of(words: NDArray[np.int64]) -> Observations:
    """This function returns an observation for each row of bits."""
    return _unpacked(words.astype(_LITTLE_ENDIAN, copy=False).data).reshape(-1, OBSERVATION_SIZE)


def masks_of(legal: NDArray[np.int64]) -> Masks:
    """This function returns a row of 52 entries for each set of cards."""
    return _unpacked(legal.astype(_LITTLE_ENDIAN).data).reshape(-1, WORD)[:, :CARDS].astype(np.bool_)


def rule_words(rules: Rules) -> NDArray[np.int64]:
    """This function returns a row of bits that has only the parts which come from the rules."""
    return np.frombuffer(_as_bytes(_rule_bits(rules)), _LITTLE_ENDIAN).astype(np.int64)


@lru_cache(maxsize=64)
def _rule_bits(rules: Rules) -> int:
    switches: int = sum(getattr(rules, switch.name) << place for place, switch in enumerate(SWITCHES))
    return 1 << _STARTS["players"] + rules.players - min(DECKS) | switches << _STARTS["switches"]


def _as_bytes(bits: int) -> bytes:
    return bits.to_bytes(OBSERVATION_SIZE // 8, "little")


def _unpacked(data: bytes | memoryview) -> Observations:
    return np.unpackbits(np.frombuffer(data, np.uint8), bitorder="little")


def _checked_choice(view: View, chosen: Iterable[str | SupportsIndex]) -> int:
    named = chosen.split() if isinstance(chosen, str) else chosen
    cards = [Card(each) if isinstance(each, str) else Card.from_id(index(each)) for each in named]
    if not cards:
        return 0
    if not view.passing:
        raise ValueError("`chosen` is a part of a pass, and no pass is due in this view")
    if len(cards) > PASS_SIZE or len(set(cards) & set(view.hand)) < len(cards):
        raise ValueError(f"`chosen` must be up to three different cards of the hand, and it is {' '.join(cards):.60}")
    return mask_of(cards)


def _packed(view: View, chosen: int) -> bytes:
    """This function returns a view's observation as bits. engine/observing.py does the same for many tables."""
    rules, own, on_table = view.rules, view.seat, view.trick
    players, bits = rules.players, masks.BITS
    played, voids, hearts, queen, jack, trick, best = [0] * players, 0, 0, 0, 0, 0, 0
    for leader, cards in masks.leaders_and_cards([*view.tricks, on_table]):
        trick = best = winner = 0
        for place, card in enumerate(cards):
            seat, bit = (leader + place - own) % players, bits[card]
            played[seat] |= bit
            trick |= bit
            if card.suit is not cards[0].suit:
                voids |= 1 << SUITS * seat + cards[0].id % SUITS
            elif bit > best:
                best, winner = bit, seat
        if len(cards) == players:
            hearts += (trick & HEARTS).bit_count() << HEART_DIGITS * winner
            queen |= bool(trick & QUEEN) << winner
            jack |= bool(trick & JACK) << winner
    hand, (passed, received), totals = masks.hand_of(view) ^ chosen, masks.passes_in(view), view.totals
    lowest, offset = min(totals), view.pass_offset
    behind = [min(total - lowest, MOST_TOTAL) for total in totals[own:] + totals[:own]]
    parts = {
        "hand": hand,
        "passed": passed | chosen,
        "received": received,
        "unseen": DECKS[players] ^ hand ^ sum(played),
        "trick": trick,
        "best": best,
        "played": sum([cards << CARDS * seat for seat, cards in enumerate(played)]),
        "voids": voids,
        "hearts": hearts,
        "queen": queen,
        "jack": jack,
        "leader": 0 if on_table.leader is None else 1 << (on_table.leader - own) % players,
        "pass_to": 1 << offset % players,
        "behind": int.from_bytes(behind, "little"),
        "to_target": min(max(rules.target - max(totals), 0), MOST_TOTAL),
        "passing": view.passing,
        "first_trick": not view.tricks,
        "hearts_broken": view.hearts_broken,
    }
    return _as_bytes(sum([value << _STARTS[name] for name, value in parts.items()], _rule_bits(rules)))
