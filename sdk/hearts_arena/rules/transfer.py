"""This module carries one seat's views to another process, as plain values that are quick to pickle.

Each view is sent as what has changed since the one before, so a sender and its receiver must see the same views.
"""

from operator import attrgetter
from typing import Any

from hearts_arena.rules.cards import DECK
from hearts_arena.rules.round import Round, View
from hearts_arena.rules.trick import Trick, trick_of
from hearts_arena.rules.variants import Rules

_id_of, _card_at = attrgetter("id"), DECK.__getitem__


class ViewSender:
    """A `ViewSender` encodes the views of one seat in one game, at moments when that seat has to decide."""

    __slots__ = ("_received", "_round", "_seat", "_tricks")

    def __init__(self, seat: int) -> None:
        self._seat = seat
        self._round: Round | None = None
        self._received = self._tricks = 0

    def encode(self, round_: Round, time_left: float) -> tuple[Any, ...]:
        seat, tricks, lasting = self._seat, round_._tricks, None
        if round_ is not self._round or round_._received[seat] != self._received:
            self._round, self._received, self._tricks = round_, round_._received[seat], 0
            lasting = round_._number, round_._passed[seat], self._received, round_._totals
        finished = []
        for done in tricks[self._tricks :]:
            finished.append((done._leader, bytes(map(_id_of, done._cards))))
        self._tricks, hand = len(tricks), round_._hands[seat]
        legal, leader = (hand, None) if round_._turn is None else (round_._legal, round_._leader)
        trick = bytes(map(_id_of, round_._trick))
        return lasting, finished, hand, legal, leader, trick, round_._broken, round_._points, time_left


class ViewReceiver:
    """A `ViewReceiver` decodes what one `ViewSender` has encoded."""

    __slots__ = ("_lasting", "_rules", "_seat", "_tricks")

    def __init__(self, seat: int, rules: Rules) -> None:
        self._seat, self._rules = seat, rules
        self._lasting: tuple[Any, ...] = ()
        self._tricks: tuple[Trick, ...] = ()

    def decode(self, values: tuple[Any, ...]) -> View:
        view, rules = object.__new__(View), self._rules
        lasting, finished, view._hand, view._legal, view._leader, trick, broken, points, time_left = values
        view._hearts_broken, view._points, view._time_left = broken, points, time_left
        if lasting is not None:
            self._lasting, self._tricks = lasting, ()
        for leader, cards in finished:
            self._tricks += (trick_of(tuple(map(_card_at, cards)), leader, rules),)
        view._round_number, view._passed, view._received, view._totals = self._lasting
        view._seat, view._rules, view._tricks, view._trick = (
            self._seat,
            rules,
            self._tricks,
            tuple(map(_card_at, trick)),
        )
        return view
