"""This module holds the facts that one seat may know, which a `View` shows to a bot."""

from __future__ import annotations

from hearts_arena.rules.cards import OF_ONE_SUIT, Card, Suit, cards_of, mask_of, remembered
from hearts_arena.rules.trick import Trick, trick_of
from hearts_arena.rules.variants import DECKS, Rules, pass_offset

FACTS = (
    "_seat",
    "_rules",
    "_round_number",
    "_hand",
    "_legal",
    "_trick",
    "_leader",
    "_tricks",
    "_passed",
    "_received",
    "_hearts_broken",
    "_points",
    "_totals",
)


class SeatFacts:
    """`SeatFacts` is the base class of `View`, and holds all of it that needs no `Round`."""

    __slots__ = (*FACTS, "_time_left", "_voids")

    _seat: int
    _rules: Rules
    _round_number: int
    _hand: int
    _legal: int
    _trick: tuple[Card, ...]
    _leader: int | None
    _tricks: tuple[Trick, ...]
    _passed: int
    _received: int
    _hearts_broken: bool
    _points: tuple[int, ...]
    _totals: tuple[int, ...]
    _time_left: float
    _voids: tuple[tuple[Suit, ...], ...]

    def __init__(self) -> None:
        raise TypeError("a View is not made directly: call Round.view(seat)")

    @property
    def seat(self) -> int:
        """This property is this seat's number, from 0. Seat `s + 1` is to the left of seat `s`."""
        return self._seat

    @property
    def rules(self) -> Rules:
        return self._rules

    @property
    def round_number(self) -> int:
        """This property is the round's number in the game, from 0."""
        return self._round_number

    @property
    def hand(self) -> tuple[Card, ...]:
        """This property holds this seat's cards, sorted."""
        return cards_of(self._hand)

    @property
    def legal(self) -> tuple[Card, ...]:
        """This property holds the cards to choose from, sorted.

        It is the whole hand during the pass, and empty when no move is due.
        """
        return OF_ONE_SUIT.get(self._legal) or remembered(self._legal)

    @property
    def passing(self) -> bool:
        """This property tells whether this seat has yet to pass in this round."""
        return not self._passed and self.pass_offset != 0

    @property
    def trick(self) -> Trick:
        """This property is the trick on the table, which is empty for its leader."""
        return trick_of(self._trick, self._leader, self._rules)

    @property
    def tricks(self) -> tuple[Trick, ...]:
        """This property holds this round's finished tricks, oldest first."""
        return self._tricks

    @property
    def passed(self) -> tuple[Card, ...]:
        """This property holds the cards that this seat passed in this round."""
        return cards_of(self._passed)

    @property
    def received(self) -> tuple[Card, ...]:
        """This property holds the cards that this seat was passed. It is empty until all have passed."""
        return cards_of(self._received)

    @property
    def pass_offset(self) -> int:
        """This property is how many seats to the left this round's pass goes: negative to the right, 0 for none."""
        return pass_offset(self._rules, self._round_number)

    @property
    def hearts_broken(self) -> bool:
        return self._hearts_broken

    @property
    def unseen(self) -> tuple[Card, ...]:
        """This property holds the cards that other seats still have, sorted.

        Those that this seat passed count until they are played.
        """
        seen = self._hand | mask_of(self._trick)
        for trick in self._tricks:
            seen |= mask_of(trick._cards)
        return cards_of(DECKS[self._rules.players] & ~seen)

    @property
    def voids(self) -> tuple[tuple[Suit, ...], ...]:
        """This property holds, for each seat, the suits that it has failed to follow in this round."""
        if not hasattr(self, "_voids"):
            voids: list[set[Suit]] = [set() for _ in range(self._rules.players)]
            for trick in (*self._tricks, self.trick):
                for seat, card in trick.plays:
                    if card.suit is not trick._cards[0].suit:
                        voids[seat].add(trick._cards[0].suit)
            self._voids = tuple(tuple(sorted(suits)) for suits in voids)
        return self._voids

    @property
    def points(self) -> tuple[int, ...]:
        """This property holds the points that each seat has taken so far in this round, with no moon applied."""
        return self._points

    @property
    def totals(self) -> tuple[int, ...]:
        """This property holds each seat's score before this round."""
        return self._totals

    @property
    def time_left(self) -> float:
        """This property is the seconds from the call of the bot until a time-out, bank included.

        It is infinite where there is no clock.
        """
        return self._time_left

    def _facts(self) -> tuple[object, ...]:
        return tuple(getattr(self, name) for name in FACTS)

    def __eq__(self, other: object) -> bool:
        return self._facts() == other._facts() if isinstance(other, SeatFacts) else NotImplemented

    def __hash__(self) -> int:
        return hash(self._facts())

    def __repr__(self) -> str:
        hand, legal, trick = (" ".join(cards) for cards in (self.hand, self.legal, self._trick))
        return (
            f"<View of seat {self._seat}: round_number={self._round_number}, {len(self._tricks)} of its tricks done, "
            f"{hand=}, {legal=}, {trick=}, points={self._points}, totals={self._totals}>"
        )
