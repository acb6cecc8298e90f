"""This module chooses tables from who is online, who is free and who has met whom. Time and randomness are passed in.

Every pair has a cost: how often it has met of late, raised where the two ratings are far apart. Seating the cheapest
pairs therefore evens out meetings, with more of them between neighbours. A free seat waits while a clearly cheaper
table could be made of bots that will soon be free, since otherwise those who finish together would play each other for
ever. Its patience is bounded, and after that house bots fill in. They also fill the seats that lending.py refuses.

A resting version calls for a table only once in a while, but may be asked to any other's.
"""

from __future__ import annotations

import math
import sys
from bisect import bisect_right
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from itertools import combinations, islice
from random import Random

from hearts_server.core.entrants import Entrant, Match
from hearts_server.core.lending import Lending
from hearts_server.core.pace import Pace

ANCHOR_SHARE = 1 / 20
VISITOR_SHARE = 1 / 5  # At most, since its share of a core usually runs out first.
MIN_PATIENCE = 0.5
MAX_PATIENCE = 60.0
_PATIENCE_IN_GAMES = 1.5  # Long enough for a game like its own, begun a moment ago, to end.
_SLOW_PATIENCE_IN_GAMES = 0.05  # A slow bot waits only for quick ones.
_STUCK_AFTER_GAMES = 3.0
_NEAR = 100.0  # The gap in Elo, beyond both bots' intervals, at which a pair costs twice as much.
_FAR_COST = 2.5
_TOLERANCE = 0.6  # How much dearer than the best, per pair, a table may be and still start at once.
_NEWCOMER_DISCOUNT = 0.25
_SAMPLE = 16  # Candidates looked at for each table, which keeps its cost the same on any size of ladder.
_REVIEW_SECONDS = 0.1
# To lending.py, the visiting house bot is a slow entrant that has time to spare.
_VISITOR = Entrant("", "", resting=True, pace=Pace(0.01), games_timed=sys.maxsize)


