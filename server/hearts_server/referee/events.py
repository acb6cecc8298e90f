"""Words a table's happenings as the protocol's messages."""

from collections.abc import Sequence

from hearts_arena import wire
from hearts_arena.bot import GameResult, RoundResult
from hearts_arena.records import Incident
from hearts_arena.rules.cards import Card
from hearts_arena.rules.dealing import commitment_of
from hearts_arena.rules.trick import Trick
from hearts_arena.rules.view import View
from hearts_arena.v1 import cards_pb2
from hearts_arena.v1 import referee_pb2 as pb
from hearts_server.table.table import FaultKind, Seat

_FAULT_KINDS: dict[str, pb.FaultKind.ValueType] = {
    FaultKind.ILLEGAL: pb.FAULT_KIND_ILLEGAL,
    FaultKind.ERROR: pb.FAULT_KIND_ERROR,
    FaultKind.TIMEOUT: pb.FAULT_KIND_TIMEOUT,
}


class ViewWriter:
    """Writes one seat's views. It reads nothing but the `View`, so it cannot tell a seat more than it may know.

    Protobuf merges messages that are joined end to end. So what stays the same through a round is encoded once, and
    each finished trick is encoded once and appended.
    """

    __slots__ = ("_known", "_stage", "_tricks")

    def __init__(self) -> None:
        self._stage: tuple[int, bool] | None = None
        self._known = b""
        self._tricks = 0

    def write(self, view: View, passing: bool, message: cards_pb2.View) -> None:
        if self._stage != (view.round_number, passing):
            self._stage, self._known, self._tricks = (view.round_number, passing), _round_facts(view), 0
        for finished in view.tricks[self._tricks :]:
            self._known += cards_pb2.View(tricks=[_trick(finished)]).SerializeToString()
            self._tricks += 1
        message.MergeFromString(self._known)
        message.hand.extend(wire.numbers(view.hand))
        message.legal.extend(wire.numbers(view.legal))
        message.points.extend(view.points)
        message.hearts_broken = view.hearts_broken
        if not passing:
            trick, written = view.trick, message.trick
            written.leader = trick.leader or 0
            written.cards.extend(wire.numbers(trick))


def _round_facts(view: View) -> bytes:
    return cards_pb2.View(
        seat=view.seat,
        rules=wire.rules_message(view.rules),
        round_number=view.round_number,
        passed=wire.numbers(view.passed),
        received=wire.numbers(view.received),
        pass_offset=view.pass_offset,
        totals=view.totals,
    ).SerializeToString()


def _trick(trick: Trick) -> cards_pb2.Trick:
    return cards_pb2.Trick(leader=trick.leader or 0, cards=wire.numbers(trick))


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
    return pb.Event(
        round_over=pb.RoundOver(
            game_id=seat.table.id,
            seat=seat.index,
            round_number=result.round_number,
            tricks=map(_trick, result.tricks),
            points=result.points,
            totals=result.totals,
            moon=result.moon,
        )
    )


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
