"""This module turns what happens at a table into the protocol's events. Prompts are in prompts.py."""

from collections.abc import Sequence
from functools import lru_cache

from hearts_arena import wire
from hearts_arena.bot import GameResult, RoundResult
from hearts_arena.protocol.prompts import trick_field
from hearts_arena.records import Incident
from hearts_arena.rules import masks
from hearts_arena.rules.cards import Card
from hearts_arena.rules.dealing import commitment_of
from hearts_arena.table.table import FaultKind, Seat, Terms
from hearts_arena.v1 import referee_pb2 as pb

_TRICKS_TAG = pb.RoundOver.TRICKS_FIELD_NUMBER << 3 | 2
_FAULT_KINDS: dict[str, pb.FaultKind.ValueType] = {
    FaultKind.ILLEGAL: pb.FAULT_KIND_ILLEGAL,
    FaultKind.ERROR: pb.FAULT_KIND_ERROR,
    FaultKind.TIMEOUT: pb.FAULT_KIND_TIMEOUT,
}


def welcome(terms: Terms, max_capacity: int, heartbeat_seconds: float) -> pb.Event:
    clock = terms.clock
    return pb.Event(
        welcome=pb.Welcome(
            rules=wire.rules_message(terms.rules),
            clock=pb.Clock(allowance_seconds=clock.allowance, bank_seconds=clock.bank) if clock else None,
            max_capacity=max_capacity,
            heartbeat_seconds=heartbeat_seconds,
        )
    )


def game_started(seat: Seat) -> pb.Event:
    table = seat.table
    rules, commitment = wire.rules_message(table.terms.rules), commitment_of(table.secret)
    return pb.Event(game_started=pb.GameStarted(game_id=table.id, seat=seat.index, rules=rules, commitment=commitment))


def fault(seat: Seat, incident: Incident, played: Sequence[Card]) -> pb.Event:
    return pb.Event(
        fault=pb.Fault(
            game_id=seat.table.id,
            decision_id=seat.decisions,
            kind=_FAULT_KINDS[incident.kind],
            message=incident.detail,
            cards=wire.numbers(played),
            forfeited=seat.forfeited,
        )
    )


def refusal(answer: pb.Answer, reason: pb.RefusalReason.ValueType, message: str) -> pb.Event:
    game_id, decision_id = answer.game_id[:64], answer.decision_id
    return pb.Event(
        answer_refused=pb.AnswerRefused(game_id=game_id, decision_id=decision_id, reason=reason, message=message)
    )


def round_over(seat: Seat, result: RoundResult) -> pb.Event:
    tricks = _tricks(tuple(masks.leaders_and_cards(result.tricks)))
    message = pb.RoundOver(
        game_id=seat.table.id,
        seat=seat.index,
        round_number=result.round_number,
        points=result.points,
        totals=result.totals,
        moon=result.moon,
    )
    message.MergeFromString(tricks)
    return pb.Event(round_over=message)


@lru_cache(maxsize=4)  # Each seat of a table is sent the same tricks.
def _tricks(tricks: tuple[tuple[int, tuple[Card, ...]], ...]) -> bytes:
    return b"".join([trick_field(_TRICKS_TAG, leader, cards) for leader, cards in tricks])


def game_over(seat: Seat, result: GameResult) -> pb.Event:
    table = seat.table
    seats = [
        pb.SeatResult(
            bot=other.identity.bot,
            owner=other.identity.owner,
            version=other.identity.version,
            total=total,
            place=place,
            faults=other.faults,
            forfeited=other.forfeited,
        )
        for other, total, place in zip(table.seats, result.totals, result.places, strict=True)
    ]
    return pb.Event(game_over=pb.GameOver(game_id=table.id, seat=seat.index, seats=seats, secret=table.secret))


def voided(game_id: str, message: str) -> pb.Event:
    return pb.Event(voided=pb.Voided(game_id=game_id, message=message))
