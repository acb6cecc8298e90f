"""This module deals the unseen cards as `view.sample` does, many times over, from the counts of the same `Sampler`."""

from __future__ import annotations

from random import Random

import numpy as np
from numpy.typing import NDArray

from hearts_arena.engine.arrays import Matrix, Vector
from hearts_arena.engine.chance import RANDOM_BITS, RANDOM_MASK, advance, below, draw_seeds, first_state
from hearts_arena.engine.kernel import Kernel
from hearts_arena.rules import masks
from hearts_arena.rules.sampling import PerSeat, Sampler, less
from hearts_arena.rules.view import View

Masks = NDArray[np.int64]

# A row of `splits` is one way to share out a group of cards. These are its columns. The rows to choose among lie
# together, and the first whose `_UP_TO` is above a random number is taken. `_NEXT` is the first row for the next group.
_UP_TO, _NEXT, _FIRST_SHARE = range(3)


class Dealer:
    """A `Dealer` draws the deals that fit one view, each as likely as the others."""

    def __init__(self, view: View) -> None:
        sampler = masks.sampler_of(view)
        self._known = np.array(sampler.known, np.int64)
        self._cards = np.array([masks.BITS[card] for _, group in sampler.groups for card in group], np.int64)
        self._splits = np.array(_rows_of(sampler), np.int64).reshape(-1, _FIRST_SHARE + len(sampler.known))

    def deal(self, rng: Random | np.random.Generator, count: int) -> Masks:
        """This method returns an array `[deal, seat]`."""
        deals = np.empty((count, len(self._known)), np.int64)
        deal_all(self._known, self._cards, self._splits, draw_seeds(rng, count), self._cards.copy(), deals)
        return deals


def _rows_of(sampler: Sampler) -> list[list[int]]:
    rows: list[list[int]] = []
    first_rows: dict[tuple[int, PerSeat], int] = {}

    def first_row(group: int, missing: PerSeat) -> int:
        if group < len(sampler.groups) and (group, missing) not in first_rows:
            splits, deals_up_to = sampler.splits(group, missing)
            first_rows[group, missing] = len(rows)
            added = [[(n << RANDOM_BITS) // deals_up_to[-1], 0, *s] for s, n in zip(splits, deals_up_to, strict=True)]
            rows.extend(added)
            for row, split in zip(added, splits, strict=True):
                row[_NEXT] = first_row(group + 1, less(missing, split))
        return first_rows.get((group, missing), 0)

    first_row(0, sampler.missing)
    return rows


@Kernel
def deal_all(known: Vector, cards: Vector, splits: Matrix, seeds: Vector, pile: Vector, deals: Matrix) -> None:
    """This function fills `deals`. `cards` has the groups one after another, and `pile` is room to shuffle them in."""
    players = len(known)
    for deal in range(len(seeds)):
        state = first_state(seeds[deal])
        for seat in range(players):
            deals[deal, seat] = known[seat]
        for place in range(len(cards)):
            pile[place] = cards[place]
        row = place = 0
        while place < len(cards):
            state = advance(state)
            while splits[row, _UP_TO] <= state & RANDOM_MASK:
                row += 1
            end = place
            for seat in range(players):
                end += splits[row, _FIRST_SHARE + seat]
            for seat in range(players):
                hand = 0
                for _ in range(splits[row, _FIRST_SHARE + seat]):
                    state = advance(state)
                    drawn = place + below(state, end - place)
                    hand |= pile[drawn]
                    pile[drawn] = pile[place]
                    place += 1
                deals[deal, seat] |= hand
            row = splits[row, _NEXT]


def first_misfit(view: View, deals: Masks) -> int:
    """This function returns the number of the first deal that does not fit the view, or -1."""
    sampler = masks.sampler_of(view)
    known, possible, sizes = np.array([sampler.known, sampler.possible, sampler.sizes], np.int64)
    return find_misfit(known, possible, sizes, deals)


@Kernel
def find_misfit(known: Vector, possible: Vector, sizes: Vector, deals: Matrix) -> int:
    for deal in range(len(deals)):
        dealt = 0
        for seat in range(len(known)):
            hand = deals[deal, seat]
            if known[seat] & ~hand or hand & (dealt | ~possible[seat]) or hand.bit_count() != sizes[seat]:
                return deal
            dealt |= hand
    return -1
