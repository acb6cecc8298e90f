"""Plays the policy that train.py made, for many games at once.

To compare two checkpoints in this folder:

    hearts compare "examples/learner?weights=new.npz" examples/learner
"""

from collections.abc import Mapping
from pathlib import Path
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray
from policy import Judgement, Policy

from hearts_arena.env import PolicyBot


class Learner(PolicyBot):
    policy: ClassVar[Policy]

    @classmethod
    def setup(cls, params: Mapping[str, str]) -> None:
        for name in params:
            if name != "weights":
                raise ValueError(f"this bot has no parameter {name!r}: its only one is weights")
        path = Path(__file__).parent / params.get("weights", "weights.npz")
        if not path.is_file():
            raise ValueError(f"there is no checkpoint {path}: make one with train.py --out")
        cls.policy = Policy.load(path)

    @classmethod
    def act(cls, observations: NDArray[np.uint8], masks: NDArray[np.bool_]) -> NDArray[np.intp]:
        return Judgement(cls.policy, observations, masks).scores.argmax(axis=1)
