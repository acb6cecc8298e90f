"""This module works out how many games a bot can take without timing out behind its own queue."""

import math

# Every game may prompt at the same moment, and the last in the queue still has to answer within the allowance. Games
# cannot be given back, so the plan uses a small part of it: early tricks are often far slower than the average.
_SHARE_OF_ALLOWANCE = 0.25
_FIRST_SAMPLE = 14  # A pass and a round of plays.
_MEMORY = 0.8


class Pacer:
    """A `Pacer` sets a bot's `capacity`, which is the number of games that it plays at once.

    It starts at one game, and at most doubles that each time the bot has shown what a decision costs it, up to
    the number that is `affordable`.
    """

    def __init__(self, limit: int) -> None:
        self.capacity = self.affordable = 1
        self.limit = limit
        self._allowance: float | None = None
        self._seconds = [0.0, 0.0]  # These three are kept apart for plays and passes, which can differ greatly.
        self._decisions = [0, 0]
        self._cost = [0.0, 0.0]

    @property
    def cost(self) -> float:
        """This property is the seconds that the costlier kind of decision takes, which is infinite until measured."""
        return max(self._cost) or math.inf

    def set_terms(self, allowance: float | None, max_capacity: int) -> None:
        self._allowance = allowance
        self.limit = min(self.limit, max_capacity or self.limit)
        self.capacity = self.limit if allowance is None else min(self.capacity, self.limit)

    def spent(self, seconds: float, decisions: int, passing: bool) -> None:
        self._seconds[passing] += seconds
        self._decisions[passing] += decisions

    def spent_on_batch(self, seconds: float, plays: int, passes: int) -> None:
        """This method divides a batch's time between its plays and its passes, by what each kind has cost so far."""
        play, passing = self._cost if all(self._cost) else (1.0, 1.0)
        if whole := plays * play + passes * passing:
            self.spent(seconds * plays * play / whole, plays, passing=False)
            self.spent(seconds * passes * passing / whole, passes, passing=True)

    def review(self) -> bool:
        """This method sets the capacity anew if enough has been measured, and returns whether anything changed."""
        if sum(self._decisions) < max(_FIRST_SAMPLE, 2 * self.capacity):
            return False
        for kind, decisions in enumerate(self._decisions):
            if decisions:
                cost = self._seconds[kind] / decisions
                # A higher cost counts at once, and a lower one only slowly.
                self._cost[kind] = max(cost, _MEMORY * self._cost[kind] + (1 - _MEMORY) * cost)
        self._seconds, self._decisions = [0.0, 0.0], [0, 0]
        if self._allowance is None:
            return False
        before = self.capacity, self.affordable
        self.affordable = max(1, min(self.limit, int(self._allowance * _SHARE_OF_ALLOWANCE / max(*self._cost, 1e-9))))
        self.capacity = min(2 * self.capacity, self.affordable)
        return (self.capacity, self.affordable) != before
