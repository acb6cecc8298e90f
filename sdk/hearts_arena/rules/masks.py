"""This module lets the rest of the project read the engine's state as bitmasks, where speed matters.

A mask is a set of cards held in an `int`, in which bit `card.id` stands for the card. `cards.mask_of` and
`cards.cards_of` convert between the two. Code outside `rules/` calls the functions here and never reads a private slot,
so the engine may change its slots freely. None of this is part of the public SDK.
"""

from collections.abc import Callable, Iterable
from operator import attrgetter
from typing import Generic, TypeVar

from hearts_arena.rules.cards import DECK, Card
from hearts_arena.rules.facts import FACTS
from hearts_arena.rules.round import Round, View
from hearts_arena.rules.trick import Trick

_Source = TypeVar("_Source")

BITS: dict[Card, int] = {card: card._bit for card in DECK}

# The table calls these two at every decision, so they add no Python call of their own.
view_of = Round._view
"""`view_of(round_, seat, time_left)` is `Round.view` with a clock."""
turn_of: Callable[[Round], int | None] = attrgetter("_turn")
"""`turn_of(round_)` is `Round.turn`."""
sampler_of = View._shared_sampler
"""`sampler_of(view)` is the `Sampler` behind `view.sample`."""
leader_and_cards: Callable[[Trick], tuple[int, tuple[Card, ...]]] = attrgetter("_leader", "_cards")
"""`leader_and_cards(trick)` is a finished trick as plain values."""


def set_time_left(view: View, seconds: float) -> None:
    """This function corrects the clock of a view that no bot has seen yet."""
    view._time_left = seconds


def hand_of(view: View) -> int:
    """This function returns `view.hand` as a mask."""
    return view._hand


def legal_of(view: View) -> int:
    """This function returns `view.legal` as a mask."""
    return view._legal


def passes_in(view: View) -> tuple[int, int]:
    """This function returns `view.passed` and `view.received` as masks."""
    return view._passed, view._received


def decision_of(
    view: View,
) -> tuple[int, int, int, int, tuple[Card, ...], tuple[Trick, ...], tuple[int, ...], bool, float]:
    """This function returns, in one call, all of a view that a new prompt may change.

    The values are the round's number, the hand's mask, the legal mask, the trick's leader (0 if unknown), the trick's
    cards, the finished tricks, the points, whether hearts are broken, and the time left.
    """
    return (
        view._round_number,
        view._hand,
        view._legal,
        view._leader or 0,
        view._trick,
        view._tricks,
        view._points,
        view._hearts_broken,
        view._time_left,
    )


def hands_of(round_: Round) -> list[int]:
    """This function returns each seat's hand as a mask. The list is the round's own: the caller must not change it."""
    return round_._hands


def passes_of(round_: Round) -> tuple[int, ...]:
    """This function returns each seat's pass as a mask, which is 0 for a seat that has not passed."""
    return round_._passed


def tricks_of(round_: Round) -> tuple[Trick, ...]:
    """This function returns the round's finished tricks, oldest first."""
    return round_._tricks


def open_trick_of(round_: Round) -> tuple[int, tuple[Card, ...], bool]:
    """This function returns the leader and the cards of the trick on the table, and whether hearts are broken."""
    return round_._leader, round_._trick, round_._broken


def leaders_and_cards(tricks: Iterable[Trick]) -> list[tuple[int, tuple[Card, ...]]]:
    """This function returns each finished trick as plain values, which are quick to read and to hash."""
    return list(map(leader_and_cards, tricks))


class LazyView(View, Generic[_Source]):
    """A `LazyView` decodes each fact from `source` when it is first read. Most bots read only a few.

    A subclass calls `decode_with` once to say how.
    """

    def __init__(self, source: _Source, time_left: float) -> None:
        self._source = source
        self._time_left = time_left

    @classmethod
    def decode_with(cls, **decoders: Callable[[_Source], object]) -> None:
        """This method takes one decoder for each of `FACTS`, named without the underscore. Sets of cards are masks."""
        for slot in FACTS:
            setattr(cls, slot, _LazyFact(slot, decoders[slot.removeprefix("_")]))


class _LazyFact(Generic[_Source]):
    """A `_LazyFact` stores its value in the view's own dictionary, where later reads find it first."""

    def __init__(self, slot: str, decode: Callable[[_Source], object]) -> None:
        self._slot = slot
        self._decode = decode

    def __get__(self, view: LazyView[_Source], owner: type) -> object:
        value = view.__dict__[self._slot] = self._decode(view._source)
        return value
