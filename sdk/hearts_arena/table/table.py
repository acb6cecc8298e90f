"""This module is the table that every kind of play shares, so a bot meets at home what it meets in a contest."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Protocol

from hearts_arena.bot import GameResult, RoundResult
from hearts_arena.house import Low, Steady
from hearts_arena.records import GameRecord, Incident, RoundRecord, SeatRecord
from hearts_arena.rules import masks
from hearts_arena.rules.cards import QUEEN_OF_SPADES, Card, cards_of
from hearts_arena.rules.dealing import commitment_of, seat_seed
from hearts_arena.rules.game import Game
from hearts_arena.rules.legality import IllegalMove
from hearts_arena.rules.round import Round
from hearts_arena.rules.scoring import moon_shooter, places_of
from hearts_arena.rules.variants import MOON, Rules
from hearts_arena.rules.view import View
from hearts_arena.table.clock import TimeControl

FAULTS_TO_FORFEIT = 3
_LOW, _STEADY = Low(), Steady()


class FaultKind(StrEnum):
    ILLEGAL = "illegal"
    ERROR = "error"
    TIMEOUT = "timeout"


class ForfeitKind(StrEnum):
    FAULTS = "faults"
    DISCONNECTED = "disconnected"
    RESIGNED = "resigned"


@dataclass(frozen=True, slots=True)
class Terms:
    """`Terms` are the rules and the clock of a game. With no `clock`, nobody times out."""

    rules: Rules = field(default_factory=Rules)
    clock: TimeControl | None = field(default_factory=TimeControl)


class Occupant(Protocol):
    """An `Occupant` is whoever sits in one seat.

    The table calls it in the middle of a move, so it must take note and answer afterwards.
    """

    def prompted(self) -> None:
        """This method is called when the seat has a new open decision."""

    def faulted(self, fault: Incident, played: Sequence[Card]) -> None:
        """This method is called when the table has made the open decision for the seat."""

    def round_over(self, result: RoundResult) -> None: ...

    def game_over(self, result: GameResult) -> None: ...


class Player(Protocol):
    """A `Player` is a bot that can take seats."""

    @property
    def identity(self) -> SeatRecord: ...

    def sit(self, seat: Seat) -> Occupant: ...


class Spectator(Protocol):
    """A `Spectator` sees every card of one game as it is played."""

    def dealt(self, round_: Round) -> None: ...

    def moved(self, round_: Round, seat: int) -> None:
        """This method is called with the round as it stands after the seat's pass or play."""


Replayer = Callable[["Seat", Sequence[Card] | None], Sequence[Card] | None]
"""A `Replayer` makes a table follow a record.

It is given each answer (None for a failure), and returns the move to make, or None to stop.
"""


class Seat:
    """A `Seat` holds one seat's clock and counts. `decisions` is also the id of its latest prompt."""

    __slots__ = (
        *("allowance", "bank", "decisions", "faults", "forfeited", "identity", "index", "is_due", "moons"),
        *("occupant", "passing", "queens", "seconds", "seed", "table"),
    )
    occupant: Occupant

    def __init__(self, table: Table, index: int, identity: SeatRecord) -> None:
        clock = table.terms.clock
        self.table = table
        self.index = index
        self.identity = identity
        self.seed = seat_seed(table.secret, index)
        self.allowance, self.bank = (clock.allowance, clock.bank) if clock else (math.inf, 0.0)
        self.is_due = self.passing = self.forfeited = False
        self.decisions = self.faults = self.queens = self.moons = 0
        self.seconds = 0.0

    @property
    def time_limit(self) -> float:
        """This property is how long the open decision may take in all."""
        return self.allowance + self.bank

    def view(self) -> View:
        return masks.view_of(self.table.round, self.index, self.allowance + self.bank)


