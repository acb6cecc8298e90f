"""This module turns the SDK's values into protobuf messages and back."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import fields
from functools import lru_cache
from operator import attrgetter
from typing import cast

from hearts_arena.bot import GameResult, RoundResult
from hearts_arena.rules import masks
from hearts_arena.rules.cards import DECK, Card
from hearts_arena.rules.trick import Trick, trick_of
from hearts_arena.rules.variants import Rules
from hearts_arena.v1 import cards_pb2, referee_pb2

CARDS: dict[int, Card] = {card.id + 1: card for card in DECK}
_bit_of = {number: masks.BITS[card] for number, card in CARDS.items()}.__getitem__
# `Rules` and its message have the same fields, which `./run generate` sees to.
_RULE_NAMES = [field.name for field in fields(Rules)]
_rule_values = attrgetter(*_RULE_NAMES)
_shared_rules = lru_cache(maxsize=64)(Rules)


def numbers(cards: Iterable[Card]) -> list[cards_pb2.Card.ValueType]:
    """This function returns the protocol's number for each card."""
    return cast("list[cards_pb2.Card.ValueType]", [card.id + 1 for card in cards])


def cards_from(numbers: Iterable[int]) -> tuple[Card, ...]:
    return tuple([CARDS[number] for number in numbers])


def rules_message(rules: Rules) -> cards_pb2.Rules:
    return cards_pb2.Rules(**dict(zip(_RULE_NAMES, _rule_values(rules), strict=True)))


def rules_from(message: cards_pb2.Rules) -> Rules:
    return _shared_rules(*_rule_values(message))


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
    return sum(map(_bit_of, numbers))


class WireView(masks.LazyView[cards_pb2.View]):
    """A `WireView` is the view in a prompt."""


# Slicing a repeated field copies it in one call, which is faster than iterating over it.
WireView.decode_with(
    seat=lambda view: view.seat,
    rules=lambda view: rules_from(view.rules),
    round_number=lambda view: view.round_number,
    hand=lambda view: _mask_from(view.hand[:]),
    legal=lambda view: _mask_from(view.legal[:]),
    trick=lambda view: cards_from(view.trick.cards[:]),
    leader=lambda view: view.trick.leader if view.HasField("trick") else None,
    tricks=lambda view: _tricks_from(view.tricks, rules_from(view.rules)),
    passed=lambda view: _mask_from(view.passed[:]),
    received=lambda view: _mask_from(view.received[:]),
    hearts_broken=lambda view: view.hearts_broken,
    points=lambda view: tuple(view.points[:]),
    totals=lambda view: tuple(view.totals[:]),
)
WireView.__name__ = "View"  # This is the name that an author sees in an AttributeError.
