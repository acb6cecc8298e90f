"""This module encodes prompts, which are most of the referee's work.

Setting a view's fields one by one cost more than all the rest of a decision. So this uses two facts of protobuf's
encoding: messages that are joined end to end are merged, and a short field is a tag byte, a length byte and its
payload. What holds for a whole round is encoded once, each finished trick is added to that, and only the rest is new.
"""

import struct
from functools import cache, lru_cache

from hearts_arena import wire
from hearts_arena.rules import masks
from hearts_arena.rules.cards import Card
from hearts_arena.rules.view import View
from hearts_arena.v1 import cards_pb2
from hearts_arena.v1 import referee_pb2 as pb

_V = cards_pb2.View
_VIEW, _HAND, _LEGAL, _TRICK, _TRICKS, _CARDS = (
    number << 3 | 2
    for number in (
        *(pb.Prompt.VIEW_FIELD_NUMBER, _V.HAND_FIELD_NUMBER, _V.LEGAL_FIELD_NUMBER),
        *(_V.TRICK_FIELD_NUMBER, _V.TRICKS_FIELD_NUMBER, cards_pb2.Trick.CARDS_FIELD_NUMBER),
    )
)
_EVENTS, _PROMPT = pb.PlayResponse.EVENTS_FIELD_NUMBER << 3 | 2, pb.Event.PROMPT_FIELD_NUMBER << 3 | 2
_FIELD = b"%c%c%b"  # No payload here comes near the 127 bytes that one length byte can count.
_TWO_FIELDS = _FIELD * 2
_SECONDS_LEFT = struct.Struct("<Bd")
_SECONDS_LEFT_TAG = pb.Prompt.SECONDS_LEFT_FIELD_NUMBER << 3 | 1
# These are the bytes before a trick's cards, by its leader and its number of cards.
_TRICK_STARTS = [
    [cards_pb2.Trick(leader=seat).SerializeToString() + bytes([_CARDS, count]) for count in range(7)]
    for seat in range(6)
]
_CARD_BYTES = [bytes([number]) for number in wire.CARDS]
# The card numbers of every value of each byte of a mask.
_B0, _B1, _B2, _B3, _B4, _B5, _B6 = (
    [bytes([start + bit + 1 for bit in range(8) if value >> bit & 1]) for value in range(256)]
    for start in range(0, 52, 8)
)


class PromptWriter:
    """A `PromptWriter` encodes one seat's prompts. It reads only the `View`, so it can tell no secret."""

    __slots__ = ("_game_id", "_known", "_passing", "_round", "_seed", "_tricks")

    def __init__(self, game_id: str, seed: int) -> None:
        self._game_id, self._seed = game_id, seed
        self._round, self._passing, self._known, self._tricks = -1, False, b"", 0

    def encode(self, view: View, passing: bool) -> bytes:
        """This method returns the bytes of a `Prompt`, without its decision id and its time."""
        number, held, allowed, leader, trick, tricks, points, broken = masks.decision_of(view)
        if number != self._round or passing != self._passing:
            self._round, self._passing, self._tricks = number, passing, 0
            self._known = self._round_facts(view, passing)
        while self._tricks < len(tricks):
            finished = tricks[self._tricks]
            self._known += _finished(finished.leader or 0, finished[:])
            self._tricks += 1
        hand = _numbers(held)
        legal = hand if allowed == held else _numbers(allowed)
        now = _TWO_FIELDS % (_HAND, len(hand), hand, _LEGAL, len(legal), legal) + _score(points, broken)
        if not passing:
            now += trick_field(_TRICK, leader, trick)
        return self._known + _FIELD % (_VIEW, len(now), now)

    def _round_facts(self, view: View, passing: bool) -> bytes:
        facts = cards_pb2.View(
            seat=view.seat,
            rules=wire.rules_message(view.rules),
            round_number=view.round_number,
            passed=wire.numbers(view.passed),
            received=wire.numbers(view.received),
            pass_offset=view.pass_offset,
            totals=view.totals,
        )
        decision = pb.DECISION_PASS if passing else pb.DECISION_PLAY
        return pb.Prompt(game_id=self._game_id, seed=self._seed, decision=decision, view=facts).SerializeToString()


def as_response(prompt: bytes, decision_id: int, seconds_left: float | None) -> bytes:
    """This function returns a `PlayResponse` of one whole prompt. Any number can be joined, and read in one call."""
    prompt += _decision(decision_id)
    if seconds_left is not None:
        prompt += _SECONDS_LEFT.pack(_SECONDS_LEFT_TAG, seconds_left)
    return _heading(len(prompt)) + prompt


@cache  # A game has at most 1,800 decisions for a seat.
def _decision(decision_id: int) -> bytes:
    return pb.Prompt(decision_id=decision_id).SerializeToString()


@cache
def _heading(length: int) -> bytes:
    """This function returns the bytes before a prompt of this length. Each length takes two bytes of seven bits."""
    event = length + 3
    return bytes([_EVENTS, event & 127 | 128, event >> 7, _PROMPT, length & 127 | 128, length >> 7])


@lru_cache(maxsize=4096)  # Each seat of a table is sent the same tricks.
def _finished(leader: int, cards: tuple[Card, ...]) -> bytes:
    trick = trick_field(_TRICKS, leader, cards)
    return _FIELD % (_VIEW, len(trick), trick)


def _numbers(mask: int) -> bytes:
    b0, b1, b2, b3, b4, b5, b6 = mask.to_bytes(7, "little")
    return _B0[b0] + _B1[b1] + _B2[b2] + _B3[b3] + _B4[b4] + _B5[b5] + _B6[b6]


def trick_field(tag: int, leader: int, cards: tuple[Card, ...]) -> bytes:
    """This function encodes a `Trick` as the field with this tag."""
    trick = _TRICK_STARTS[leader][len(cards)]
    for card in cards:
        trick += _CARD_BYTES[card.id]
    return _FIELD % (tag, len(trick), trick)


@lru_cache(maxsize=4096)
def _score(points: tuple[int, ...], hearts_broken: bool) -> bytes:
    return cards_pb2.View(points=points, hearts_broken=hearts_broken).SerializeToString()
