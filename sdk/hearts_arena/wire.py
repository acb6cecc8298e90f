"""Turns the SDK's values into protobuf messages and back."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import Any, cast

from hearts_arena.bot import GameResult, RoundResult
from hearts_arena.rules.cards import DECK, Card
from hearts_arena.rules.trick import Trick, trick_of
from hearts_arena.rules.variants import Rules
from hearts_arena.rules.view import View
from hearts_arena.v1 import cards_pb2, referee_pb2

CARDS: dict[int, Card] = {card.id + 1: card for card in DECK}
_BITS = {number: card._bit for number, card in CARDS.items()}
_shared_rules = lru_cache(maxsize=64)(Rules)


def numbers(cards: Iterable[Card]) -> list[cards_pb2.Card.ValueType]:
    return cast("list[cards_pb2.Card.ValueType]", [card.id + 1 for card in cards])


def cards_from(numbers: Iterable[int]) -> tuple[Card, ...]:
    return tuple([CARDS[number] for number in numbers])


def rules_message(rules: Rules) -> cards_pb2.Rules:
    return cards_pb2.Rules(
        players=rules.players,
        passing=rules.passing,
        jack_of_diamonds=rules.jack_of_diamonds,
        queen_waits=rules.queen_waits,
        queen_breaks_hearts=rules.queen_breaks_hearts,
        target=rules.target,
    )


def rules_from(message: cards_pb2.Rules) -> Rules:
    return _shared_rules(
        message.players,
        message.passing,
        message.jack_of_diamonds,
        message.queen_waits,
        message.queen_breaks_hearts,
        message.target,
    )


def round_result_from(message: referee_pb2.RoundOver, rules: Rules) -> RoundResult:
    return RoundResult(
        seat=message.seat,
        round_number=message.round_number,
        tricks=_tricks_from(message.tricks, rules),
        points=tuple(message.points),
        totals=tuple(message.totals),
        moon=message.moon if message.HasField("moon") else None,
    )


def game_result_from(message: referee_pb2.GameOver) -> GameResult:
    return GameResult(
        game_id=message.game_id,
        seat=message.seat,
        seats=tuple(seat.bot for seat in message.seats),
        totals=tuple(seat.total for seat in message.seats),
        places=tuple(seat.place for seat in message.seats),
        faults=tuple(seat.faults for seat in message.seats),
        forfeited=tuple(seat.forfeited for seat in message.seats),
    )


def _tricks_from(messages: Iterable[cards_pb2.Trick], rules: Rules) -> tuple[Trick, ...]:
    return tuple([trick_of(cards_from(trick.cards[:]), trick.leader, rules) for trick in messages])


def _mask_from(numbers: Iterable[int]) -> int:
    return sum([_BITS[number] for number in numbers])


class _Decoded:
    """A fact of a view that is decoded when it is first read, and then kept in the instance."""

    def __init__(self, decode: Callable[[cards_pb2.View], object]) -> None:
        self._decode = decode

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, view: WireView, owner: type) -> Any:
        value = view.__dict__[self._name] = self._decode(view._message)
        return value


def _decoded(decode: Callable[[cards_pb2.View], object]) -> Any:
    return _Decoded(decode)


class WireView(View):
    """The view in a prompt. Most bots read a few of its facts, so the rest are never decoded.

    Slicing a repeated field copies it in one call, which is faster than iterating over it.
    """

    _seat = _decoded(lambda view: view.seat)
    _rules = _decoded(lambda view: rules_from(view.rules))
    _round_number = _decoded(lambda view: view.round_number)
    _hand = _decoded(lambda view: _mask_from(view.hand[:]))
    _legal = _decoded(lambda view: _mask_from(view.legal[:]))
    _trick = _decoded(lambda view: cards_from(view.trick.cards[:]))
    _leader = _decoded(lambda view: view.trick.leader if view.HasField("trick") else None)
    _tricks = _decoded(lambda view: _tricks_from(view.tricks, rules_from(view.rules)))
    _passed = _decoded(lambda view: _mask_from(view.passed[:]))
    _received = _decoded(lambda view: _mask_from(view.received[:]))
    _hearts_broken = _decoded(lambda view: view.hearts_broken)
    _points = _decoded(lambda view: tuple(view.points[:]))
    _totals = _decoded(lambda view: tuple(view.totals[:]))

    def __init__(self, message: cards_pb2.View, time_left: float) -> None:
        self._message = message
        self._time_left = time_left
