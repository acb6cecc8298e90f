"""A small network that scores each legal card of an observation, and says how the round will go.

One set of weights scores every card, from features that say how the card stands in the round. That learns far sooner
than an output for each of the 52 cards would.
"""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from hearts_arena import Card
from hearts_arena.env import LAYOUT, OBSERVATION_VERSION

Floats = NDArray[np.float32]

HIDDEN = 64
QUEEN, KING, ACE = (Card(text).id for text in ("QS", "KS", "AS"))
RANKS, SUITS = np.divmod(np.arange(52), 4)  # A card's id is 4 * rank + suit.
DIGITS = np.float32([1, 2, 4, 8])
OF_SUIT = np.float32(SUITS[:, None] == np.arange(4))
LOWER_OF_SUIT = np.float32((SUITS[:, None] == SUITS) & (RANKS[:, None] < RANKS))
OF_CARD = np.float32(np.column_stack([(RANKS - 6) / 6, OF_SUIT, np.arange(52)[:, None] == [QUEEN, KING, ACE]]))


def points_taken(observations: NDArray[np.uint8]) -> Floats:
    """Each seat's points so far in the round, with the observer's first."""
    hearts = observations[:, LAYOUT["hearts"]].reshape(-1, 6, 4) @ DIGITS
    return hearts + 13 * observations[:, LAYOUT["queen"]]


class Features:
    """`situations` has a row for each observation, and `cards` one for each legal card, of the situation in `rows`."""

    def __init__(self, observations: NDArray[np.uint8], masks: NDArray[np.bool_]) -> None:
        def part(name: str) -> Floats:
            return observations[:, LAYOUT[name]].astype(np.float32)

        hand, unseen, trick, best, leader = map(part, ("hand", "unseen", "trick", "best", "leader"))
        mine, theirs, led = hand @ OF_SUIT, unseen @ OF_SUIT, best @ OF_SUIT
        mine_below, theirs_below = hand @ LOWER_OF_SUIT, unseen @ LOWER_OF_SUIT
        points, voids = points_taken(observations), part("voids").reshape(-1, 6, 4)
        players = part("players") @ np.float32([3, 4, 5, 6])
        waiting = players - 1 - trick.sum(axis=1)
        void_ahead = (voids[:, 1:] * (np.arange(5) < waiting[:, None])[:, :, None]).sum(axis=1)
        hearts_on_table = trick @ OF_SUIT[:, 2]
        scorers = (points > 0).sum(axis=1)
        winner = observations[:, LAYOUT["played"]].reshape(-1, 6, 52)[np.arange(len(best)), :, best.argmax(axis=1)]
        situation = [
            *(part("passing"), part("first_trick"), part("hearts_broken"), leader[:, 0], waiting == 0, waiting / 3),
            *(mine / 4, theirs / 8, led, hearts_on_table / 2, mine_below[:, QUEEN] / 3, theirs_below[:, QUEEN] / 6),
            *(each[:, QUEEN::4] for each in (hand, unseen, trick)),
            *(part("passed")[:, QUEEN] * unseen[:, QUEEN], part("passed").sum(axis=1) * part("passing")[:, 0] / 2),
            # These tell how many tricks of each suit the hand can win, and how many it can lose.
            (hand * (theirs_below == theirs[:, SUITS])) @ OF_SUIT / 2,
            (hand * (theirs_below <= 1)) @ OF_SUIT / 2,
            (hand * theirs_below) @ OF_SUIT / 16,
            # A moon is possible while at most one seat has scored.
            *(scorers == 0, (scorers == 1) & (points[:, 0] > 0), (scorers == 1) * points[:, 0] / 13),
            *((scorers == 1) * points[:, 1:].sum(axis=1) / 13, (scorers == 1) * (winner * points > 0).any(axis=1)),
        ]
        self.situations: Floats = np.column_stack(situation).astype(np.float32)

        self.rows, ids = np.nonzero(masks)
        rows, suits = self.rows, SUITS[ids]
        own, others, beaten = mine[rows, suits], theirs[rows, suits], theirs_below[rows, ids]
        follows = led[rows, suits]
        wins = follows * (ids > best.argmax(axis=1)[rows])
        standing = [
            *(follows, wins, wins * hearts_on_table[rows], wins * trick[rows, QUEEN], void_ahead[rows, suits]),
            *(own / 4, own == 1, own == 2, mine_below[rows, ids] / 3, mine_below[rows, ids] == 0),
            *(others / 8, others == 0, beaten / 6, beaten == 0, (others - beaten) / 6, beaten == others),
            (hand * (theirs_below <= 1) @ OF_SUIT)[rows, suits] / 2,
        ]
        self.cards: Floats = np.hstack([OF_CARD[ids], np.array(standing, np.float32).T])


