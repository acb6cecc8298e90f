"""This module simulates bots of known strength, which the real matchmaker seats and the real fit rates."""

import math
from itertools import combinations
from random import Random
from statistics import fmean

import choix

from hearts_arena.rating.fit import RankRanges, fit
from hearts_arena.rating.pairs import pairs
from hearts_server.core.entrants import Entrant
from hearts_server.core.matchmaking import Matchmaker
from hearts_server.rating.results import Result, SeatResult
from hearts_server.rating.standings import PROVISIONAL_GAMES
from hearts_server.rating.tally import Recount, Tally
from tests.support.matches import MadeUpLadder, thinker

ELO = 400 / math.log(10)
HOUSE = {"random": 1100.0, "low": 1330.0, "steady": 1500.0}
MIXED_FIELD = [0.001] * 4 + [0.003] * 3 + [0.02] * 2 + [0.2] * 3  # With the network, even an instant bot takes 1 ms.
_GAMES_PER_FIT = 100


def race(strengths, rng):
    """This function draws places by the 400-point model: each pair is won with the chance that its gap in Elo gives."""
    finishes = [math.log(rng.expovariate(1)) - strength / ELO for strength in strengths]
    return [1 + sum(other < finish for other in finishes) for finish in finishes]


def result_of(number, seats):
    seats = tuple(SeatResult(*seat) for seat in seats)
    return Result(number, "", 0, 1, seats, (1500.0,) * len(seats), (0.0,) * len(seats))


class SimulatedLadder:
    """`bots` are spread evenly over `spread` Elo, and play until they have had `games` each on average.

    With `thinking`, a list of seconds for a decision, each bot gets one at random, and all play until the slowest
    have had `games` each.
    """

    def __init__(self, seed, games, bots=12, spread=240, players=4, thinking=None):
        rng = Random(seed)
        self.truth = {f"bot{number}": 1500 + spread * (number / (bots - 1) - 0.5) for number in range(bots)}
        self.results, self._recount, self._players = [], Recount(), players
        self._strengths = {**self.truth, **HOUSE}
        matchmaker, versions = Matchmaker(players, list(HOUSE), "steady", rng), rng.sample(sorted(self.truth), bots)
        if thinking is None:
            ladder, entrants = MadeUpLadder(matchmaker, rng, lambda members: 1), [Entrant(v, v) for v in versions]
            self.slow = set(versions)
        else:
            ladder, entrants = MadeUpLadder(matchmaker, rng), list(map(thinker, versions, thinking))
            self.slow = {entrant.version for entrant in entrants if entrant.thinks == max(thinking)}
        for entrant in entrants:
            ladder.join(entrant, 8 if thinking and entrant.version in self.slow else 1)
        seats_left = games * len(self.slow)
        while seats_left > 0:
            for match in ladder.step():
                self._play([getattr(seat, "version", seat) for seat in match.seating], rng)
                seats_left -= sum(member.version in self.slow for member in match.members)
                if len(self.results) % _GAMES_PER_FIT == 0:
                    self._refit(entrants)
        self._refit(entrants)

    def _play(self, versions, rng):
        places = race([self._strengths[version] for version in versions], rng)
        self.results.append(result_of(len(self.results) + 1, zip(versions, places, strict=True)))
        self._recount.add(self.results[-1:])

    def _refit(self, entrants):
        tally = self._recount.tally
        self.estimates = fit(tally.pairs, dict.fromkeys(self.truth), "steady", self._players)
        for entrant in entrants:
            entrant.rating, entrant.margin = self.estimates[entrant.version]
            totals = tally.totals.get(entrant.version)
            entrant.provisional = not totals or totals.games < PROVISIONAL_GAMES

    def errors(self, against_the_field=True):
        """This method gives each rating's distance from the truth, relative to the field or else to the anchor."""
        totals = self._recount.tally.totals
        errors = {version: self.estimates[version].elo - self._strengths[version] for version in totals}
        field = sum(errors[v] * totals[v].seats for v in totals) / sum(each.seats for each in totals.values())
        return {version: errors[version] - field * against_the_field for version in self.truth}

    def covered(self, against_the_field=True, only=None):
        """This method says whether each interval holds the truth."""
        errors = self.errors(against_the_field)
        return [abs(errors[version]) <= self.estimates[version].margin for version in only or errors]

    def gain_from_speed(self):
        """This method gives the Elo by which the others are overrated, compared with the slowest."""
        errors = self.errors()
        return fmean(errors[v] for v in errors.keys() - self.slow) - fmean(errors[v] for v in self.slow)

    def ranks_covered(self):
        intervals = [(elo - margin, elo + margin) for elo, margin in map(self.estimates.get, self.truth)]
        ranges = [RankRanges(intervals).ranks(*interval) for interval in intervals]
        return [best <= len(ranges) - number <= worst for number, (best, worst) in enumerate(ranges)]

    def wrong_pairs(self):
        """This method gives the share of pairs in the wrong order, under fitted and under running Elo."""
        both = {version: self.estimates[version].elo for version in self.truth}, self._recount.running
        ordered = list(combinations(self.truth, 2))
        return [sum(elo[weaker] > elo[stronger] for weaker, stronger in ordered) / len(ordered) for elo in both]

    def gap_to_choix(self):
        """This method gives the largest gap from the plain maximum likelihood of `choix`, both about their mean.

        That has no answer for a bot that never won, so neither gets the few games of the weak house bots.
        """
        index, tally, wins = {version: at for at, version in enumerate([*self.truth, "steady"])}, Tally(), []
        for result in (each for each in self.results if all(seat.version in index for seat in each.seats)):
            tally.add(result)
            wins += [(index[a], index[b]) if score else (index[b], index[a]) for a, b, score in pairs(result.seats)]
        ours, theirs = fit(tally.pairs, {}, "steady", self._players), choix.ilsr_pairwise(len(index), wins)
        gaps = [ours[version].elo - ELO * theirs[at] for version, at in index.items()]
        return max(abs(gap - sum(gaps) / len(gaps)) for gap in gaps)
