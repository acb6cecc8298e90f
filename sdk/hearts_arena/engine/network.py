"""This module evaluates a network with one hidden layer, whose inputs are a few rows of a table of weights.

The arithmetic is on integers, so it is exact on any processor. `instructions.py` has the same sum on whole vectors.
"""

import numpy as np

from hearts_arena.engine.arrays import Weights

WIDTH = 64  # With a byte for each weight, a row is one line of the processor's cache.
SIGNS = np.repeat([1, -1], WIDTH // 2)


def evaluate(weights: Weights, rows: tuple[int, ...]) -> int:
    """This function adds up the rows and drops what is negative. It returns the first half's sum less the second's."""
    return int(np.maximum(np.asarray(weights).take(rows, 0).sum(0), 0) @ SIGNS)
