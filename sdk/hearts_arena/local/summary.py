"""This module sums up how each bot did over a run of games."""

import math
from dataclasses import dataclass

from hearts_arena.local.plan import PlayedGame
from hearts_arena.records import GameRecord
from hearts_arena.rules.variants import MOON

# Student's t at 97.5% for 1 to 10 degrees of freedom; a formula is close enough from there on.
_T = (12.71, 4.30, 3.18, 2.78, 2.57, 2.45, 2.36, 2.31, 2.26, 2.23)


@dataclass
class RatioEstimate:
    """A `RatioEstimate` is points over rounds. Its unit of chance is a game, whose rounds are not independent."""

    games: int = 0
    points: float = 0
    rounds: float = 0
    _points_squared: float = 0
    _rounds_squared: float = 0
    _product: float = 0

    def add(self, points: float, rounds: float) -> None:
        self.games += 1
        self.points += points
        self.rounds += rounds
        self._points_squared += points * points
        self._rounds_squared += rounds * rounds
        self._product += points * rounds

    @property
    def value(self) -> float:
        return self.points / self.rounds

    @property
    def spread(self) -> float:
        """This property is the sum of squares by which each game's points stray from what its rounds suggest."""
        ratio = self.value
        return max(0, self._points_squared - 2 * ratio * self._product + ratio * ratio * self._rounds_squared)

    @property
    def margin(self) -> float | None:
        """This property is half the 95% interval, or None after a single game."""
        freedom = self.games - 1
        if not freedom:
            return None
        t = _T[freedom - 1] if freedom <= len(_T) else 1.96 + 2.6 / freedom
        return t * math.sqrt(self.spread * self.games / freedom) / self.rounds

    def rounded(self) -> tuple[float, float | None, float | None]:
        """This method returns the value and the two ends of its interval, as results give them."""
        value, margin = self.value, self.margin
        low, high = (None, None) if margin is None else (round(value - margin, 4), round(value + margin, 4))
        return round(value, 4), low, high


def own_points(game: GameRecord, seat: int, rounds: int) -> int:
    """This function sums a seat's first `rounds`. A forfeiter gets no credit for the house bot that plays on."""
    own = min([rounds, *(forfeit.round for forfeit in game.forfeits if forfeit.seat == seat)])
    return sum(played.points[seat] for played in game.rounds[:own]) + MOON * (rounds - own)


class BotSummary:
    """A bot that has several seats at a table counts once for each."""

    def __init__(self) -> None:
        self.points = RatioEstimate()
        self.seats = self.wins = self.queens = self.moons = self.faults = self.forfeits = self.decisions = 0
        self.seconds = 0.0

    def add(self, game: PlayedGame, indexes: list[int]) -> None:
        record = game.record
        rounds = len(record.rounds)
        self.points.add(sum(own_points(record, index, rounds) for index in indexes), rounds * len(indexes))
        for index in indexes:
            seat = game.seats[index]
            self.seats += 1
            self.wins += record.places[index] == 1 and not seat.forfeited
            self.queens += seat.queens
            self.moons += seat.moons
            self.faults += seat.faults
            self.forfeits += seat.forfeited
            self.decisions += seat.decisions
            self.seconds += seat.seconds
