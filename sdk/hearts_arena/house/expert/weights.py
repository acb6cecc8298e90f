"""This module loads the networks of `house:expert`, which scripts/train_expert.py makes."""

from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from hearts_arena.engine.network import WIDTH
from hearts_arena.rules.variants import Rules

FILE = Path(__file__).with_name("weights.npz")
USUAL, OTHER = "usual", "other"


def network_for(rules: Rules) -> str:
    """This function names the network for a game. Table sizes and the jack change good play, and other rules hardly."""
    return USUAL if rules.players == 4 and not rules.jack_of_diamonds else OTHER


@cache
def networks() -> dict[str, NDArray[np.int8]]:
    """This function returns each network's weights by its name."""
    with np.load(FILE) as stored:
        return {name: _aligned(stored[name]) for name in (USUAL, OTHER)}


def _aligned(weights: NDArray[np.int8]) -> NDArray[np.int8]:
    """This function copies weights so that no row spans two lines of the processor's cache, which saves an eighth."""
    room = np.empty(weights.size + WIDTH, np.int8)
    start = -room.ctypes.data % WIDTH
    copy = room[start : start + weights.size].reshape(weights.shape)
    copy[:] = weights
    return copy
