"""This module holds `house:expert`, which searches among the moves that its network likes.

Importing it compiles the bot, or reads that from the cache, so a bot that is built on it never does so on the clock.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from random import Random
from typing import ClassVar

import numpy as np

from hearts_arena.bot import Bot
from hearts_arena.engine.rollouts import pass_masks
from hearts_arena.house.expert.outlook import game_costs, round_costs
from hearts_arena.house.expert.trials import Trials, load
from hearts_arena.house.searching import samples_in
from hearts_arena.rules import masks
from hearts_arena.rules.cards import Card, cards_of
from hearts_arena.rules.variants import PASS_SIZE
from hearts_arena.rules.view import View

DEFAULT_SAMPLES = 600

_PASSES_TRIED = 12
_FIRST_DEALS, _MOST_DEALS = 64, 256  # The deals come in batches of these sizes, between which moves are dropped.
_NETWORK_WORTH = 48  # The network's first thought counts as much as so many deals.
_USUAL_VARIANCE = 16.0  # This is that of the gap between two moves on one deal.
_DOUBT = 2.0  # A move is dropped once it trails the best by this many standard errors.

load()


class Expert(Bot):
    """`house:expert` plays its promising moves out on up to `samples` likely deals, and plays to win the game."""

    samples: ClassVar[int] = DEFAULT_SAMPLES

    @classmethod
    def setup(cls, params: Mapping[str, str]) -> None:
        cls.samples = samples_in(params, "house:expert", cls.samples)

    def pass_cards(self, view: View) -> tuple[Card, ...]:
        trials = Trials(view, self.rng)
        return cards_of(_race(view, trials, _promising_passes(trials), self.samples))

    def play(self, view: View) -> Card:
        if len(view.legal) == 1:
            return view.legal[0]
        trials = Trials(view, self.rng)
        return cards_of(_race(view, trials, trials.first_thoughts(), self.samples))[0]

    def estimates(self, view: View) -> dict[Card, float]:
        """This method returns the points that the seat can expect in this round after each legal card.

        They include those already taken, and a moon counts by how it moves the seat against the table's mean. Totals
        play no part, so near the end of a game `play` may prefer another card. During the pass, each card is passed
        with the two that the network would add.
        """
        return estimate(view, self.rng, self.samples)


def estimate(view: View, rng: Random, samples: int) -> dict[Card, float]:
    """This function is `Expert.estimates`, on so many deals."""
    if not view.legal:
        raise ValueError("no move is due from this seat")
    costs = _mean_costs(view, rng, [masks.BITS[card] for card in view.legal], samples)
    return dict(zip(view.legal, costs, strict=True))


def estimate_passes(view: View, passes: Iterable[Iterable[str]], rng: Random, samples: int) -> list[float]:
    """This function returns each pass's expected cost, as `Expert.estimates` defines it."""
    if not view.passing:
        raise ValueError("no pass is due from this seat")
    return _mean_costs(view, rng, pass_masks(view, passes), samples)


def _mean_costs(view: View, rng: Random, moves: Sequence[int], samples: int) -> list[float]:
    trials, sums, weight, done = Trials(view, rng), np.zeros(len(moves)), 0.0, 0
    while count := trials.affordable(min(_MOST_DEALS, samples - done), len(moves)) or int(not done):
        scores, weights = trials.run(moves, count)
        sums += (weights[:, None] * round_costs(scores, view)).sum(axis=0)
        weight, done = weight + weights.sum(), done + count
    means: list[float] = (sums / weight).tolist()
    return means


def _promising_passes(trials: Trials) -> dict[int, float]:
    """This function builds passes a card at a time. It keeps those on which the network gives up the fewest points."""
    passes = {0: 0.0}
    for _ in range(PASS_SIZE):
        longer: dict[int, float] = {}
        for number, (chosen, lost) in enumerate(passes.items()):
            if number and not trials.affordable(1, 0):
                break
            for card, more in trials.first_thoughts(chosen).items():
                longer[chosen | card] = min(lost + more, longer.get(chosen | card, np.inf))
        passes = {cards: longer[cards] for cards in sorted(longer, key=longer.__getitem__)[:_PASSES_TRIED]}
    return passes


def _race(view: View, trials: Trials, thoughts: Mapping[int, float], samples: int) -> int:
    """This function returns the cheapest move, from the network's first thoughts and as many deals as it takes."""
    moves, prior = np.array(list(thoughts)), np.array(list(thoughts.values()))
    costs, weights, means, done = np.empty((0, len(moves))), np.empty(0), prior, 0
    while len(moves) > 1:
        count = trials.affordable(min(max(_FIRST_DEALS, done), _MOST_DEALS, samples - done), len(moves))
        if not count:
            break
        scores, more = trials.run(moves.tolist(), count)
        costs, weights, done = np.vstack([costs, game_costs(scores, view)]), np.append(weights, more), done + count
        shares = (weights / weights.sum())[:, None]
        deals = 1 / (shares**2).sum()  # So many deals of equal weight would tell as much.
        sampled = (shares * costs).sum(axis=0)
        means = (deals * sampled + _NETWORK_WORTH * prior) / (deals + _NETWORK_WORTH)
        best = means.argmin()
        variances = (shares * (costs - costs[:, [best]] - (sampled - sampled[best])) ** 2).sum(axis=0)
        errors = np.sqrt(deals * variances + _NETWORK_WORTH * _USUAL_VARIANCE) / (deals + _NETWORK_WORTH)
        kept = means - means[best] <= _DOUBT * errors
        moves, prior, costs, means = moves[kept], prior[kept], costs[:, kept], means[kept]
    return int(moves[means.argmin()])
