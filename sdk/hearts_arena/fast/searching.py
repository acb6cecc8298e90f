"""This module holds `deals` and `rollouts`, which check an author's arguments and pass them to the engine."""

from __future__ import annotations

from collections.abc import Iterable
from operator import index
from random import Random
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hearts_arena.engine.chance import draw_seeds
from hearts_arena.engine.dealing import Dealer, Masks, deal_all, find_misfit, first_misfit
from hearts_arena.engine.rollouts import Policy, Rollouts, at_random, by_author, by_rules, pass_masks
from hearts_arena.fast.policies import ready_to_call
from hearts_arena.rules import masks
from hearts_arena.rules.view import View

MAX_SAMPLES = 10_000_000


def load_engine() -> bool:
    """This function makes every call of this module quick from the first, and tells whether they are compiled."""
    for kernel in (deal_all, find_misfit, by_rules, at_random, by_author):
        kernel.load()
    return by_rules.is_compiled


def deals(view: View, rng: Random | np.random.Generator, samples: int) -> Masks:
    """This function returns an array `[sample, seat]` of hands, as masks.

    Every deal that fits what the seat knows is equally likely, as with `view.sample`.
    """
    return Dealer(view).deal(rng, _checked_count(samples))


def rollouts(
    view: View,
    rng: Random | np.random.Generator,
    samples: int | None = None,
    policy: Literal["rules", "random"] | Policy = "rules",
    *,
    deals: ArrayLike | None = None,
    passes: Iterable[Iterable[str]] | None = None,
) -> NDArray[np.int32]:
    """This function tries each legal card on the same deals, and returns the scores as `[card, sample, seat]`.

    The scores are those of the whole round, with the moon applied. `policy` makes every later move. With `deals`, which
    is an array `[sample, seat]` of masks, `samples` may be left out. During the pass, the seat passes each card with
    two more that the policy picks, or else makes each of `passes`.
    """
    if not view.legal:
        raise ValueError("no move is due from this seat, so there is nothing to try")
    if passes is not None and not view.passing:
        raise ValueError("no pass is due from this seat, so `passes` cannot be tried")
    moves = [masks.BITS[card] for card in view.legal] if passes is None else pass_masks(view, passes)
    player = _rollouts_by(policy, view)
    if deals is not None:
        hands = _checked_deals(view, deals, samples)
    elif samples is not None:
        hands = Dealer(view).deal(rng, _checked_count(samples))
    else:
        raise TypeError("rollouts needs a number of `samples`, or `deals`")
    return np.asarray(player.scores(hands, moves, draw_seeds(rng, len(hands)))).transpose(1, 0, 2)


def _rollouts_by(policy: str | Policy, view: View) -> Rollouts:
    if callable(policy):
        return Rollouts(view, by_author, ready_to_call(policy, view.time_left))
    if policy not in ("rules", "random"):
        raise ValueError(f'a policy is "rules", "random" or a function, not {policy!r:.60}')
    return Rollouts(view, by_rules if policy == "rules" else at_random)


def _checked_count(samples: int) -> int:
    if not 1 <= index(samples) <= MAX_SAMPLES:
        raise ValueError(f"samples must be from 1 to {MAX_SAMPLES:,}, not {samples:,}")
    return index(samples)


def _checked_deals(view: View, given: ArrayLike, samples: int | None) -> Masks:
    array, players = np.asarray(given), view.rules.players
    if array.dtype.kind not in "iu" or array.shape[1:] != (players,):
        found = f"has the shape {array.shape} and the type {array.dtype}"
        raise ValueError(f"`deals` must be an array [sample, seat] of masks for {players} seats, and this one {found}")
    if samples not in (None, _checked_count(len(array))):
        raise ValueError(f"there are {len(array):,} deals, but `samples` is {samples}: leave it out")
    hands = array.astype(np.int64, order="C")
    if (misfit := first_misfit(view, hands)) >= 0:
        try:
            view.with_hands(array[misfit])
        except ValueError as error:
            raise ValueError(f"deals[{misfit}]: {error}") from None
    return hands
