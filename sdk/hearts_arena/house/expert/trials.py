"""This module tries moves from one view on likely deals, with the network playing every seat, within the clock."""

from __future__ import annotations

import time
from collections.abc import Sequence
from functools import cached_property
from random import Random

import numpy as np
from numpy.typing import NDArray

from hearts_arena.engine.arrays import Vector
from hearts_arena.engine.dealing import Dealer, deal_all
from hearts_arena.engine.kernel import Kernel
from hearts_arena.engine.playout import Turn, Work, play_deals
from hearts_arena.engine.position import NOBODY, Position, position_of, voids_ahead
from hearts_arena.engine.rollouts import Rollouts
from hearts_arena.house.expert.features import PASS
from hearts_arena.house.expert.inference import Evidence, weigh_deals
from hearts_arena.house.expert.policy import (
    MOST_CARDS,
    POINT,
    Memory,
    choose_card,
    complete_pass,
    kind_of,
    list_costs,
    passing_turn,
)
from hearts_arena.house.expert.weights import network_for, networks
from hearts_arena.rules import masks
from hearts_arena.rules.cards import JACK, QUEEN, mask_of
from hearts_arena.rules.view import View

_DRAWS_PER_DEAL = 3  # So many deals are weighed for each one that is played out.
# These are generous guesses at the seconds that one card of a playout takes. They only say how much to start on.
_COMPILED_SECONDS, _INTERPRETED_SECONDS = 3e-7, 6e-5


@Kernel
def _by_network(memory: Memory, position: Position, work: Work) -> tuple[int, int]:
    return play_deals(choose_card, complete_pass, memory, position, work)


@Kernel
def _list_costs(turn: Turn, kind: int, memory: Memory, cards: Vector, costs: Vector) -> int:
    return list_costs(turn, kind, memory, cards, costs)


def load() -> None:
    """This function reads the weights and compiles what it can, so that no decision has to."""
    networks()
    for kernel in (deal_all, weigh_deals, _by_network, _list_costs):
        kernel.load()


def thinking_seconds(time_left: float) -> float:
    """This function returns the most that a decision may take.

    The time left includes the bank, which has to last the game. A quarter also leaves room for a machine that stalls.
    """
    return min(time_left / 4, 0.1 + time_left / 50)


class Trials:
    """`Trials` holds what all the playouts of one decision share."""

    def __init__(self, view: View, rng: Random) -> None:
        self._deadline = time.monotonic() + thinking_seconds(view.time_left)
        self._view, self._rng = view, rng
        players, giver = view.rules.players, view.seat if masks.passes_in(view)[0] & QUEEN else NOBODY
        self._memory = Memory(networks()[network_for(view.rules)], players, giver, view.pass_offset % players)
        self._position = position_of(view)

    @cached_property
    def evidence(self) -> Evidence:
        return Evidence(self._view, self._position, self._memory)

    @cached_property
    def _dealer(self) -> Dealer:
        return Dealer(self._view)

    def first_thoughts(self, chosen: int = 0) -> dict[int, float]:
        """This method returns how many points dearer than the best the network finds each distinct card.

        In a pass, the cards are those that could follow `chosen`.
        """
        view, position, hand = self._view, self._position, masks.hand_of(self._view)
        if view.passing:
            turn = passing_turn(hand, chosen, view.rules.jack_of_diamonds, self._memory)
        else:
            waiting = view.rules.players - 1 - len(view.trick)
            turn = Turn(
                *(view.seat, hand, masks.legal_of(view), mask_of(view.unseen)),
                *(position.trick, position.led, position.best, position.winner, waiting),
                voids=voids_ahead(position.voids, view.seat, waiting, view.rules.players),
                taker=position.taker,
                jack=JACK if view.rules.jack_of_diamonds else 0,
                random=0,
            )
        cards, costs = np.zeros((2, MOST_CARDS), np.int64)
        count = _list_costs(turn, PASS if view.passing else kind_of(turn), self._memory, cards, costs)
        return dict(zip(cards[:count].tolist(), ((costs[:count] - costs[:count].min()) / POINT).tolist(), strict=True))

    def affordable(self, deals: int, moves: int) -> int:
        """This method returns how many of `deals` there is time to try so many moves on."""
        each_card = _COMPILED_SECONDS if _by_network.is_compiled else _INTERPRETED_SECONDS
        left = len(self._view.hand) * self._view.rules.players
        cards = moves * left + _DRAWS_PER_DEAL * (len(self._view.tricks) + 4) * self._view.rules.players
        return int(min(deals, max(0.0, self._deadline - time.monotonic()) / (cards * each_card)))

    def run(self, moves: Sequence[int], count: int) -> tuple[NDArray[np.int32], NDArray[np.float64]]:
        """This method returns the scores as `[deal, move, seat]` on at most `count` deals, and each deal's weight."""
        dealer, evidence, rollouts = self._dealer, self.evidence, Rollouts(self._view, _by_network, self._memory)
        if not evidence.exists:
            return np.asarray(rollouts.scores(dealer.deal(self._rng, count), moves)), np.ones(count)
        deals = dealer.deal(self._rng, _DRAWS_PER_DEAL * count)
        running = evidence.weigh(deals).cumsum()
        # Each deal is kept as often as its weight says. Playouts do not vary, so one that is kept twice counts twice.
        step = running[-1] / count
        times = np.diff(np.floor(running / step + self._rng.random()), prepend=0)
        return np.asarray(rollouts.scores(deals[times > 0], moves)), times[times > 0] * step
