"""This module encodes prompts, which are most of the referee's work.

Setting a view's fields one by one cost more than all the rest of a decision. So this uses two facts of protobuf's
encoding: messages that are joined end to end are merged, and a field is a tag byte, a length and its
payload. What holds for a whole round is encoded once, each finished trick is added to that, and only the rest is new.
"""

import math
import struct
from functools import cache, lru_cache

from hearts_arena import wire
from hearts_arena.rules import masks
from hearts_arena.rules.cards import Card
from hearts_arena.rules.view import View
from hearts_arena.v1 import cards_pb2
from hearts_arena.v1 import referee_pb2 as pb

_V = cards_pb2.View
_EVENTS, _VIEW, _HAND, _LEGAL, _TRICK, _TRICKS, _PASSED, _RECEIVED, _CARDS = (
    number << 3 | 2
    for number in (
        *(pb.PlayResponse.EVENTS_FIELD_NUMBER, pb.Prompt.VIEW_FIELD_NUMBER, _V.HAND_FIELD_NUMBER),
        *(_V.LEGAL_FIELD_NUMBER, _V.TRICK_FIELD_NUMBER, _V.TRICKS_FIELD_NUMBER, _V.PASSED_FIELD_NUMBER),
        *(_V.RECEIVED_FIELD_NUMBER, cards_pb2.Trick.CARDS_FIELD_NUMBER),
    )
)
_PROMPT = pb.Event.PROMPT_FIELD_NUMBER
_pack_seconds = struct.Struct("<Bd").pack
_SECONDS_LEFT_TAG = pb.Prompt.SECONDS_LEFT_FIELD_NUMBER << 3 | 1
_DECISIONS = [pb.Prompt(decision=kind).SerializeToString() for kind in (pb.DECISION_PLAY, pb.DECISION_PASS)]
# These are the bytes before a field's payload, by its tag and the payload's length.
_STARTS = {tag: [bytes([tag, length]) for length in range(53)] for tag in (_HAND, _LEGAL, _PASSED, _RECEIVED)}
_HAND_STARTS, _LEGAL_STARTS = _STARTS[_HAND], _STARTS[_LEGAL]
_CARD_BYTES = [bytes([number]) for number in wire.CARDS]
# The card numbers of every value of each byte of a mask.
_B0, _B1, _B2, _B3, _B4, _B5, _B6 = (
    [bytes([start + bit + 1 for bit in range(8) if value >> bit & 1]) for value in range(256)]
    for start in range(0, 52, 8)
)


class PromptWriter:
    """A `PromptWriter` encodes one seat's prompts. It reads only the `View`, so it can tell no secret."""

    __slots__ = ("_broken", "_game", "_known", "_passing", "_points", "_round", "_score", "_seat", "_start", "_tricks")

    def __init__(self, game_id: str, seed: int) -> None:
        self._game = pb.Prompt(game_id=game_id, seed=seed).SerializeToString()
        self._seat = self._start = self._known = self._score = b""
        self._round, self._passing, self._tricks = -1, False, 0
        self._points: tuple[int, ...] = ()
        self._broken = False

    def encode(self, view: View, passing: bool, decision_id: int) -> bytes:
        """This method returns a `PlayResponse` of one prompt. Any number can be joined, and read in one call."""
        number, held, allowed, leader, trick, tricks, points, broken, seconds_left = masks.decision_of(view)
        if number != self._round or passing != self._passing:
            self._round, self._passing, self._tricks = number, passing, 0
            self._start, self._known = self._game + _DECISIONS[passing], self._round_facts(view)
        while self._tricks < len(tricks):
            self._known += trick_field(_TRICKS, *masks.leader_and_cards(tricks[self._tricks]))
            self._tricks += 1
        if points != self._points or broken != self._broken:
            self._points, self._broken, self._score = points, broken, _score(points, broken)
        hand = _numbers(held)
        legal = hand if allowed == held else _numbers(allowed)
        on_table = b"" if passing else trick_field(_TRICK, leader, trick)
        facts = b"".join(
            (self._known, _HAND_STARTS[len(hand)], hand, _LEGAL_STARTS[len(legal)], legal, self._score, on_table)
        )
        clock = b"" if seconds_left == math.inf else _pack_seconds(_SECONDS_LEFT_TAG, seconds_left)
        return as_response(_PROMPT, b"".join((self._start, _decision(decision_id), clock, _view(len(facts)), facts)))

    def _round_facts(self, view: View) -> bytes:
        if not self._seat:
            self._seat = _V(seat=view.seat, rules=wire.rules_message(view.rules)).SerializeToString()
        passed, received = map(_numbers, masks.passes_in(view))
        common = _round(view.round_number, view.pass_offset, view.totals)
        return (
            self._seat + common + _STARTS[_PASSED][len(passed)] + passed + _STARTS[_RECEIVED][len(received)] + received
        )


def as_response(kind: int, event: bytes) -> bytes:
    """This function returns a `PlayResponse` of one encoded message, which has this field number in `Event`."""
    return heading(_EVENTS, kind << 3 | 2, len(event)) + event


def trick_field(tag: int, leader: int, cards: tuple[Card, ...]) -> bytes:
    """This function encodes a `Trick` as the field with this tag."""
    trick = _trick_start(tag, leader, len(cards))
    for card in cards:
        trick += _CARD_BYTES[card.id]
    return trick


def _numbers(mask: int) -> bytes:
    b0, b1, b2, b3, b4, b5, b6 = mask.to_bytes(7, "little")
    return b"".join((_B0[b0], _B1[b1], _B2[b2], _B3[b3], _B4[b4], _B5[b5], _B6[b6]))


def _field_start(tag: int, length: int) -> bytes:
    """This function returns the bytes before a field's payload. The length goes in groups of seven bits."""
    start = [tag]
    while length > 127:
        start.append(length & 127 | 128)
        length >>= 7
    return bytes([*start, length])


@lru_cache(maxsize=4096)
def heading(outer_tag: int, inner_tag: int, length: int) -> bytes:
    """This function returns the bytes before the payload of a field that is all of another field's message."""
    inner = _field_start(inner_tag, length)
    return _field_start(outer_tag, len(inner) + length) + inner


@cache
def _view(length: int) -> bytes:
    return _field_start(_VIEW, length)


@cache
def _trick_start(tag: int, leader: int, cards: int) -> bytes:
    trick = cards_pb2.Trick(leader=leader).SerializeToString() + _field_start(_CARDS, cards)
    return _field_start(tag, len(trick) + cards) + trick


@cache  # A game has at most 1,800 decisions for a seat.
def _decision(decision_id: int) -> bytes:
    return pb.Prompt(decision_id=decision_id).SerializeToString()


@lru_cache(maxsize=1024)  # Each seat of a table is sent the same.
def _round(number: int, pass_offset: int, totals: tuple[int, ...]) -> bytes:
    return _V(round_number=number, pass_offset=pass_offset, totals=totals).SerializeToString()


@lru_cache(maxsize=4096)
def _score(points: tuple[int, ...], hearts_broken: bool) -> bytes:
    return _V(points=points, hearts_broken=hearts_broken).SerializeToString()