class Table:
    """A `Table` runs one game. Its caller measures how long each answer took, and the table does the rest.

    If it is given a `journal`, it writes there `card.id + 1` for each card that is passed or played, and counts those
    in `journalled`.
    """

    def __init__(
        self,
        game_id: str,
        terms: Terms,
        secret: bytes,
        players: Sequence[Player],
        on_over: Callable[[Table], None],
        spectator: Spectator | None = None,
    ) -> None:
        self.id = game_id
        self.terms = terms
        self.secret = secret
        self.over = False
        self.seats = [Seat(self, index, player.identity) for index, player in enumerate(players)]
        self.replayer: Replayer | None = None
        self.journal: memoryview | None = None
        self.journalled = 0
        self._on_over = on_over
        self._spectator = spectator
        self._game = Game(terms.rules, secret)
        self._rounds: list[RoundRecord] = []
        self._faults: list[Incident] = []
        self._forfeits: list[Incident] = []
        for seat, player in zip(self.seats, players, strict=True):
            seat.occupant = player.sit(seat)
        self._open_round()
        self._advance()

    def answer(self, seat: Seat, cards: Sequence[Card], seconds: float) -> None:
        """This method makes the move for the seat's open decision, or counts a fault if it is late or illegal."""
        if self.replayer is not None:
            self._follow(seat, self.replayer(seat, cards))
            return
        seat.seconds += seconds
        if seconds > seat.allowance and not self._draw_on_bank(seat, seconds):
            self._fault(seat, FaultKind.TIMEOUT, self._too_slow())
            return
        try:
            self._move(seat, cards)
        except IllegalMove as error:
            self._fault(seat, FaultKind.ILLEGAL, str(error))
        else:
            self._advance()

    def fail(self, seat: Seat, kind: FaultKind, seconds: float, detail: str = "") -> None:
        """This method closes the seat's open decision with a fault.

        Records are public, so `detail` must never quote a bot.
        """
        if self.replayer is not None:
            self._follow(seat, self.replayer(seat, None))
            return
        seat.seconds += seconds
        if not self._draw_on_bank(seat, seconds) or kind is FaultKind.TIMEOUT:
            self._fault(seat, FaultKind.TIMEOUT, self._too_slow())
        else:
            self._fault(seat, kind, detail or "the bot failed to decide")

    def forfeit(self, seat: Seat, kind: ForfeitKind, detail: str) -> None:
        """This method takes the seat from its bot. `house:steady` makes its moves from then on."""
        if self.over or seat.forfeited:
            return
        self._mark_forfeit(seat, kind, detail)
        if seat.is_due:
            self._move(seat, stand_in_move(seat.view(), seat.passing))
            self._advance()

    def abandon(self) -> None:
        """This method stops the game with no result."""
        self.over = True
        for seat in self.seats:
            seat.is_due = False

    def end_early(self) -> None:
        """This method stops the game, and tells the bots of its result so far. None of them may be thinking."""
        self.abandon()
        self._finish()

    def record(self) -> GameRecord:
        """This method returns the record of the finished game."""
        clock = self.terms.clock
        return GameRecord(
            id=self.id,
            rules=self.terms.rules,
            allowance=clock.allowance if clock else None,
            bank=clock.bank if clock else None,
            seats=tuple(seat.identity for seat in self.seats),
            commitment=commitment_of(self.secret),
            secret=self.secret,
            rounds=tuple(self._rounds),
            faults=tuple(self._faults),
            forfeits=tuple(self._forfeits),
            totals=self._game.totals,
            places=self._places(),
        )

    def _follow(self, seat: Seat, cards: Sequence[Card] | None) -> None:
        if cards is None:
            self.abandon()
        else:
            self._move(seat, cards)
            self._advance()

    def _places(self) -> tuple[int, ...]:
        return places_of(self._game.totals, [forfeit.seat for forfeit in self._forfeits])

    def _draw_on_bank(self, seat: Seat, seconds: float) -> bool:
        """This method charges the seat's bank, and returns whether the seat was in time."""
        if seconds <= seat.allowance:
            return True
        in_time = seconds <= seat.time_limit
        seat.bank = max(0.0, seat.time_limit - seconds)
        return in_time

    def _too_slow(self) -> str:
        assert self.terms.clock is not None
        return f"no answer within the allowance of {self.terms.clock.allowance:g} s, and the bank is spent"

    def _move(self, seat: Seat, cards: Sequence[Card]) -> None:
        journal, at = self.journal, self.journalled
        if seat.passing:
            self.round.pass_cards(seat.index, cards)
            if journal is not None:
                journal[at : at + len(cards)] = bytes([card.id + 1 for card in cards])
                self.journalled = at + len(cards)
        elif len(cards) == 1:
            self.round.play(cards[0])
            if journal is not None:
                journal[at], self.journalled = cards[0].id + 1, at + 1
        else:
            raise IllegalMove(f"a play is one card, not {len(cards)}")
        seat.is_due = False
        if self._spectator is not None:
            self._spectator.moved(self.round, seat.index)

    def _incident(self, seat: Seat, kind: str, detail: str) -> Incident:
        trick = None if self.round.turn is None else len(masks.tricks_of(self.round))
        return Incident(seat.index, self.round.number, trick, str(kind), detail)

    def _fault(self, seat: Seat, kind: FaultKind, detail: str) -> None:
        fault = self._incident(seat, kind, detail)
        self._faults.append(fault)
        seat.faults += 1
        if seat.faults == FAULTS_TO_FORFEIT:
            self._mark_forfeit(seat, ForfeitKind.FAULTS, f"{FAULTS_TO_FORFEIT} faults in one game")
        played = fault_move(seat.view(), seat.passing)
        self._move(seat, played)
        seat.occupant.faulted(fault, played)
        self._advance()

    def _mark_forfeit(self, seat: Seat, kind: ForfeitKind, detail: str) -> None:
        seat.forfeited = True
        self._forfeits.append(self._incident(seat, kind, detail))

    def _ask_for_pass(self, seat: Seat) -> None:
        seat.passing = True
        if seat.forfeited:
            self._move(seat, stand_in_move(seat.view(), True))
        else:
            seat.decisions += 1
            seat.is_due = True
            seat.occupant.prompted()

    def _advance(self) -> None:
        """This method goes on until a bot has to answer or the game is over."""
        while not self.over:
            turn = masks.turn_of(self.round)
            if turn is not None:
                seat = self.seats[turn]
                seat.passing = False
                if not seat.forfeited:
                    seat.decisions += 1
                    seat.is_due = True
                    seat.occupant.prompted()
                    return
                self._move(seat, stand_in_move(seat.view(), False))
            elif self.round.over:
                self._close_round()
            else:
                return

    def _open_round(self) -> None:
        self.round = self._game.round
        self._dealt = tuple(map(cards_of, masks.hands_of(self.round)))
        if self._spectator is not None:
            self._spectator.dealt(self.round)
        if self.round.turn is None:
            for seat in self.seats:
                self._ask_for_pass(seat)

    def _close_round(self) -> None:
        round_, points, totals = self.round, self.round.points, self._game.totals
        tricks, passed = masks.tricks_of(round_), tuple([cards_of(cards) for cards in masks.passes_of(round_) if cards])
        plays = sum([cards for _, cards in masks.leaders_and_cards(tricks)], ())
        self._rounds.append(RoundRecord(self._dealt, passed, plays, points))
        moon = moon_shooter(tricks) if sum(points) > MOON else None
        queen = tricks[plays.index(QUEEN_OF_SPADES) // len(self.seats)].winner
        for seat in self.seats:
            seat.moons += seat.index == moon and not seat.forfeited
            seat.queens += seat.index == queen
            seat.occupant.round_over(
                RoundResult(
                    seat=seat.index, round_number=round_.number, tricks=tricks, points=points, totals=totals, moon=moon
                )
            )
        if self._game.over:
            self._finish()
        else:
            self._open_round()

    def _finish(self) -> None:
        self.over = True
        for seat in self.seats:
            seat.occupant.game_over(
                GameResult(
                    game_id=self.id,
                    seat=seat.index,
                    seats=tuple(other.identity.bot for other in self.seats),
                    totals=self._game.totals,
                    places=self._places(),
                    faults=tuple(other.faults for other in self.seats),
                    forfeited=tuple(other.forfeited for other in self.seats),
                )
            )
        self._on_over(self)


def fault_move(view: View, passing: bool) -> Sequence[Card]:
    """This function returns the move that is made for a seat that faults."""
    return _LOW.pass_cards(view) if passing else (_LOW.play(view),)


def stand_in_move(view: View, passing: bool) -> Sequence[Card]:
    """This function returns the move that is made for a seat that has forfeited."""
    return _STEADY.pass_cards(view) if passing else (_STEADY.play(view),)
