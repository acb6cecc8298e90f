"""This module draws random numbers that are the same compiled and interpreted.

The generator is multiply-with-carry in base 2**31. Its state never overflows 63 bits, so Python's integers and the
machine's agree. Each deal has a seed of its own, so results do not depend on how the work is cut into calls.
"""

from __future__ import annotations

from random import Random
from typing import TYPE_CHECKING

from hearts_arena.engine.arrays import Vector
from hearts_arena.rules.sampling import as_random

if TYPE_CHECKING:
    from numpy.random import Generator

RANDOM_BITS = 31
RANDOM_MASK = (1 << RANDOM_BITS) - 1
_MULTIPLIER = 1_900_000_668  # Times 2**31, less 1, this is a safe prime, which makes the period about 2**61.


def draw_seeds(rng: Random | Generator, count: int) -> Vector:
    """This function returns 64 random bits for each of `count` deals."""
    return memoryview(bytearray(as_random(rng).randbytes(8 * count))).cast("q")


def first_state(seed: int) -> int:
    return seed & (1 << 61) - 1 | 1


def advance(state: int) -> int:
    return _MULTIPLIER * (state & RANDOM_MASK) + (state >> RANDOM_BITS)


def below(state: int, count: int) -> int:
    """This function turns a state into a number from 0 to `count - 1`."""
    return (state & RANDOM_MASK) * count >> RANDOM_BITS


def any_card(cards: int, state: int) -> int:
    """This function returns one card of a mask, each as likely as the others."""
    skipped = below(state, cards.bit_count())
    # A binary search with no branches, since the processor could not predict them.
    start = 0
    for width in (32, 16, 8, 4, 2, 1):
        start += width * ((cards & (1 << start + width) - 1).bit_count() <= skipped)
    return 1 << start
