"""This module says which of two bots is stronger, by a test that stays valid though it looks after every deal.

Its intervals form a confidence sequence: with 95% probability they all hold the truth at once, so it may stop
whenever it likes. They come from a t-test's likelihood ratio averaged over a normal prior on the effect, which is a
martingale whatever the variance, and so passes 20 in at most one run of 20.
"""

import math
from dataclasses import dataclass
from enum import StrEnum
from statistics import fmean, pvariance

from hearts_arena.local.summary import RatioEstimate

_ALPHA = 0.05
_PRIOR_WEIGHT = 10.0  # This many deals make the intervals tightest near 100 deals, and cost little elsewhere.
# Two bots that differ in rare positions look identical at first. So the spread is taken as if one more deal had gone
# differently by this many points, which takes some tens of deals to wear off.
_UNSEEN_SWING = 52.0
_ELO = 400 / math.log(10)


class Verdict(StrEnum):
    BETTER = "better"
    WORSE = "worse"
    NO_DIFFERENCE = "no difference"
    UNDECIDED = "undecided"


@dataclass(frozen=True)
class Side:
    """A `Side` is one bot's games on one deal.

    `score` is its share of wins against each opponent, with a draw counting half.
    """

    points: int
    score: float
    faults: int = 0
    forfeits: int = 0


@dataclass(frozen=True)
class Pairing:
    """A `Pairing` is both bots on one deal, from every seat. It counts the `rounds` that both bots' games reached."""

    new: Side
    old: Side
    rounds: int


@dataclass(frozen=True)
class Total:
    """A `Total` is one bot's results over all deals. `points_per_round` is None before the first."""

    points_per_round: float | None
    faults: int
    forfeits: int


@dataclass(frozen=True)
class Interval:
    value: float
    margin: float  # This is infinite until there are enough deals.

    @property
    def low(self) -> float:
        return self.value - self.margin

    @property
    def high(self) -> float:
        return self.value + self.margin


class Comparison:
    """A `Comparison` judges the pairings so far. Bots within `margin` points per round of each other count as equal."""

    def __init__(self, margin: float) -> None:
        self.margin = margin
        self.pairings: list[Pairing] = []
        self._difference = RatioEstimate()

    def add(self, pairing: Pairing) -> None:
        self.pairings.append(pairing)
        self._difference.add(pairing.new.points - pairing.old.points, pairing.rounds)

    @property
    def totals(self) -> tuple[Total, Total]:
        """This property is the new bot's total and the old one's."""
        return self._total([each.new for each in self.pairings]), self._total([each.old for each in self.pairings])

    def _total(self, sides: list[Side]) -> Total:
        rounds = sum(each.rounds for each in self.pairings)
        points = round(sum(side.points for side in sides) / rounds, 4) if rounds else None
        return Total(points, sum(side.faults for side in sides), sum(side.forfeits for side in sides))

    @property
    def points(self) -> Interval:
        """This property is the new bot's points per round less the old one's, so negative is better."""
        deals, difference = len(self.pairings), self._difference
        if not deals:
            return Interval(0, math.inf)
        deviation = math.sqrt((difference.spread + _UNSEEN_SWING**2) / deals) / (difference.rounds / deals)
        return Interval(difference.value, deviation * _radius(deals))

    @property
    def elo(self) -> Interval:
        """This property is the new bot's lead in Elo, from how each placed against the opponents."""
        deals = len(self.pairings)
        if not deals:
            return Interval(0, math.inf)
        # A made-up half deal that splits evenly keeps a clean sweep finite, and a made-up swing keeps it unsure.
        scores = [(each.new.score, each.old.score) for each in self.pairings]
        new, old = ((sum(column) + 0.25) / (deals + 0.5) for column in zip(*scores, strict=True))
        slope_new, slope_old = 1 / (new * (1 - new)), 1 / (old * (1 - old))
        variance = pvariance([slope_new * a - slope_old * b for a, b in scores])
        variance += (fmean([slope_new, slope_old]) / 4) ** 2 / deals
        lead = math.log(new / (1 - new)) - math.log(old / (1 - old))
        return Interval(_ELO * lead, _ELO * math.sqrt(variance) * _radius(deals))

    @property
    def verdict(self) -> Verdict:
        points = self.points
        if points.high < 0:
            return Verdict.BETTER
        if points.low > 0:
            return Verdict.WORSE
        return Verdict.NO_DIFFERENCE if -self.margin <= points.low and points.high <= self.margin else Verdict.UNDECIDED


def _radius(count: int) -> float:
    """This function returns half the interval's width after `count` observations, in their standard deviations."""
    total = count + _PRIOR_WEIGHT
    share = (1 - (_ALPHA**2 * _PRIOR_WEIGHT / total) ** (1 / count)) * total / count
    return math.sqrt(share / (1 - share)) if share < 1 else math.inf
