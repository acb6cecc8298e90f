"""Trains the policy from nothing, by self-play: python examples/learner/train.py --out examples/learner/new.npz

The policy plays every seat of many tables. Each move then becomes more likely if its seat went on to take fewer points
than the policy's value foresaw, and less likely if it took more. The method is PPO, with whole rounds as returns.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from policy import Features, Floats, Judgement, Policy, points_taken

from hearts_arena.env import SelfPlay, Step

TABLES = 1024
ROUND_STEPS = 64  # A round takes 12 actions to pass, and 52 to play.
BATCH = 2048
LEARNING_RATE = 0.004
EXPLORATION = 0.02  # This rewards the policy for keeping its choices open.
CLIP = 0.2  # A move teaches no more once its chance has changed by this share.
MOST_WEIGHT = 3  # A bad move that has since become likelier counts for at most so many.
VALUE_WEIGHT = 0.25
POINTS = 8  # Returns are counted in units of so many points.


class Choices(NamedTuple):
    """The actions of one step that were not forced, and the `chances` with which they were drawn."""

    tables: NDArray[np.intp]
    seats: NDArray[np.int64]
    observations: NDArray[np.uint8]
    masks: NDArray[np.bool_]
    actions: NDArray[np.intp]
    chances: Floats


def explore(policy: Policy, step: Step, rng: np.random.Generator) -> Choices:
    tables = np.flatnonzero(step.masks.sum(axis=1) > 1)
    observations, masks = step.observations[tables], step.masks[tables]
    judgement = Judgement(policy, observations, masks)
    noisy = judgement.scores.copy()
    noisy[masks] += rng.gumbel(size=masks.sum())  # The highest is then a draw from the softmax.
    actions = noisy.argmax(axis=1)
    chances = judgement.chances()[np.arange(len(actions)), actions]
    return Choices(tables, step.seats[tables], observations, masks, actions, chances)


def experience(policy: Policy, rng: np.random.Generator) -> Iterator[tuple[Choices, Floats]]:
    """Play for ever. Yield choices whose rounds have ended, with minus the points that their seats took afterwards."""
    env = SelfPlay(TABLES, seed=rng.integers(2**63))
    step, history = env.reset(), []
    while True:
        choices, actions = explore(policy, step, rng), step.masks.argmax(axis=1)
        actions[choices.tables] = choices.actions
        step = env.step(actions)
        history.append((choices, step.rewards, step.done))
        if len(history) == 2 * ROUND_STEPS:  # Every round of the first half has ended by now.
            final, returns = np.zeros_like(step.rewards), []
            for choices, rewards, done in reversed(history):
                final = np.where(done[:, None], rewards, final)
                returns.insert(0, final[choices.tables, choices.seats] + points_taken(choices.observations)[:, 0])
            ended = [choices for choices, _, _ in history[:ROUND_STEPS]]
            yield Choices(*map(np.concatenate, zip(*ended, strict=True))), np.concatenate(returns[:ROUND_STEPS])
            del history[:ROUND_STEPS]


def gradients(policy: Policy, choices: Choices, returns: Floats, exploration: float) -> dict[str, Floats]:
    judgement, rows = Judgement(policy, choices.observations, choices.masks), np.arange(len(returns))
    chances, errors = judgement.chances(), returns / POINTS - judgement.values
    ratios = chances[rows, choices.actions] / choices.chances
    advantages = errors * np.minimum(ratios, MOST_WEIGHT) * (np.sign(errors) * (ratios - 1) < CLIP)
    surprise = -np.log(chances + 1e-9)
    entropy = (chances * surprise).sum(axis=1, keepdims=True)
    by_score = chances * (exploration * (surprise - entropy) - advantages[:, None])
    by_score[rows, choices.actions] += advantages
    return judgement.gradients(by_score, VALUE_WEIGHT * errors)


def train(updates: int, seed: int) -> Policy:
    rng = np.random.default_rng(seed)
    first = SelfPlay(1).reset()
    policy = Policy.untrained(Features(first.observations, first.masks), rng)
    means, squares = ({name: np.zeros_like(each) for name, each in policy.weights.items()} for _ in range(2))
    for update, (choices, returns) in zip(range(updates), experience(policy, rng), strict=False):
        left = 1 - update / updates
        for rows in np.array_split(rng.permutation(len(returns)), len(returns) // BATCH):
            batch = Choices(*(each[rows] for each in choices))
            for name, gradient in gradients(policy, batch, returns[rows], EXPLORATION * left).items():
                # This is Adam, at a rate that falls to nothing so that the last updates settle.
                means[name] += 0.1 * (gradient - means[name])
                squares[name] += 0.01 * (gradient**2 - squares[name])
                policy.weights[name] += LEARNING_RATE * left * means[name] / (np.sqrt(squares[name]) + 1e-8)
        if (update + 1) % 25 == 0:
            print(f"update {update + 1} of {updates}", flush=True)
    return policy


def main() -> None:
    parser = argparse.ArgumentParser(description="Train the policy by self-play.")
    parser.add_argument("--out", type=Path, default=Path(__file__).parent / "new.npz", help="the checkpoint to write")
    parser.add_argument("--updates", type=int, default=400, help=f"each plays about {TABLES:,} rounds")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    if not args.out.parent.is_dir():
        parser.error(f"there is no folder {args.out.parent}")
    train(args.updates, args.seed).save(args.out)
    print(f"wrote {args.out}")


if __name__ == "__main__":
    main()
