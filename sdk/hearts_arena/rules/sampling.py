"""This module deals the unseen cards so that they fit a view.

Cards that the same seats may hold form a group. Counting the deals that follow from each way to split a group makes the
draw exactly uniform, and means that it never has to guess and try again, however tight the position.
"""

from bisect import bisect_right
from collections.abc import Iterator
from math import factorial, prod
from random import Random
from typing import Any

from hearts_arena.rules.cards import ALL, SUIT_MASKS, Card, cards_of, mask_of
from hearts_arena.rules.facts import SeatFacts
from hearts_arena.rules.legality import breaks_hearts, ruled_out
from hearts_arena.rules.variants import HAND_SIZES, PASS_SIZE

PerSeat = tuple[int, ...]


class Sampler:
    """A `Sampler` does once the work that all samples of one view share.

    For each seat, `known` holds the cards that it must have, `possible` those that it may have, and `sizes` how many it
    has. `groups` holds the other cards, and `missing` says how many of those each seat needs.
    """

    def __init__(self, view: SeatFacts) -> None:
        self._view = view
        players = view.rules.players
        self._played, absent = _read_plays(view)
        led = view._trick[0]._suit_mask if view._trick else 0
        high = max((card.id for card in view._trick if card._bit & led), default=0)
        # These are the led suit's mask, the winning card's id, that card's seat, and the points on the table.
        self.open_trick = led, high, view.trick.winner or 0, sum(card.points for card in view._trick)
        self.passing = bool(view.pass_offset and not view.received)
        self._receiver = (view.seat + view.pass_offset) % players
        unseen = mask_of(view.unseen)
        self.known = [0] * players
        self.known[view.seat] = view._hand
        if not self.passing:
            self.known[self._receiver] |= view._passed & unseen
        self.sizes = [HAND_SIZES[players] - played.bit_count() for played in self._played]
        self.sizes[view.seat] = view._hand.bit_count()
        self.missing = tuple(size - known.bit_count() for size, known in zip(self.sizes, self.known, strict=True))
        self.possible = [known | unseen & ~view._passed & ~out for known, out in zip(self.known, absent, strict=True)]
        groups: dict[tuple[bool, ...], list[Card]] = {}
        for card in cards_of(unseen & ~view._passed):
            holders = tuple(
                bool(count) and not card._bit & out for count, out in zip(self.missing, absent, strict=True)
            )
            groups.setdefault(holders, []).append(card)
        # The freest group goes last, where it just fills the hands up.
        self.groups = sorted(groups.items(), key=lambda group: sum(group[0]))
        self._choices: dict[tuple[int, PerSeat], tuple[list[PerSeat], list[int]]] = {}

    def hands(self, rng: Random) -> list[int]:
        """This method deals each seat's hand as a mask. During the pass, the other seats have not passed yet."""
        hands, missing = self.known[:], self.missing
        for index, (_, group) in enumerate(self.groups):
            splits, deals_up_to = self.splits(index, missing)
            split = splits[bisect_right(deals_up_to, rng.randrange(deals_up_to[-1]))]
            cards = group[:]
            rng.shuffle(cards)
            for seat, count in enumerate(split):
                hands[seat] |= mask_of(cards[:count])
                del cards[:count]
            missing = less(missing, split)
        return hands

    def check(self, hands: list[int]) -> None:
        """This method raises `ValueError`, with the cause, unless `hands` could have dealt these masks."""
        if len(hands) != len(self.sizes):
            raise ValueError(f"the rules are for {len(self.sizes)} players, but there are {len(hands)} hands")
        dealt = 0
        for seat, hand in enumerate(hands):
            if hand & ~ALL:
                raise ValueError(f"seat {seat} has the mask {hand:#x}, but only bits 0 to 51 are cards")
            if lacking := self.known[seat] & ~hand:
                raise ValueError(f"the deal does not fit the view: seat {seat} must hold {_named(lacking)}")
            if barred := hand & ~self.possible[seat]:
                raise ValueError(f"the deal does not fit the view: seat {seat} cannot hold {_named(barred)}")
            if hand.bit_count() != self.sizes[seat]:
                raise ValueError(f"seat {seat} must have {self.sizes[seat]} cards, and has {hand.bit_count()}")
            if hand & dealt:
                raise ValueError(f"two seats hold {_named(hand & dealt)}")
            dealt |= hand

    def splits(self, index: int, missing: PerSeat) -> tuple[list[PerSeat], list[int]]:
        """This method returns the splits of one group that lead to a whole deal, with a running count of the deals."""
        if (index, missing) not in self._choices:
            holders, cards = self.groups[index]
            splits, deals_up_to, deals = [], [], 0
            for split in _shares(
                len(cards), tuple(r if holds else 0 for r, holds in zip(missing, holders, strict=True))
            ):
                if rest := self._count(index + 1, less(missing, split)):
                    deals += rest * factorial(len(cards)) // prod(map(factorial, split))
                    splits.append(split)
                    deals_up_to.append(deals)
            self._choices[index, missing] = splits, deals_up_to
        return self._choices[index, missing]

    def _count(self, index: int, missing: PerSeat) -> int:
        if index == len(self.groups):
            return 1
        deals_up_to = self.splits(index, missing)[1]
        return deals_up_to[-1] if deals_up_to else 0

    def passes(self, hands: list[int], rng: Random) -> PerSeat:
        """This method returns what each seat passed.

        The view knows two of the passes, and each other one is any three cards that its receiver had.
        """
        view, offset, players = self._view, self._view.pass_offset, len(hands)
        passes = [0] * players
        for seat in range(players if offset else 0):
            receiver = (seat + offset) % players
            if seat == view.seat:
                passes[seat] = view._passed
            elif receiver == view.seat:
                passes[seat] = view._received
            else:
                passes[seat] = mask_of(rng.sample(cards_of(hands[receiver] | self._played[receiver]), PASS_SIZE))
        return tuple(passes)


def as_random(rng: Any) -> Random:
    """This function returns a `Random`, which for one of numpy's generators is seeded from it."""
    source: Random = rng if hasattr(rng, "randrange") or not hasattr(rng, "bytes") else Random(rng.bytes(16))
    return source


def _named(mask: int) -> str:
    return " ".join(cards_of(mask))


def _read_plays(view: SeatFacts) -> tuple[list[int], list[int]]:
    """This function returns, for each seat, the cards that it has played and those that its plays rule out."""
    played, absent = [0] * view.rules.players, [0] * view.rules.players
    broken = False
    for number, trick in enumerate((*view.tricks, view.trick)):
        led = None
        for seat, card in trick.plays:
            played[seat] |= card._bit
            absent[seat] |= ruled_out(card, led, number == 0, broken, view.rules)
            broken = broken or breaks_hearts(card._bit, SUIT_MASKS[led] if led else 0, view.rules)
            led = trick.led
    return played, absent


def _shares(count: int, limits: PerSeat) -> Iterator[PerSeat]:
    """This function yields every way to write `count` as a sum with one term under each limit."""
    if not limits:
        yield ()
        return
    for first in range(max(0, count - sum(limits[1:])), min(count, limits[0]) + 1):
        for rest in _shares(count - first, limits[1:]):
            yield (first, *rest)


def less(missing: PerSeat, split: PerSeat) -> PerSeat:
    """This function returns what each seat still needs after a split."""
    return tuple([space - used for space, used in zip(missing, split, strict=True)])
