"""This module holds `SelfPlay`, in which one policy plays every seat of many tables."""

from dataclasses import dataclass
from operator import index

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hearts_arena.env.observation import Masks, Observations
from hearts_arena.env.tables import Integers, Tables
from hearts_arena.rules import masks
from hearts_arena.rules.cards import cards_of
from hearts_arena.rules.legality import IllegalMove
from hearts_arena.rules.scoring import game_ends
from hearts_arena.rules.variants import DECKS, STANDARD, Rules, checked_rules

MAX_TABLES = 1 << 20


@dataclass(frozen=True, eq=False)
class Step:
    """A `Step` has a row for each table. Its arrays are new, so the caller may keep them.

    `observations` and `masks` are for the `seats` that move next. `rewards` is `[table, seat]`, and is what the last
    action led to. Where that ended an episode, `done` is true, and the observation is the next episode's first.
    """

    observations: Observations
    masks: Masks
    seats: Integers
    rewards: NDArray[np.float32]
    done: NDArray[np.bool_]


class SelfPlay:
    """`SelfPlay` plays games at many `tables`. An episode is one round of a game, or with `whole_game` all of it."""

    def __init__(
        self, tables: int, rules: Rules = STANDARD, seed: int | None = None, *, whole_game: bool = False
    ) -> None:
        if not 1 <= index(tables) <= MAX_TABLES:
            raise ValueError(f"tables must be from 1 to {MAX_TABLES:,}, not {tables:,}")
        self._rules = checked_rules(rules)
        self._whole_game = whole_game
        self._rng = np.random.default_rng(seed)
        self._tables = Tables(tables, rules)
        self._deck = np.array([masks.BITS[card] for card in cards_of(DECKS[rules.players])], np.int64)
        self._totals = np.zeros((tables, rules.players), np.int64)
        self._rounds_played = np.zeros(tables, np.int64)
        self._has_begun = False

    def reset(self, seed: int | None = None) -> Step:
        """This method starts a new game at every table."""
        if seed is not None:
            self._rng = np.random.default_rng(seed)
        self._totals[:], self._rounds_played[:], self._has_begun = 0, 0, True
        self._deal(np.arange(len(self._totals), dtype=np.int64))
        return self._step(np.zeros(self._totals.shape, np.float32), np.zeros(len(self._totals), np.bool_))

    def step(self, actions: ArrayLike) -> Step:
        """This method takes a card's id for each table. If one is illegal, it raises, and no table has moved."""
        ended = self._tables.move(self._checked(actions))
        rewards, done = (-self._tables.scores).astype(np.float32), np.zeros(len(self._totals), np.bool_)
        if len(ended):
            self._totals[ended] += self._tables.scores[ended]
            self._rounds_played[ended] += 1
            games = zip(self._totals[ended].tolist(), self._rounds_played[ended].tolist(), strict=True)
            over = ended[[game_ends(totals, rounds, self._rules) for totals, rounds in games]]
            self._totals[over], self._rounds_played[over] = 0, 0
            done[over if self._whole_game else ended] = True
            self._deal(ended)
        return self._step(rewards, done)

    def _checked(self, actions: ArrayLike) -> Integers:
        if not self._has_begun:
            raise RuntimeError("call reset() before step()")
        given, count = np.asarray(actions), len(self._totals)
        if given.shape != (count,) or given.dtype.kind not in "iu":
            found = f"has the shape {given.shape} and the type {given.dtype}"
            raise ValueError(f"`actions` must hold a whole number for each of {count:,} tables, and this one {found}")
        card_ids = given.astype(np.int64)
        if illegal := self._tables.first_illegal(card_ids):
            raise IllegalMove("table {}: {}. No table has moved".format(*illegal))
        return card_ids

    def _deal(self, tables: Integers) -> None:
        decks = self._rng.permuted(np.tile(self._deck, (len(tables), 1)), axis=1)
        hands = decks.reshape(len(tables), self._rules.players, -1).sum(axis=2)
        self._tables.begin(tables, hands, self._rounds_played[tables], self._totals[tables])

    def _step(self, rewards: NDArray[np.float32], done: NDArray[np.bool_]) -> Step:
        return Step(self._tables.observations(), self._tables.masks(), self._tables.seats, rewards, done)
