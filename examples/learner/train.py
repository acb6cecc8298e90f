"""Trains the policy by self-play, with REINFORCE: python examples/learner/train.py --out examples/learner/new.npz

Each update plays one round at every table, with the policy in all seats. It then makes each move more likely if the
seat went on to take fewer points than the table's average, and less likely if it took more.
"""

import argparse
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from policy import Floats, Policy, encode, legal_mask

from hearts_arena import Card, Game, Round, Rules, View

RULES = Rules()
TABLES = 64
LEARNING_RATE = 0.01


@dataclass
class Batch:
    """Decisions made together, one in each of `rounds`."""

    rounds: Sequence[Round]
    views: Sequence[View]
    features: Floats
    slopes: Floats
    """For each row of `features`, how its score moves the log-probability of the move that was made."""

    def weighted_slopes(self) -> Floats:
        """The slopes, scaled by how well each move turned out. The rounds must be over."""
        advantages = []
        for round_, view in zip(self.rounds, self.views, strict=True):
            # Points taken before a move say nothing about it.
            later = [end - before for end, before in zip(round_.points, view.points, strict=True)]
            advantages.append(sum(later) / len(later) - later[view.seat])
        return self.slopes * np.repeat(np.array(advantages, np.float32), [len(view.legal) for view in self.views])


class SelfPlay:
    """Many games side by side, so that the network sees a batch of views at a time."""

    def __init__(self, policy: Policy, rng: np.random.Generator) -> None:
        self.policy, self.rng = policy, rng
        self.games = [self._new_game() for _ in range(TABLES)]

    def play_round(self) -> list[Batch]:
        self.games = [self._new_game() if game.over else game for game in self.games]
        rounds = [game.round for game in self.games]
        batches = []
        if passing := [round_ for round_ in rounds if round_.phase == "pass"]:
            for seat in range(RULES.players):
                moves, batch = self._explore(passing, [round_.view(seat) for round_ in passing], 3)
                batches.append(batch)
                for round_, cards in zip(passing, moves, strict=True):
                    round_.pass_cards(seat, cards)
        while views := [round_.view(round_.turn) for round_ in rounds if round_.turn is not None]:
            moves, batch = self._explore(rounds, views, 1)
            batches.append(batch)
            for round_, (card,) in zip(rounds, moves, strict=True):
                round_.play(card)
        return batches

    def _explore(self, rounds: list[Round], views: list[View], count: int) -> tuple[list[list[Card]], Batch]:
        """Draw `count` different cards for each view from the softmax of their scores."""
        features, mask = encode(views), legal_mask(views)
        scores = self.policy.scores(features, mask)
        slopes = np.zeros_like(scores)
        rows = np.arange(len(views))
        # The highest scores after Gumbel noise are a draw from the softmax, without replacement.
        drawn = (-scores - self.rng.gumbel(size=scores.shape)).argsort()[:, :count]
        for ids in drawn.T:
            odds = np.exp(scores - scores.max(axis=1, keepdims=True))
            slopes -= odds / odds.sum(axis=1, keepdims=True)
            slopes[rows, ids] += 1
            scores[rows, ids] = -np.inf
        moves = [[Card.from_id(id) for id in ids] for ids in drawn.tolist()]
        return moves, Batch(rounds, views, features, slopes[mask])

    def _new_game(self) -> Game:
        return Game(RULES, int(self.rng.integers(2**63)))


def train(updates: int, seed: int) -> Policy:
    rng = np.random.default_rng(seed)
    policy = Policy.untrained(rng)
    tables = SelfPlay(policy, rng)
    means = [np.zeros_like(weights) for weights in policy.weights]
    squares = [np.zeros_like(weights) for weights in policy.weights]
    for update in range(1, updates + 1):
        batches = tables.play_round()
        features = np.concatenate([batch.features for batch in batches])
        slopes = np.concatenate([batch.weighted_slopes() for batch in batches])
        gradients = policy.gradients(features, slopes)
        # Adam, at a rate that falls to nothing so that the last updates settle.
        rate = LEARNING_RATE * (1 - (update - 1) / updates) * (1 - 0.99**update) ** 0.5 / (1 - 0.9**update)
        for weights, gradient, mean, square in zip(policy.weights, gradients, means, squares, strict=True):
            mean += 0.1 * (gradient - mean)
            square += 0.01 * (gradient**2 - square)
            weights += rate * mean / (np.sqrt(square) + 1e-8)
        if update % 100 == 0:
            print(f"update {update} of {updates}", flush=True)
    return policy


def main() -> None:
    parser = argparse.ArgumentParser(description="Train the policy by self-play.")
    parser.add_argument("--out", type=Path, default=Path(__file__).parent / "new.npz", help="the checkpoint to write")
    parser.add_argument("--updates", type=int, default=1200, help=f"each plays {TABLES} rounds")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    if not args.out.parent.is_dir():
        parser.error(f"there is no folder {args.out.parent}")
    train(args.updates, args.seed).save(args.out)
    print(f"wrote {args.out}")


if __name__ == "__main__":
    main()
