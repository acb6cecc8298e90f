"""This module runs the real matchmaker on a made-up clock."""

import heapq
from collections import Counter
from itertools import count

from hearts_server.core.entrants import Entrant
from hearts_server.core.pace import Pace

DECISIONS = 150  # Of one seat in a game.
_LOOK_SECONDS = 0.1


def thinker(name, seconds, **options):
    """This function returns an entrant that takes so long over a decision, which the matchmaker has yet to learn."""
    entrant = Entrant(name, name, pace=Pace(), **options)
    entrant.thinks = seconds
    return entrant


def thinking_time(members):
    return DECISIONS * sum(member.thinks for member in members)


class MadeUpLadder:
    """A game of some members takes about `seconds(members)`. A `thinker` shows its pace in a tenth of a game."""

    def __init__(self, matchmaker, rng, seconds=thinking_time):
        self.now = self.longest_wait = 0.0
        self.started, self.finished = [], []  # These hold matches, and pairs of a time and a match.
        self._matchmaker, self._rng, self._seconds = matchmaker, rng, seconds
        self._capacity, self._playing, self._idle_since = {}, Counter(), {}
        self._endings, self._showings, self._order = [], [], count()

    def join(self, entrant, capacity=1):
        self._capacity[entrant], self._idle_since[entrant] = capacity, self.now
        self._matchmaker.offer(entrant, capacity, 0, self.now)

    def step(self):
        """This method goes on to the next end of a game or the next look, and returns the matches that have ended."""
        for match in self._matchmaker.tables(self.now):
            self._start(match)
        self.now = min(self.now + _LOOK_SECONDS, self._endings[0][0] if self._endings else float("inf"))
        while self._showings and self._showings[0][0] <= self.now:
            entrant = heapq.heappop(self._showings)[2]
            while entrant.pace.seconds == float("inf"):
                entrant.pace.note(entrant.thinks, 1, 1)
        ended = []
        while self._endings and self._endings[0][0] <= self.now:
            ended.append(match := heapq.heappop(self._endings)[2])
            self.finished.append((self.now, match))
            self._matchmaker.ended(match, self.now - match.began)
            for member in match.members:
                self._playing[member] -= 1
                self._idle_since[member] = self.now
                playing = self._playing[member]
                self._matchmaker.offer(member, self._capacity[member] - playing, playing, self.now)
        return ended

    def run(self, seconds):
        """This method returns how many games each entrant finishes in the next seconds."""
        games, end = Counter(), self.now + seconds
        while self.now < end:
            games.update(member for match in self.step() for member in match.members)
        return games

    def _start(self, match):
        length = self._seconds(match.members) * self._rng.uniform(0.7, 1.3)
        heapq.heappush(self._endings, (self.now + length, next(self._order), match))
        self.started.append(match)
        for member in match.members:
            if not self._playing[member]:
                self.longest_wait = max(self.longest_wait, self.now - self._idle_since[member])
            if member.pace.seconds == float("inf"):
                heapq.heappush(self._showings, (self.now + length / 10, next(self._order), member))
            self._playing[member] += 1
            assert self._playing[member] <= self._capacity[member]
