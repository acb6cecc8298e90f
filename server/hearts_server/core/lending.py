"""This module limits what slow bots cost the others, since a table moves at the pace of its slowest seat.

A seat is lent when an opponent is much slower than its bot, or than the ladder's median bot. The second case keeps two
slow bots from halving each other's games. A bot whose pace is not yet known counts as slow. Each bot lends a tenth of
its seats' time at most, and the ladder a tenth of its seats at any moment.
"""

import math
from collections.abc import Sequence
from statistics import median_low

from hearts_server.core.entrants import Entrant, Match

_SHARE = 0.1
_MUCH_SLOWER = 3.0
_NOISE_SECONDS = 0.002
_GAMES_BEFORE_SLOW_LOAN = 15  # One loan can cost a slow bot three games, so it must have earned that first.


class Lending:
    """A `Lending` keeps one ladder's account of lent seats."""

    def __init__(self) -> None:
        self._usual = math.inf
        self._unavoidable = 0.0
        self._budget = 0.0
        self._lent = 0

    def review(self, by_pace: Sequence[Entrant], owners_needed: int) -> None:
        """This method takes all who are online, quickest first. With no house bots, a table has `owners_needed`."""
        known = [entrant.pace.seconds for entrant in by_pace if entrant.pace.seconds < math.inf]
        self._usual = median_low(known) if known else math.inf
        owners: set[str] = set()
        self._unavoidable = 0.0
        for entrant in by_pace:
            if len(owners) >= owners_needed:
                break
            owners.add(entrant.owner)
            self._unavoidable = entrant.pace.seconds
        self._budget = max(_SHARE * sum(each.seats for each in by_pace if not self.is_slow(each)), owners_needed - 1)

    def is_slow(self, entrant: Entrant) -> bool:
        return entrant.pace.seconds > self._bearable(self._usual)

    def slowest_for(self, leader: Entrant, now: float) -> float:
        """This method returns the slowest pace that a bot may ask to its table. It is the slower who ask."""
        if self.is_slow(leader) and self._may_lend(leader, now):
            return self._bearable(leader.pace.seconds)
        return self._slowest_without_loan(leader)

    def would_join(self, entrant: Entrant, leader: Entrant, now: float) -> bool:
        return leader.pace.seconds <= self._slowest_without_loan(entrant) or self._may_lend(entrant, now)

    def loans_at(self, members: Sequence[Entrant]) -> dict[Entrant, int]:
        loans = {}
        for entrant in members:
            slowest = self._slowest_without_loan(entrant)
            if any(other.pace.seconds > slowest for other in members if other is not entrant):
                loans[entrant] = self._seats_lost(entrant)
        return loans

    def allows(self, members: Sequence[Entrant], now: float) -> bool:
        """This method lets the last loan go over the ladder's budget, or a small ladder could make none."""
        loans = self.loans_at(members)
        if not all(self._may_lend(entrant, now) for entrant in loans):
            return False
        seats = [count for count in loans.values() if count]
        return not seats or self._lent + sum(seats) - max(seats) < self._budget

    def allows_visit(self, members: Sequence[Entrant], visitor: Entrant, now: float) -> bool:
        """This method lets a whole table go over the ladder's budget while no other seat is lent."""
        table = [*members, visitor]
        if any(member.pace.seconds == math.inf for member in members):
            return False
        return self.allows(table, now) if self._lent else all(self._may_lend(e, now) for e in self.loans_at(table))

    def begin(self, match: Match) -> None:
        for entrant, seats in match.loans.items():
            entrant.lent += 1
            self._lent += seats

    def end(self, match: Match, seconds: float) -> None:
        for entrant, seats in match.loans.items():
            entrant.lent -= 1
            self._lent -= seats
            lost = max(0.0, seconds - entrant.game_seconds)
            entrant.lends_from = max(entrant.lends_from, match.began) + lost / (_SHARE * entrant.seats)

    def _bearable(self, seconds: float) -> float:
        return _MUCH_SLOWER * max(seconds, self._unavoidable) + _NOISE_SECONDS

    def _slowest_without_loan(self, entrant: Entrant) -> float:
        if self.is_slow(entrant):  # It has few games to spare, so it keeps to the quicker half.
            return max(self._usual + _NOISE_SECONDS, self._bearable(0.0))
        return self._bearable(min(entrant.pace.seconds, self._usual))

    def _may_lend(self, entrant: Entrant, now: float) -> bool:
        if entrant.is_leaving or entrant.pace.seconds == math.inf:
            return False
        if self.is_slow(entrant) and entrant.games_timed < _GAMES_BEFORE_SLOW_LOAN:
            return False
        return entrant.resting or (now >= entrant.lends_from and entrant.lent < max(1, int(_SHARE * entrant.seats)))

    def _seats_lost(self, entrant: Entrant) -> int:
        if entrant.keeps_others_out:
            return entrant.seats
        return 0 if entrant.resting or self.is_slow(entrant) else 1
