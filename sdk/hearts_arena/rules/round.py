"""This module plays one deal, from the pass to the last trick.

`View` is defined here too, because a round makes views and a view samples rounds.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from enum import StrEnum
from functools import partial
from operator import index, or_
from random import Random
from typing import TYPE_CHECKING, SupportsIndex

from hearts_arena.rules.cards import OF_ONE_SUIT, Card, cards_of, mask_of, parse_cards, remembered
from hearts_arena.rules.facts import FACTS, SeatFacts
from hearts_arena.rules.legality import IllegalMove, breaks_hearts, broken_rule, legal_mask
from hearts_arena.rules.sampling import Sampler, as_random
from hearts_arena.rules.scoring import round_scores
from hearts_arena.rules.trick import Trick, points_of
from hearts_arena.rules.variants import DECKS, HAND_SIZES, OPENING_LEADS, PASS_SIZE, STANDARD, Rules, pass_offset

if TYPE_CHECKING:
    from numpy.random import Generator


class Phase(StrEnum):
    """A `Phase` says how far a round has come."""

    PASS = "pass"
    PLAY = "play"
    OVER = "over"


class Round:
    """A `Round` is one deal with every hand known.

    `number` counts from 0 and sets the pass, and `totals` are the scores before it.
    """

    __slots__ = (
        "_broken",
        "_hands",
        "_high",
        "_leader",
        "_led",
        "_legal",
        "_number",
        "_passed",
        "_phase",
        "_points",
        "_pot",
        "_received",
        "_rules",
        "_totals",
        "_trick",
        "_tricks",
        "_turn",
        "_winner",
        "over",
    )

    def __init__(
        self,
        hands: Iterable[Iterable[str]],
        rules: Rules = STANDARD,
        number: int = 0,
        totals: Sequence[int] | None = None,
    ) -> None:
        self._start(_checked_deal([parse_cards(hand) for hand in hands], rules.players), rules, number, totals)

    @classmethod
    def deal(
        cls, rng: Random | Generator, rules: Rules = STANDARD, number: int = 0, totals: Sequence[int] | None = None
    ) -> Round:
        """This method returns a round on hands shuffled by `rng`."""
        draws, players = iter(rng.random, None), rules.players
        deck = sorted(_DECK_BITS[players], key=partial(next, draws))  # A random key each is faster than `shuffle`.
        return cls._dealt([sum(deck[seat::players]) for seat in range(players)], rules, number, totals)

    @classmethod
    def _dealt(cls, hands: list[int], rules: Rules, number: int, totals: Sequence[int] | None) -> Round:
        """This method returns a round on masks that are known to be a whole deal."""
        round_ = object.__new__(cls)
        round_._start(hands, rules, number, totals)
        return round_

    def _start(self, hands: list[int], rules: Rules, number: int, totals: Sequence[int] | None) -> None:
        players = rules.players
        if number < 0:
            raise ValueError(f"a round's number counts from 0, so it cannot be {number}")
        if totals is not None and len(totals) != players:
            raise ValueError(f"{players} players need {players} totals, not {len(totals)}")
        self._rules = rules
        self._number = number
        self._hands = hands
        self._passed = self._received = self._points = zeros = (0,) * players
        self._totals = zeros if totals is None else tuple(totals)
        self._tricks: tuple[Trick, ...] = ()
        self._trick: tuple[Card, ...] = ()
        self._legal = self._leader = 0
        # Of the trick on the table: its suit's mask, its winning card's id, that card's seat, and its points.
        self._led = self._high = self._winner = self._pot = 0
        self._broken = self.over = False
        self._turn: int | None = None
        self._phase = _PASS
        if not pass_offset(rules, number):
            self._begin_play()

    @property
    def rules(self) -> Rules:
        return self._rules

    @property
    def number(self) -> int:
        return self._number

    @property
    def phase(self) -> Phase:
        """This property equals `"pass"`, `"play"` or `"over"`."""
        return self._phase

    @property
    def turn(self) -> int | None:
        """This property is the seat to play, or None unless a card is due."""
        return self._turn

    @property
    def points(self) -> tuple[int, ...]:
        """This property holds the points that each seat has taken, with the moon applied once the round is over."""
        return round_scores(self._points, self._tricks) if self._phase is _OVER else self._points

    def legal(self) -> tuple[Card, ...]:
        """This method returns the cards that the seat on turn may play, and none unless a card is due."""
        legal = self._legal
        return OF_ONE_SUIT.get(legal) or remembered(legal) if legal & self._led else cards_of(legal)

    def pass_cards(self, seat: int, cards: Iterable[str]) -> None:
        """This method passes three cards. Seats pass in any order, and the cards change hands when the last has."""
        self._check_seat(seat)
        if self._phase is not _PASS:
            raise IllegalMove("no pass is due: " + ("the round is over" if self.over else "a card is to be played"))
        if self._passed[seat]:
            raise IllegalMove(f"seat {seat} has already passed")
        try:
            chosen = parse_cards(cards)
        except (ValueError, TypeError) as error:
            raise IllegalMove(f"a pass is a list of three cards, and {error}") from None
        if len(chosen) != PASS_SIZE:
            raise IllegalMove(f"a pass is three cards, not {len(chosen)}")
        mask = chosen[0]._bit | chosen[1]._bit | chosen[2]._bit
        if mask.bit_count() != PASS_SIZE:
            raise IllegalMove(f"a pass is three different cards, and {' '.join(chosen)} names one twice")
        if mask & self._hands[seat] != mask:
            raise IllegalMove(f"cannot pass {' '.join(cards_of(mask & ~self._hands[seat]))}: not in the hand")
        self._hands[seat] ^= mask
        passed = [*self._passed]
        passed[seat] = mask
        self._passed = tuple(passed)
        if 0 not in passed:
            self._received = _passed_on(self._passed, pass_offset(self._rules, self._number))
            self._hands = list(map(or_, self._hands, self._received))
            self._begin_play()

    def play(self, card: str) -> None:
        """This method plays a card for the seat on turn."""
        if type(card) is not Card:
            try:
                card = Card(card)
            except ValueError as error:
                raise IllegalMove(str(error)) from None
        seat = self._turn
        bit = card._bit
        if seat is None or not bit & self._legal:
            raise self._refusal(card)
        hands, trick, rules = self._hands, self._trick, self._rules
        hands[seat] ^= bit
        if card.points:
            self._pot += card.points
            self._broken = self._broken or breaks_hearts(bit, self._led, rules)
        if not trick:
            self._led, self._high, self._winner = card._suit_mask, card.id, seat
        elif card.id > self._high and bit & self._led:
            self._high, self._winner = card.id, seat
        self._trick = trick + (card,)
        seat += 1
        if seat == rules.players:
            seat = 0
        if seat == self._leader:
            self._finish_trick()
        elif self._tricks and not rules.queen_waits:  # Following suit is then the only rule.
            self._turn, self._legal = seat, hands[seat] & self._led or hands[seat]
        else:
            self._turn, self._legal = seat, legal_mask(hands[seat], self._led, not self._tricks, self._broken, rules)

    def view(self, seat: int) -> View:
        """This method returns what `seat` may know of the round as it stands."""
        self._check_seat(seat)
        return self._view(seat, math.inf)

    def copy(self) -> Round:
        """This method returns an independent round at the same position."""
        twin = object.__new__(Round)
        twin._rules, twin._number, twin._totals = self._rules, self._number, self._totals
        twin._hands, twin._passed, twin._points = self._hands[:], self._passed, self._points
        twin._tricks, twin._trick, twin._led, twin._leader = self._tricks, self._trick, self._led, self._leader
        twin._phase, twin._turn, twin._legal, twin._broken = self._phase, self._turn, self._legal, self._broken
        twin._received, twin._high, twin._winner, twin._pot = self._received, self._high, self._winner, self._pot
        twin.over = self.over
        return twin

    __copy__ = copy

    def __repr__(self) -> str:
        hands = [" ".join(cards_of(hand)) for hand in self._hands]
        trick = " ".join(self._trick)
        return f"<Round {self._number}, {self._phase}: turn={self._turn}, {trick=}, {hands=}, points={self.points}>"

    def _view(self, seat: int, time_left: float) -> View:
        view = _new(View)
        view._seat = seat
        view._rules = self._rules
        view._round_number = self._number
        view._hand = self._hands[seat]
        view._passed = self._passed[seat]
        view._trick = self._trick
        view._tricks = self._tricks
        view._hearts_broken = self._broken
        view._points = self._points
        view._totals = self._totals
        view._time_left = time_left
        view._received = self._received[seat]
        if seat == self._turn:
            view._legal = self._legal
            view._leader = self._leader
        else:
            view._legal = view._hand if self._phase is _PASS and not view._passed else 0
            # Until the opening lead is on the table, its holder is the only one to know who leads.
            view._leader = self._leader if self._phase is _PLAY and (self._trick or self._tricks) else None
        return view

    def _refusal(self, card: Card) -> IllegalMove:
        if self._turn is None:
            return IllegalMove("no card is due: " + ("the round is over" if self.over else "the pass comes first"))
        rule = broken_rule(card, self._hands[self._turn], self._led, not self._tricks, self._rules)
        return IllegalMove(f"cannot play {card}: {rule}")

    def _check_seat(self, seat: int) -> None:
        if not 0 <= seat < self._rules.players:
            raise ValueError(f"there is no seat {seat!r}: the seats are 0 to {self._rules.players - 1}")

    def _begin_play(self) -> None:
        self._legal = OPENING_LEADS[self._rules.players]._bit
        for seat, hand in enumerate(self._hands):
            if hand & self._legal:
                self._turn = self._leader = seat
        self._phase = _PLAY

    def _finish_trick(self) -> None:
        cards, rules = self._trick, self._rules
        winner, points = self._winner, self._pot
        if rules.jack_of_diamonds:
            points = points_of(cards, rules)
        if points:
            taken = [*self._points]
            taken[winner] += points
            self._points = tuple(taken)
        trick = _new(Trick)
        trick._cards, trick._leader, trick._rules = cards, self._leader, rules
        self._tricks += (trick,)
        self._trick = ()
        self._led = self._pot = 0
        if hand := self._hands[winner]:
            self._turn = self._leader = winner
            self._legal = hand if self._broken else legal_mask(hand, 0, False, False, rules)
        else:
            self._turn, self._legal, self._phase, self.over = None, 0, _OVER, True


class View(SeatFacts):
    """A `View` is all that one seat may know at one moment, and nothing else. It never changes.

    Views come from the referee, `Round.view` and records. Two are equal when they differ in `time_left` at most.
    """

    __slots__ = ("_sampler",)

    _sampler: Sampler

    def sample(self, rng: Random | Generator) -> Round:
        """This method returns a round at this position, with the unseen cards dealt by `rng`.

        Every deal that fits what this seat knows is equally likely, and no other is possible. `rng` is a `Random`, or
        one of numpy's generators.
        """
        source = as_random(rng)
        return self._with(self._shared_sampler().hands(source), source)

    def with_hands(self, hands: Iterable[Iterable[str] | SupportsIndex]) -> Round:
        """This method returns the round at this position in which each seat holds that hand, as cards or as a mask.

        It raises `ValueError` unless the deal fits all that this seat knows. Passes that this seat has not seen are
        made up.
        """
        masks = [_as_mask(hand) for hand in hands]
        self._shared_sampler().check(masks)
        return self._with(masks, Random(0))

    def _shared_sampler(self) -> Sampler:
        if not hasattr(self, "_sampler"):
            self._sampler = Sampler(self)
        return self._sampler

    def _with(self, hands: list[int], source: Random) -> Round:
        sampler, rules = self._sampler, self._rules
        if sampler.passing:
            hands[self._seat] |= self._passed
            round_ = Round._dealt(hands, rules, self._round_number, self._totals)
            if self._passed:
                round_.pass_cards(self._seat, self.passed)
            return round_
        round_ = _new(Round)
        round_._rules, round_._number, round_._totals = rules, self._round_number, self._totals
        round_._hands, round_._passed, round_._points = hands, sampler.passes(hands, source), self._points
        round_._tricks, round_._trick, round_._broken = self._tricks, self._trick, self._hearts_broken
        round_._received = _passed_on(round_._passed, self.pass_offset)
        round_._led, round_._high, round_._winner, round_._pot = sampler.open_trick
        round_.over = not any(hands)
        if round_.over:
            round_._phase, round_._turn, round_._legal, round_._leader = _OVER, None, 0, 0
        elif self._leader is None:
            round_._begin_play()
        else:
            round_._phase, round_._leader = _PLAY, self._leader
            round_._turn = turn = (self._leader + len(self._trick)) % rules.players
            round_._legal = legal_mask(hands[turn], round_._led, not self._tricks, self._hearts_broken, rules)
        return round_

    def __reduce__(self) -> tuple[object, ...]:
        return _restore, (dict(zip(FACTS, self._facts(), strict=True)), self._time_left)


def _restore(facts: dict[str, object], time_left: float) -> View:
    view = _new(View)
    for name, value in facts.items():
        setattr(view, name, value)
    view._time_left = time_left
    return view


_restore.__module__ = "hearts_arena.rules.view"  # Every release finds it there when it loads a pickle.

# Python 3.11 looks up an enum's member several times more slowly than a global.
_PASS, _PLAY, _OVER = Phase
_new = object.__new__
_DECK_BITS = {players: [card._bit for card in cards_of(deck)] for players, deck in DECKS.items()}


def _as_mask(hand: Iterable[str] | SupportsIndex) -> int:
    if not isinstance(hand, Iterable):
        return index(hand)
    cards = parse_cards(hand)
    if len(set(cards)) != len(cards):
        raise ValueError(f"the hand {' '.join(cards)} names a card twice")
    return mask_of(cards)


def _passed_on(passes: tuple[int, ...], offset: int) -> tuple[int, ...]:
    """This function returns what each seat receives."""
    return passes[-offset:] + passes[:-offset]


def _checked_deal(hands: list[tuple[Card, ...]], players: int) -> list[int]:
    if len(hands) != players:
        raise ValueError(f"the rules are for {players} players, but there are {len(hands)} hands")
    masks = [mask_of(hand) for hand in hands]
    dealt = 0
    for seat, hand in enumerate(hands):
        if len(hand) != HAND_SIZES[players]:
            raise ValueError(f"seat {seat} has {len(hand)} cards, and each seat is dealt {HAND_SIZES[players]}")
        dealt |= masks[seat]
    if strangers := dealt & ~DECKS[players]:
        raise ValueError(f"the deck for {players} players has no {' '.join(cards_of(strangers))}")
    if missing := DECKS[players] & ~dealt:
        raise ValueError(f"a card is dealt twice, and nobody holds {' '.join(cards_of(missing))}")
    return masks
