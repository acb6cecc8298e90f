"""This module holds many rounds in arrays, and observes them. `SelfPlay` and `dataset` are built on it."""

from typing import get_type_hints

import numpy as np
from numpy.typing import NDArray

from hearts_arena.engine import observing, stepping
from hearts_arena.engine.arrays import Matrix
from hearts_arena.engine.observing import CARDS
from hearts_arena.engine.position import rule_values, suit_of
from hearts_arena.env.observation import LAYOUT, MOST_TOTAL, Masks, Observations, masks_of, observations_of, rule_words
from hearts_arena.rules.cards import Card
from hearts_arena.rules.legality import broken_rule
from hearts_arena.rules.variants import DECKS, MAX_ROUNDS, Rules, pass_offset

Integers = NDArray[np.int64]

_STARTS = observing.Starts(*(LAYOUT[name].start for name in observing.Starts._fields))
_IS_BY_SEAT = [hint == Matrix for hint in get_type_hints(stepping.Rounds, include_extras=True).values()]


class Tables:
    """`Tables` have one round each, under the same rules. Every table must be given one by `begin`."""

    def __init__(self, count: int, rules: Rules) -> None:
        observing.load()
        self._rules = rules
        self._rule_values = rule_values(rules)
        shapes = [(count, rules.players) if is_by_seat else (count,) for is_by_seat in _IS_BY_SEAT]
        self._rounds = stepping.Rounds(*(np.zeros(shape, np.int64) for shape in shapes))
        self._offsets = np.array([pass_offset(rules, number) % rules.players for number in range(MAX_ROUNDS)])
        self._rule_words = rule_words(rules)

    @property
    def seats(self) -> Integers:
        """This property holds the seat whose move is due at each table."""
        return np.array(self._rounds.seat)

    @property
    def scores(self) -> Integers:
        """This property is `[table, seat]`. A table's scores are 0 until its round is over."""
        return np.asarray(self._rounds.scores)

    def begin(self, tables: Integers, hands: Integers, numbers: Integers, totals: Integers) -> None:
        """This method starts a round at each of these tables, with that number in a game that has those totals."""
        for array in self._rounds:
            array[tables] = 0
        self._rounds.hands[tables], self._rounds.pass_offset[tables] = hands, self._offsets[numbers]
        behind = np.minimum(totals - totals.min(axis=1, keepdims=True), MOST_TOTAL)
        self._rounds.behind[tables] = (behind << observing.TOTAL_DIGITS * np.arange(self._rules.players)).sum(axis=1)
        self._rounds.to_target[tables] = np.clip(self._rules.target - totals.max(axis=1), 0, MOST_TOTAL)
        stepping.open_rounds(self._rule_values, self._rounds, tables)

    def first_illegal(self, actions: Integers) -> tuple[int, str] | None:
        """This method returns the first table whose action is not legal, with the reason."""
        is_legal = (actions >= 0) & (actions < CARDS) & (self._rounds.legal >> actions % CARDS & 1 != 0)
        if is_legal.all():
            return None
        rounds, table = self._rounds, int(is_legal.argmin())
        action, seat, best = int(actions[table]), int(rounds.seat[table]), int(rounds.best[table])
        if not 0 <= action < CARDS:
            return table, f"an action is a card's id, from 0 to {CARDS - 1}, and not {action}"
        card, hand = Card.from_id(action), int(rounds.hands[table, seat])
        rule = broken_rule(card, hand, best and suit_of(best), not rounds.tricks[table], self._rules)
        return (
            table,
            f"seat {seat} cannot {'pass' if rounds.passing[table] else 'play'} {card} (action {action}): {rule}",
        )

    def move(self, actions: Integers) -> Integers:
        """This method makes a legal move at every table, and returns the tables whose rounds are then over."""
        stepping.make_moves(self._rule_values, self._rounds, actions)
        return np.flatnonzero(self._rounds.legal == 0).astype(np.int64)

    def masks(self) -> Masks:
        return masks_of(self._rounds.legal)

    def observations(self) -> Observations:
        """This method observes each table from the seat whose move is due."""
        words = np.tile(self._rule_words, (len(self._rounds.seat), 1))
        observing.observe(self._rounds, _STARTS, DECKS[self._rules.players], words)
        return observations_of(words)
