"""A small network that scores each legal card, and the encoding that it reads.

One set of weights scores every card, from features that say how the card stands in the round. That learns far sooner
than an output for each of the 52 cards would, and it fits any table size.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from hearts_arena import Card, Rank, Suit, View

Floats = NDArray[np.float32]
Mask = NDArray[np.bool_]

FEATURES = 31
HIDDEN = 64


def legal_mask(views: Sequence[View]) -> Mask:
    """A row for each view, true at the `id` of each legal card."""
    mask = np.zeros((len(views), 52), dtype=np.bool_)
    for row, view in zip(mask, views, strict=True):
        row[[card.id for card in view.legal]] = True
    return mask


def encode(views: Sequence[View]) -> Floats:
    """A row of features for each legal card of each view, in the order of the true entries of `legal_mask`."""
    return np.array([row for view in views for row in _features(view)], dtype=np.float32)


def _features(view: View) -> list[list[float]]:
    hand, unseen, trick = view.hand, view.unseen, view.trick
    mine, theirs = _ranks_by_suit(hand), _ranks_by_suit(unseen)
    led = trick.led
    to_beat = max((card.rank for card in trick if card.suit is led), default=0)
    passing = bool(view.pass_offset) and not view.received
    situation = [
        passing,
        not passing and not trick,
        len(trick) == view.rules.players - 1,
        len(trick) / view.rules.players,
        not passing and not view.tricks,
        len(hand) / 13,
        trick.points / 13,
        trick.points > 0,
        view.hearts_broken,
        "QS" in hand,
        "QS" in unseen,
        "KS" in hand or "AS" in hand,
        sum(rank < Rank.QUEEN for rank in mine[Suit.SPADES]) / 4,
    ]
    rows = []
    for card in view.legal:
        suit, rank = card.suit, card.rank
        spade, others = suit is Suit.SPADES, theirs[suit]
        beaten = sum([other < rank for other in others])
        winning = suit is led and rank > to_beat
        standing = [
            (rank - 8) / 6,
            suit is Suit.CLUBS,
            suit is Suit.HEARTS,
            spade,
            card == "QS",
            spade and rank > Rank.QUEEN,
            winning,
            winning * trick.points / 13,
            suit is led and not winning,
            led is not None and suit is not led,
            len(mine[suit]) / 4,
            len(mine[suit]) == 1,
            mine[suit].index(rank) / 4,
            (mine[suit][0] - 8) / 6,
            len(others) / 8,
            beaten / 6,
            beaten == 0,
            beaten == len(others),
        ]
        rows.append(situation + standing)
    return rows


def _ranks_by_suit(cards: Sequence[Card]) -> dict[Suit, list[Rank]]:
    ranks: dict[Suit, list[Rank]] = {suit: [] for suit in Suit}
    for card in cards:
        ranks[card.suit].append(card.rank)
    return ranks


@dataclass
class Policy:
    """One hidden layer of rectified units."""

    inner: Floats
    bias: Floats
    outer: Floats

    @classmethod
    def untrained(cls, rng: np.random.Generator) -> Policy:
        inner = rng.standard_normal((FEATURES, HIDDEN), dtype=np.float32) / FEATURES**0.5
        return cls(inner, np.zeros(HIDDEN, np.float32), np.zeros(HIDDEN, np.float32))

    @classmethod
    def load(cls, path: Path) -> Policy:
        with np.load(path) as saved:
            return cls(saved["inner"], saved["bias"], saved["outer"])

    def save(self, path: Path) -> None:
        with path.open("wb") as file:
            np.savez(file, inner=self.inner, bias=self.bias, outer=self.outer)

    @property
    def weights(self) -> list[Floats]:
        return [self.inner, self.bias, self.outer]

    def scores(self, features: Floats, mask: Mask) -> Floats:
        """A score for each card of each view: higher is better, and an illegal card has minus infinity."""
        scores = np.full(mask.shape, -np.inf, dtype=np.float32)
        scores[mask] = self._hidden(features) @ self.outer
        return scores

    def gradients(self, features: Floats, slopes: Floats) -> list[Floats]:
        """Turn a gradient with respect to each row's score into one with respect to each of `weights`."""
        hidden = self._hidden(features)
        back = np.outer(slopes, self.outer) * (hidden > 0)
        return [features.T @ back, back.sum(axis=0), slopes @ hidden]

    def _hidden(self, features: Floats) -> Floats:
        return np.maximum(features @ self.inner + self.bias, 0)
