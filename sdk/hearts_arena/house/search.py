"""This module holds `house:search`, a Monte Carlo search that tries each move on the same random deals."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from math import sqrt
from random import Random
from typing import ClassVar, NamedTuple

from hearts_arena.bot import Bot
from hearts_arena.engine.arrays import Matrix, integers
from hearts_arena.engine.position import NOBODY
from hearts_arena.engine.rollouts import Rollouts, by_rules, pass_masks
from hearts_arena.house.search_passes import moon_passes, safe_passes
from hearts_arena.house.searching import round_cost, samples_in
from hearts_arena.rules import masks
from hearts_arena.rules.cards import JACK, QUEEN, SUIT_MASKS, Card, cards_of, mask_of
from hearts_arena.rules.variants import MOON
from hearts_arena.rules.view import View

DEFAULT_SAMPLES = 128

_PASSES_TRIED = 20
_CULL_EVERY = 16  # Deals. Fewer would not show a plan's spread, as the queen and the moon come seldom.
_DOUBT = 1.5  # A plan is dropped once it trails the best by this many standard errors.
_RIVAL_DRAWS = 4


class Search(Bot):
    """`house:search` plays each promising move out on up to `samples` deals, and makes the cheapest."""

    samples: ClassVar[int] = DEFAULT_SAMPLES

    @classmethod
    def setup(cls, params: Mapping[str, str]) -> None:
        cls.samples = samples_in(params, "house:search", cls.samples)
        by_rules.load()

    def pass_cards(self, view: View) -> tuple[Card, ...]:
        plans = [_Plan(cards, False) for cards in safe_passes(masks.hand_of(view), view.rules, _PASSES_TRIED)]
        plans += [_Plan(cards, True) for cards in moon_passes(masks.hand_of(view))]
        return cards_of(_race(_Trials(view, self.rng), plans, self.samples).cards)

    def play(self, view: View) -> Card:
        cards = _distinct_cards(view)
        if len(cards) == 1:
            return cards_of(cards[0])[0]
        trials = _Trials(view, self.rng)
        plans = [_Plan(card, shoot) for shoot in trials.aims for card in cards]
        return cards_of(_race(trials, plans, self.samples).cards)[0]


def estimate(view: View, rng: Random, samples: int) -> dict[Card, float]:
    """This function returns the expected cost in points of each legal card. Lower is better.

    The cost is the seat's score for the whole round, points already taken included, so it is the difference between two
    cards that tells what a choice cost. A moon counts by how it moves the seat against the table's average: with four
    players, -13 for its own and 13 for another's; with n, 26 * (2 - n) / n and 52 / n. Totals play no part.

    It is the mean over `samples` deals, the same for every card, each played out by the rules of thumb in `tactics`.
    While the seat can still shoot, it is the lower of two such means: playing safe, and playing for the moon.

    While another seat has all the points so far, the number leans to caution: half of the deals are chosen to give that
    seat high cards, and it shoots on every deal where it would succeed.
    """
    if not view.legal or view.passing:
        raise ValueError("no card is due from this seat")
    costs = _mean_costs(_Trials(view, rng), [masks.BITS[card] for card in view.legal], samples)
    return dict(zip(view.legal, costs, strict=True))


def estimate_passes(view: View, passes: Iterable[Iterable[str]], rng: Random, samples: int) -> list[float]:
    """This function returns each pass's expected cost, as `estimate` defines it.

    The other seats pass by rule of thumb.
    """
    if not view.legal or not view.passing:
        raise ValueError("no pass is due from this seat")
    return _mean_costs(_Trials(view, rng), pass_masks(view, passes), samples)


class _Plan(NamedTuple):
    """A `_Plan` is a card or a pass, and whether to go for the moon after it."""

    cards: int
    shoot: bool


class _Trials:
    """`_Trials` tries cards or passes on random deals that fit a view.

    The deals come from `view.sample`, and not from the engine, because a seed must give the moves that it always has.
    """

    def __init__(self, view: View, rng: Random) -> None:
        self._view, self._seat, self._rng = view, view.seat, rng
        self._rollouts = Rollouts(view, by_rules)
        if not view.passing:
            view.sample(rng)  # This draw is part of the sequence that a seed stands for.
        taker = self._rollouts.position.taker
        self.aims = (False, True) if taker in (NOBODY, view.seat) else (False,)
        # Another seat that has all the points so far, and so may be shooting.
        self._rival = taker if taker >= 0 and taker != view.seat else NOBODY

    def run(self, plans: Sequence[_Plan], count: int) -> list[list[float]]:
        """This method returns what each plan costs on each of `count` new deals."""
        seat, rules, moves = self._seat, self._view.rules, [plan.cards for plan in plans]
        deals = integers([hand for _ in range(count) for hand in self._deal()], count, rules.players)
        scores = self._scores(deals, moves, [seat if plan.shoot else NOBODY for plan in plans])
        # The rival shoots only where that works. Made to try every time, it would seem to take points off our hands.
        if self._rival != NOBODY:
            tries = self._scores(deals, moves, [self._rival] * len(plans))
            scores = [tried if sum(tried) > MOON else usual for tried, usual in zip(tries, scores, strict=True)]
        costs = [round_cost(each[seat], sum(each), rules) for each in scores]
        return [costs[plan :: len(plans)] for plan in range(len(plans))]

    def _scores(self, deals: Matrix, moves: list[int], shooters: list[int]) -> list[list[int]]:
        return [each for deal in self._rollouts.scores(deals, moves, shooters=shooters).tolist() for each in deal]

    def _deal(self) -> list[int]:
        # A seat that means to shoot holds better cards than chance would deal it, and even odds are given that it does.
        if self._rival != NOBODY and self._rng.random() < 0.5:
            deals = [masks.hands_of(self._view.sample(self._rng)) for _ in range(_RIVAL_DRAWS)]
            return max(deals, key=lambda hands: sum([card.rank for card in cards_of(hands[self._rival])]))
        return masks.hands_of(self._view.sample(self._rng))


def _mean_costs(trials: _Trials, moves: list[int], samples: int) -> list[float]:
    """This function returns each move's mean cost, playing safe or for the moon, whichever is cheaper."""
    if samples < 1:
        raise ValueError(f"samples must be at least 1, not {samples}")
    plans = [_Plan(move, shoot) for move in moves for shoot in trials.aims]
    sums = dict.fromkeys(plans, 0.0)
    for done in range(0, samples, _CULL_EVERY):
        for plan, costs in zip(plans, trials.run(plans, min(_CULL_EVERY, samples - done)), strict=True):
            sums[plan] += sum(costs)
    return [min(sums[_Plan(move, shoot)] for shoot in trials.aims) / samples for move in moves]


