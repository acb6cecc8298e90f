"""This module measures how long a bot keeps its tables waiting."""

import math

_FIRST_DECISIONS = 8.0  # A pass alone says nothing, since many slow bots pass at once.
_REMEMBERED_DECISIONS = 28


class Pace:
    """A pace is the `seconds` that a table waits for one of a bot's decisions, which are infinite until known.

    They include the network, the bot's queue of other games, and an upload's wait for a core.
    """

    __slots__ = ("_decisions", "_mean", "seconds")

    def __init__(self, seconds: float = math.inf) -> None:
        self.seconds = seconds
        self._mean = 0.0 if seconds == math.inf else seconds
        self._decisions = 0.0 if seconds == math.inf else _FIRST_DECISIONS

    def note(self, waited: float, decisions: int, games: int) -> None:
        """This method takes the total wait for some decisions, of a bot that has so many games."""
        weight = decisions / max(games, decisions)
        self._decisions = min(self._decisions + weight, _REMEMBERED_DECISIONS)
        self._mean += (waited / decisions - self._mean) * weight / self._decisions
        if self._decisions >= _FIRST_DECISIONS:
            self.seconds = self._mean
