"""Plays the policy that train.py made, for many games at once.

To compare two checkpoints in this folder:

    hearts compare "examples/learner?weights=new.npz" examples/learner
"""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import ClassVar, Self

import policy

from hearts_arena import Bot, Card, View


class Learner(Bot):
    network: ClassVar[policy.Policy]

    @classmethod
    def setup(cls, params: Mapping[str, str]) -> None:
        for name in params:
            if name != "weights":
                raise ValueError(f"this bot has no parameter {name!r}: its only one is weights")
        path = Path(__file__).parent / params.get("weights", "weights.npz")
        if not path.is_file():
            raise ValueError(f"there is no checkpoint {path}: make one with train.py --out")
        cls.network = policy.Policy.load(path)

    @classmethod
    def pass_batch(cls, bots: Sequence[Self], views: Sequence[View]) -> list[list[Card]]:
        return cls._best_cards(views, 3)

    @classmethod
    def play_batch(cls, bots: Sequence[Self], views: Sequence[View]) -> list[Card]:
        return [card for (card,) in cls._best_cards(views, 1)]

    def pass_cards(self, view: View) -> list[Card]:
        return self.pass_batch([self], [view])[0]

    def play(self, view: View) -> Card:
        return self.play_batch([self], [view])[0]

    @classmethod
    def _best_cards(cls, views: Sequence[View], count: int) -> list[list[Card]]:
        scores = cls.network.scores(policy.encode(views), policy.legal_mask(views))
        return [[Card.from_id(id) for id in ids] for ids in (-scores).argsort()[:, :count].tolist()]
