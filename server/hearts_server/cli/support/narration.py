"""This module puts a game into words: its cards, its tricks and its result."""

from collections.abc import Callable, Iterable, Sequence

from hearts_arena.records import GameRecord, bots_in
from hearts_arena.rules.cards import Card, Suit
from hearts_arena.rules.round import Round
from hearts_arena.rules.scoring import moon_shooter
from hearts_arena.rules.trick import Trick
from hearts_server.cli.support import output
from hearts_server.cli.support.output import Json
from hearts_server.core.wording import pass_direction

_SYMBOLS = dict(zip(Suit, "♣♦♥♠", strict=True))


def faces(cards: Iterable[Card]) -> str:
    """This function writes cards in the order given, with suit symbols where the terminal has them."""
    return " ".join(card[0] + _SYMBOLS[card.suit] if output.can_show("♠") else card for card in cards)


def by_suit(cards: Iterable[Card]) -> list[Card]:
    return sorted(cards, key=lambda card: (card.suit, card.rank))


def distinct(names: Sequence[str]) -> list[str]:
    """This function returns the seats' names, with the seat's number added to those that repeat."""
    return [f"{name}#{seat}" if names.count(name) > 1 else name for seat, name in enumerate(names)]


def plays(trick: Trick, names: Sequence[str]) -> str:
    return ", ".join(f"{names[seat]} {faces([card])}" for seat, card in trick.plays)


def ranking(names: Sequence[str], totals: Sequence[int], places: Sequence[int], forfeited: Sequence[bool]) -> str:
    return "  ".join(
        f"{place}. {name} {total}{' (forfeit)' if gave_up else ''}"
        for place, total, name, gave_up in sorted(zip(places, totals, names, forfeited, strict=True))
    )


def result_line(record: GameRecord, names: Sequence[str]) -> str:
    return ranking(names, record.totals, record.places, _forfeited(record))


def headline(number: int, record: GameRecord) -> str:
    """This function returns the line that lists a game of a record file."""
    return f"Game {number} ({record.id}): {result_line(record, distinct(bots_in(record)))}"


def result_json(record: GameRecord) -> Json:
    return {
        "game_id": record.id,
        "seats": [seat.bot for seat in record.seats],
        "versions": [seat.version for seat in record.seats],
        "params": [seat.params for seat in record.seats],
        "totals": list(record.totals),
        "places": list(record.places),
        "faults": [sum(fault.seat == seat for fault in record.faults) for seat in range(len(record.seats))],
        "forfeited": _forfeited(record),
    }


def _forfeited(record: GameRecord) -> list[bool]:
    return [any(forfeit.seat == seat for forfeit in record.forfeits) for seat in range(len(record.seats))]


class Narrator:
    """A `Narrator` tells a game trick by trick, for `play --show`, `play me` and `replay`.

    With a `seat`, it tells only what that seat may know. It calls `pause` after each thing told.
    """

    def __init__(self, names: Sequence[str], seat: int | None = None, pause: Callable[[], None] = lambda: None) -> None:
        self.names = distinct(names)
        self._shown = range(len(names)) if seat is None else [seat]
        self._width = max(map(len, self.names))
        self._pause = pause

    def dealt(self, round_: Round) -> None:
        offset = round_.view(0).pass_offset
        passing = f"passing {pass_direction(offset, len(self.names))}" if offset else "no pass"
        output.say(f"\nRound {round_.number + 1}, {passing}")
        for seat in self._shown:
            output.say(f"  {self.names[seat]:{self._width}}  {faces(by_suit(round_.view(seat).hand))}")
        self._pause()

    def moved(self, round_: Round, seat: int) -> None:
        view = round_.view(seat)
        if view.trick or round_.phase == "pass":
            return
        if view.tricks:
            self._trick(len(view.tricks), view.tricks[-1])
        else:
            self._exchange(round_)
        if round_.over:
            self._scores(round_)
        self._pause()

    def _exchange(self, round_: Round) -> None:
        for seat in self._shown:
            view = round_.view(seat)
            output.say(f"  {self.names[seat]:{self._width}}  passes {faces(view.passed)}, gets {faces(view.received)}")

    def _trick(self, number: int, trick: Trick) -> None:
        points = f" ({trick.points:+})" if trick.points else ""
        output.say(f"  {number:2}. {plays(trick, self.names)} -> {self.names[trick.winner or 0]}{points}")

    def _scores(self, round_: Round) -> None:
        view = round_.view(0)
        if (moon := moon_shooter(view.tricks)) is not None:
            output.say(f"  {self.names[moon]} shoots the moon!")
        scores = zip(self.names, round_.points, view.totals, strict=True)
        output.say("  Score: " + ", ".join(f"{name} {before + points} ({points:+})" for name, points, before in scores))