def _race(trials: _Trials, plans: list[_Plan], samples: int) -> _Plan:
    """This function returns the cheapest plan.

    Plans that fall clearly behind are dropped, which leaves the effort for the close ones.
    """
    costs: dict[_Plan, list[float]] = {plan: [] for plan in plans}
    for done in range(0, samples, _CULL_EVERY):
        for plan, more in zip(plans, trials.run(plans, min(_CULL_EVERY, samples - done)), strict=True):
            costs[plan] += more
        plans = sorted(plans, key=lambda plan: sum(costs[plan]))
        plans = [plan for plan in plans if not _trails(costs[plan], costs[plans[0]])]
        if all(plan.cards == plans[0].cards for plan in plans):
            break
    return plans[0]


def _trails(costs: list[float], best: list[float]) -> bool:
    """This function tells whether the mean gap, deal by deal, is more than `_DOUBT` standard errors."""
    gaps = [cost - least for cost, least in zip(costs, best, strict=True)]
    mean = sum(gaps) / len(gaps)
    return mean > _DOUBT * sqrt(sum([(gap - mean) ** 2 for gap in gaps])) / len(gaps)


def _distinct_cards(view: View) -> list[int]:
    """This function returns the legal cards that are worth trying.

    It leaves out a card that scores like a lower one and has no other seat's card between them.
    """
    rivals = mask_of(view.unseen) | mask_of(view.trick)
    special = QUEEN | (JACK if view.rules.jack_of_diamonds else 0)
    cards = []
    for suit in SUIT_MASKS.values():
        below = 0
        for card in cards_of(masks.legal_of(view) & suit):
            bit = masks.BITS[card]
            if not below or (bit | below) & special or rivals & suit & bit - below:
                cards.append(bit)
            below = bit
    return cards
