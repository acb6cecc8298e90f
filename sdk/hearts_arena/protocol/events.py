"""This module turns what happens at a table into the protocol's events. Prompts are in prompts.py."""

from collections.abc import Sequence
from weakref import WeakKeyDictionary

from hearts_arena import wire
from hearts_arena.bot import GameResult, RoundResult
from hearts_arena.protocol.prompts import as_response, trick_field
from hearts_arena.records import Incident
from hearts_arena.rules import masks
from hearts_arena.rules.cards import Card
from hearts_arena.rules.dealing import commitment_of
from hearts_arena.table.table import FaultKind, Seat, Table, Terms
from hearts_arena.v1 import referee_pb2 as pb

_TRICKS_TAG = pb.RoundOver.TRICKS_FIELD_NUMBER << 3 | 2
_FAULT_KINDS: dict[str, pb.FaultKind.ValueType] = {
    FaultKind.ILLEGAL: pb.FAULT_KIND_ILLEGAL,
    FaultKind.ERROR: pb.FAULT_KIND_ERROR,
    FaultKind.TIMEOUT: pb.FAULT_KIND_TIMEOUT,
}
_outcomes = WeakKeyDictionary[Table, tuple[int, bytes]]()  # Each table's latest round, by its number.


def encoded(event: pb.Event) -> bytes:
    """This function returns a `PlayResponse` of one event. Any number of those can be joined into one."""
    return pb.PlayResponse(events=[event]).SerializeToString()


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


def round_over(seat: Seat, result: RoundResult) -> bytes:
    """This function returns the event `encoded`, since most of it is the same for every seat."""
    own = pb.RoundOver(game_id=seat.table.id, seat=seat.index).SerializeToString()
    return as_response(pb.Event.ROUND_OVER_FIELD_NUMBER, own + _outcome(seat.table, result))


def _outcome(table: Table, result: RoundResult) -> bytes:
    if table not in _outcomes or _outcomes[table][0] != result.round_number:
        scores = pb.RoundOver(
            round_number=result.round_number, points=result.points, totals=result.totals, moon=result.moon
        )
        tricks = [trick_field(_TRICKS_TAG, *trick) for trick in masks.leaders_and_cards(result.tricks)]
        _outcomes[table] = result.round_number, scores.SerializeToString() + b"".join(tricks)
    return _outcomes[table][1]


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
