"""This module holds `PolicyBot`, with which a policy that was trained on observations plays anywhere."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from hearts_arena.bot import Bot
from hearts_arena.env.observation import Masks, Observations, encode_all
from hearts_arena.rules import masks
from hearts_arena.rules.cards import Card
from hearts_arena.rules.variants import PASS_SIZE
from hearts_arena.rules.view import View


class PolicyBot(Bot):
    """A `PolicyBot` needs one method, `act`, which decides for many games at once."""

    @classmethod
    def act(cls, observations: Observations, masks: Masks) -> ArrayLike:
        """This method must return a card's id for each row, at which that row's mask is true."""
        raise NotImplementedError(f"{cls.__name__} needs a class method act(cls, observations, masks)")

    @classmethod
    def pass_batch(cls, bots: Sequence[Self], views: Sequence[View]) -> list[list[Card]]:
        passes: list[list[Card]] = [[] for _ in views]
        chosen = [0] * len(views)
        for _ in range(PASS_SIZE):
            for row, card in enumerate(_ask(bots[0], views, chosen)):
                passes[row].append(card)
                chosen[row] |= masks.BITS[card] & masks.hand_of(views[row])  # The table refuses any other card.
        return passes

    @classmethod
    def play_batch(cls, bots: Sequence[Self], views: Sequence[View]) -> list[Card]:
        return _ask(bots[0], views, [0] * len(views))

    def pass_cards(self, view: View) -> list[Card]:
        return self.pass_batch([self], [view])[0]

    def play(self, view: View) -> Card:
        return self.play_batch([self], [view])[0]


def _ask(bot: PolicyBot, views: Sequence[View], chosen: Sequence[int]) -> list[Card]:
    """This function calls `act` on an instance, so that it works whether or not the author wrote @classmethod."""
    actions = np.asarray(bot.act(*encode_all(views, chosen)))
    if actions.shape != (len(views),) or actions.dtype.kind not in "iu":
        found = f"has the shape {actions.shape} and the type {actions.dtype}"
        raise ValueError(f"act must return a whole number for each of its {len(views)} rows, and its answer {found}")
    return [Card.from_id(action) for action in actions.tolist()]