@dataclass
class Policy:
    """One hidden layer reads the situation, and gives its value. A second adds a card, and gives that its score."""

    weights: dict[str, Floats]

    @classmethod
    def untrained(cls, features: Features, rng: np.random.Generator) -> Policy:
        situation, card = features.situations.shape[1], features.cards.shape[1]
        shapes = {"situation": (situation, HIDDEN), "context": (HIDDEN, HIDDEN), "card": (card, HIDDEN)}
        weights = {name: rng.standard_normal(shape, np.float32) / shape[0] ** 0.5 for name, shape in shapes.items()}
        return cls(weights | {name: np.zeros(HIDDEN, np.float32) for name in ("bias", "score", "value")})

    @classmethod
    def load(cls, path: Path) -> Policy:
        with np.load(path) as saved:
            weights = dict(saved)
        if weights.pop("observation_version", None) != OBSERVATION_VERSION:
            raise ValueError(f"{path} was not trained on version {OBSERVATION_VERSION} of the observation")
        return cls(weights)

    def save(self, path: Path) -> None:
        """This method keeps the old weights until the new ones are whole."""
        draft = path.with_name(f".{path.name}")
        try:
            with draft.open("wb") as file:
                np.savez(file, observation_version=OBSERVATION_VERSION, **self.weights)
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)


class Judgement:
    """A policy's `scores` for each observation's cards, with minus infinity for the illegal ones, and its `values`."""

    def __init__(self, policy: Policy, observations: NDArray[np.uint8], masks: NDArray[np.bool_]) -> None:
        weights, features = policy.weights, Features(observations, masks)
        self._weights, self._features, self._masks = weights, features, masks
        self._context = np.maximum(features.situations @ weights["situation"] + weights["bias"], 0)
        from_context = (self._context @ weights["context"])[features.rows]
        self._hidden = np.maximum(features.cards @ weights["card"] + from_context, 0)
        self.values: Floats = self._context @ weights["value"]
        self.scores: Floats = np.full(masks.shape, -np.inf, self._hidden.dtype)
        self.scores[masks] = self._hidden @ weights["score"]

    def chances(self) -> Floats:
        """The softmax of the scores."""
        odds = np.exp(self.scores - self.scores.max(axis=1, keepdims=True))
        return odds / odds.sum(axis=1, keepdims=True)

    def gradients(self, by_score: Floats, by_value: Floats) -> dict[str, Floats]:
        """Turn the gradients with respect to `scores` and `values` into one with respect to each of the weights."""
        weights, features, by_score = self._weights, self._features, by_score[self._masks]
        by_hidden = np.outer(by_score, weights["score"]) * (self._hidden > 0)
        summed = np.add.reduceat(by_hidden, np.searchsorted(features.rows, np.arange(len(by_value))))
        by_context = (summed @ weights["context"].T + np.outer(by_value, weights["value"])) * (self._context > 0)
        return {
            "situation": features.situations.T @ by_context,
            "bias": by_context.sum(axis=0),
            "context": self._context.T @ summed,
            "card": features.cards.T @ by_hidden,
            "score": by_score @ self._hidden,
            "value": by_value @ self._context,
        }