class Matchmaker:
    """A matchmaker seats the entrants of one ladder. With no `house` bots, it waits for full tables.

    It calls `invite_visitor` for a table that could take the visiting house bot, which returns that bot's name if it
    comes.
    """

    def __init__(self, players: int, house: Sequence[str], anchor: str | None, rng: Random) -> None:
        self.invite_visitor: Callable[[], str | None] | None = None
        self._players = players
        self._house = house
        self._anchor = anchor
        self._rng = rng
        self._online: dict[Entrant, None] = {}
        self._lending = Lending()
        self._by_pace: list[Entrant] = []
        self._paces: list[float] = []
        self._reviewed_at = -math.inf
        self._free: dict[Entrant, None] = {}  # Longest waiting first.
        self._fresh: dict[Entrant, None] = {}  # Those with a seat that came free since the last look.

    def set_tables(self, players: int, house: Sequence[str]) -> None:
        self._players, self._house = players, house

    @property
    def has_free_seats(self) -> bool:
        return bool(self._free)

    def is_anyone_waiting(self, now: float) -> bool:
        return any(entrant.wants_game(now) for entrant in self._free)

    def offer(self, entrant: Entrant, free_seats: int, playing: int, now: float) -> None:
        """This method notes that an entrant is online, and how many games it could start now."""
        if entrant not in self._online:
            self._online[entrant] = None
            self._reviewed_at = -math.inf
        entrant.playing = playing
        while len(entrant.free_since) > free_seats:
            entrant.free_since.pop()
        if len(entrant.free_since) < free_seats:
            entrant.free_since.extend([now] * (free_seats - len(entrant.free_since)))
            self._free[entrant] = self._fresh[entrant] = None
        elif not free_seats:
            self._free.pop(entrant, None)

    def withdraw(self, entrant: Entrant) -> None:
        if entrant in self._online:
            del self._online[entrant]
            self._reviewed_at = -math.inf
            self._free.pop(entrant, None)
            entrant.free_since.clear()
            self._fresh.update(dict.fromkeys(islice(self._free, _SAMPLE)))

    def tables(self, now: float) -> list[Match]:
        """This method returns the tables to start now. Their seats count as taken, and each must later be `ended`."""
        keen = [entrant for entrant in self._free if entrant.wants_game(now)]
        if keen and now - self._reviewed_at >= _REVIEW_SECONDS:
            self._review(now)
        is_slow = self._lending.is_slow
        leaders = [entrant for entrant in keen if self._patience_left(entrant, now) <= 0]
        if self._fresh:
            hopefuls = dict.fromkeys([*keen[: self._players], *islice(filter(is_slow, keen), _SAMPLE)]) | self._fresh
            waiting = [entrant for entrant in hopefuls if entrant in self._free]
            # A slow bot would otherwise never find a quick one's seat still free.
            leaders += sorted(waiting, key=lambda each: (not is_slow(each), -each.margin, each.free_since[0]))
            self._fresh = {}
        tables = []
        # One table for each leader in turn, so that a bot with many seats does not take all the opponents.
        queue = deque(dict.fromkeys(leaders))
        while queue:
            leader = queue.popleft()
            if leader.free_since and leader.wants_game(now) and (members := self._members_with(leader, now)):
                tables.append(self._seat(members, now))
                queue.append(leader)
        return tables

    def ended(self, match: Match, seconds: float | None) -> None:
        """This method notes how long a match's game took, or with None that it was not played to its end."""
        self._lending.end(match, seconds or 0.0)
        for entrant in match.members:
            if entrant not in match.loans:
                del entrant.own_games[match]
                if seconds is not None:
                    entrant.game_took(seconds)

    def _review(self, now: float) -> None:
        self._reviewed_at = now
        self._by_pace = sorted(self._online, key=lambda entrant: entrant.pace.seconds)
        self._paces = [entrant.pace.seconds for entrant in self._by_pace]
        self._lending.review(self._by_pace, 0 if self._house else self._players)

    def _patience_left(self, entrant: Entrant, now: float) -> float:
        if entrant.pace.seconds == math.inf:
            patience = MIN_PATIENCE
        elif self._lending.is_slow(entrant):
            patience = _SLOW_PATIENCE_IN_GAMES * entrant.game_seconds
        else:
            patience = max(_PATIENCE_IN_GAMES * entrant.game_seconds, MIN_PATIENCE)
        return entrant.free_since[0] + min(patience, MAX_PATIENCE) - now

    def _members_with(self, leader: Entrant, now: float) -> list[Entrant] | None:
        lending, patience = self._lending, self._patience_left(leader, now)
        if patience > 0 and leader.playing and leader.pace.seconds == math.inf and len(self._online) > 1:
            return None  # Its first game is about to show whom it can sit with.
        slowest = lending.slowest_for(leader, now)
        free = self._sample([each for each in self._free if each.pace.seconds <= slowest], keep=_SAMPLE // 2)
        free = [each for each in free if lending.would_join(each, leader, now)]
        members = self._cheapest(leader, free, now)
        if len(members) < self._players and not self._house:
            return None
        awaited = [
            each
            for each in self._sample(self._by_pace[: bisect_right(self._paces, slowest)], keep=0)
            if _is_free_within(each, max(patience, 0), leader, now) and lending.would_join(each, leader, now)
        ]
        best = self._cheapest(leader, [*free, *awaited], now) if awaited else members
        is_full = len(members) >= len(best)
        if is_full and _mean_cost(members) <= _mean_cost(best) + _TOLERANCE:
            return members
        if patience > 0:
            # Bots with many seats need not be choosy, since another of their seats soon comes free.
            waited = now - leader.free_since[0]
            is_time = waited * leader.seats >= waited + patience
            return members if is_full and is_time and all(each.playing for each in members) else None
        if not self._house or (is_full and not leader.playing):
            return members
        # Spare seats of a busy bot must not snap up those who are waiting for each other.
        return self._cheapest(leader, [e for e in free if e.playing or self._patience_left(e, now) <= 0], now)

    def _cheapest(self, leader: Entrant, candidates: Iterable[Entrant], now: float) -> list[Entrant]:
        """This method adds the cheapest candidate of a new owner until the table is full or none is left."""
        members = [leader]
        costs = {candidate: -_NEWCOMER_DISCOUNT * candidate.provisional for candidate in candidates}
        while len(members) < self._players:
            last = members[-1]
            costs = {other: cost + _cost(last, other) for other, cost in costs.items() if other.owner != last.owner}
            in_order = sorted(costs, key=costs.__getitem__)
            if (chosen := next((c for c in in_order if self._lending.allows([*members, c], now)), None)) is None:
                break
            members.append(chosen)
        return members

    def _sample(self, entrants: list[Entrant], keep: int) -> list[Entrant]:
        """This method returns the first `keep`, and some of the rest in random order, so that ties fall at random."""
        return entrants[:keep] + self._rng.sample(entrants[keep:], min(_SAMPLE, len(entrants[keep:])))

    def _seat(self, members: list[Entrant], now: float) -> Match:
        house: list[str] = []
        visitors = []
        if self._anchor is not None and self._rng.random() < ANCHOR_SHARE:
            house, members = [self._anchor], self._with_room(members)
        elif self.invite_visitor is not None and self._rng.random() < VISITOR_SHARE:
            hosts = self._with_room(members)
            if self._lending.allows_visit(hosts, _VISITOR, now) and (name := self.invite_visitor()):
                house, members, visitors = [name], hosts, [_VISITOR]
        while len(members) + len(house) < self._players:
            house += self._rng.sample(self._house, min(len(self._house), self._players - len(members) - len(house)))
        for entrant in members:
            entrant.free_since.popleft()
            entrant.playing += 1
            entrant.last_seated = now
            del self._free[entrant]
            if entrant.free_since:
                self._free[entrant] = None
        for first, second in combinations(members, 2):
            first.meet(second.version)
            second.meet(first.version)
        loans = self._lending.loans_at([*members, *visitors])
        match = Match([*members, *house], {each: loans[each] for each in members if each in loans}, now)
        self._rng.shuffle(match.seating)
        self._lending.begin(match)
        for entrant in members:
            if entrant not in match.loans:
                entrant.own_games[match] = None
        return match

    def _with_room(self, members: list[Entrant]) -> list[Entrant]:
        """This method leaves a seat for a house bot. The first member, who called for the table, stays."""
        left_out = members[self._rng.randrange(1, self._players)] if len(members) == self._players else None
        return [each for each in members if each is not left_out]


def _cost(first: Entrant, second: Entrant) -> float:
    gap = abs(first.rating - second.rating) - first.margin - second.margin
    distance = min(1 + (gap / _NEAR) ** 2, _FAR_COST) if gap > 0 else 1.0
    return (1 + min(first.met.get(second.version, 0), second.met.get(first.version, 0))) * distance


def _mean_cost(members: Sequence[Entrant]) -> float:
    costs = [_cost(first, second) for first, second in combinations(members, 2)]
    return sum(costs) / len(costs) if costs else 0.0


def _is_free_within(entrant: Entrant, seconds: float, leader: Entrant, now: float) -> bool:
    """This function guesses whether a game of the entrant's will end so soon. A lent seat is never waited for."""
    stuck_after = _STUCK_AFTER_GAMES * max(entrant.game_seconds, leader.game_seconds, MIN_PATIENCE)
    oldest = next((match.began for match in entrant.own_games if now - match.began < stuck_after), math.inf)
    return oldest + entrant.game_seconds <= now + seconds
