"""This module seats a person at a table, and keeps what that seat may know in the form that the browser draws."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from hearts_arena.bot import GameResult, RoundResult
from hearts_arena.errors import UserError
from hearts_arena.records import GameRecord, Incident, SeatRecord
from hearts_arena.rules.cards import SUIT_MASKS, Card, mask_of, parse_cards
from hearts_arena.rules.legality import broken_rule
from hearts_arena.rules.masks import view_of
from hearts_arena.rules.round import Round
from hearts_arena.rules.scoring import moon_shooter
from hearts_arena.rules.trick import Trick
from hearts_arena.rules.variants import PASS_SIZE
from hearts_arena.rules.view import View
from hearts_arena.table.table import Seat
from hearts_arena.text import printable
from hearts_server.core.errors import Conflict
from hearts_server.core.wording import seat_labels

Json = dict[str, Any]
_ROUNDS_IN_FULL = 2  # A browser is at most one round behind, so it needs only the scores of earlier ones.
_TIME_FOR_HINT = 0.5


def rule_against(view: View, card: Card) -> str:
    """This function names the rule that forbids a card which is not among `view.legal`."""
    led = SUIT_MASKS[view.trick.led] if view.trick.led else 0
    return broken_rule(card, mask_of(view.hand), led, not view.tricks, view.rules)


def trick_json(trick: Trick) -> Json:
    return {"leader": trick.leader, "cards": tuple(trick), "winner": trick.winner, "points": trick.points}


def incident_json(incident: Incident) -> Json:
    """This function counts rounds and tricks from 1, with trick 0 for the pass."""
    return {
        "seat": incident.seat,
        "round": incident.round + 1,
        "trick": 0 if incident.trick is None else incident.trick + 1,
        "kind": printable(incident.kind),
    }


@dataclass(frozen=True)
class Question:
    """A question is the decision that the person has to make now."""

    id: int
    view: View


@dataclass(frozen=True)
class _KnownRound:
    """A known round is the seat's first hand, its latest view, and the scores once the round is over."""

    dealt: tuple[Card, ...]
    view: View
    points: tuple[int, ...] | None = None

    def as_json(self, in_full: bool) -> Json:
        view, players = self.view, self.view.rules.players
        scores: Json = {"points": self.points, "totals": view.totals, "moon": None}
        if self.points is not None:
            totals = tuple(map(sum, zip(view.totals, self.points, strict=True)))
            scores |= {"totals": totals, "moon": moon_shooter(view.tricks)}
        if not in_full:
            return scores
        passes = {(view.seat - view.pass_offset) % players: view.received, view.seat: view.passed}
        is_open = self.points is None and (view.received or not view.pass_offset)
        return scores | {
            "dealt": [self.dealt if seat == view.seat else None for seat in range(players)],
            "passed": [passes.get(seat, ()) for seat in range(players)] if view.pass_offset else [],
            "pass_offset": view.pass_offset,
            "tricks": [trick_json(trick) for trick in (*view.tricks, *([view.trick] if is_open else []))],
        }


class PersonSeat:
    """A person's seat is the player, the occupant and the spectator of one game. It has no clock.

    `on_change` is called when there is a new `question`, or at last a `record`. One thread may run the table while
    another calls `state` and `take`, since all that they share is replaced whole.
    """

    seat: Seat

    def __init__(self, identity: SeatRecord, on_change: Callable[[], object]) -> None:
        self.identity = identity
        self.question: Question | None = None
        self.record: GameRecord | None = None
        self._on_change = on_change
        self._rounds: list[_KnownRound] = []

    def state(self) -> Json | None:
        """This method returns the game so far, as `web/replay.py` has a whole one, or None before the first deal."""
        question, record, rounds = self.question, self.record, self._rounds[:]
        if not rounds:
            return None
        so_far, first_in_full = self.seat.table.record(), len(rounds) - _ROUNDS_IN_FULL
        return {
            "rules": asdict(so_far.rules),
            "seat": self.seat.index,
            "seats": seat_labels(so_far),
            "rounds": [each.as_json(number >= first_in_full) for number, each in enumerate(rounds)],
            # The detail of a fault can name a card in a hidden hand.
            "faults": list(map(incident_json, so_far.faults)),
            "forfeits": list(map(incident_json, so_far.forfeits)),
            "places": record and record.places,
            "question": question and _question_json(question),
        }

    def open_question(self, question_id: int) -> Question:
        if (question := self.question) is None or question.id != question_id:
            raise Conflict("that move has been made already, perhaps in another window")
        return question

    def take(self, question_id: int, names: Sequence[str]) -> tuple[Card, ...]:
        """This method closes the open question, and returns the cards for `answer`. An illegal move leaves it open."""
        view = self.open_question(question_id).view
        try:
            cards = parse_cards(names)
        except ValueError as error:
            raise UserError(str(error)) from None
        if not len(cards) == len(set(cards)) == (PASS_SIZE if view.passing else 1):
            raise UserError("a pass is three different cards" if view.passing else "a play is one card")
        for card in cards:
            if card not in view.legal:
                raise UserError(
                    f"{card} cannot be {'passed' if view.passing else 'played'}: {rule_against(view, card)}"
                )
        self.question = None
        return cards

    def answer(self, cards: Sequence[Card]) -> None:
        self.seat.table.answer(self.seat, cards, 0.0)

    # The table calls the rest.

    def sit(self, seat: Seat) -> "PersonSeat":
        self.seat = seat
        return self

    def dealt(self, round_: Round) -> None:
        view = round_.view(self.seat.index)
        self._rounds.append(_KnownRound(view.hand, view))

    def moved(self, round_: Round, seat: int) -> None:
        points = round_.points if round_.over else None
        self._rounds[-1] = _KnownRound(self._rounds[-1].dealt, round_.view(self.seat.index), points)

    def prompted(self) -> None:
        self.question = Question(self.seat.decisions, view_of(self.seat.table.round, self.seat.index, _TIME_FOR_HINT))
        self._on_change()

    def faulted(self, fault: Incident, played: Sequence[Card]) -> None:
        """A person is never late, and `take` lets no illegal move reach the table."""

    def round_over(self, result: RoundResult) -> None:
        """`moved` has noted the scores."""

    def game_over(self, result: GameResult) -> None:
        self.record = self.seat.table.record()
        self._on_change()


def _question_json(question: Question) -> Json:
    view = question.view
    forbidden = {card: rule_against(view, card) for card in view.hand if card not in view.legal}
    return {"id": question.id, "cards": PASS_SIZE if view.passing else 1, "forbidden": forbidden}
