"""This module defines what the matchmaker knows of each running bot, and of each game that it has made."""

from __future__ import annotations

import math
from collections import Counter, deque
from dataclasses import dataclass, field

from hearts_server.core.pace import Pace

TRICKLE_SECONDS = 600.0
_REMEMBERED_MEETINGS = 300


@dataclass(eq=False)
class Entrant:
    """An entrant is one running instance of a bot. `margin` is half the width of its rating's interval.

    Unless it is given a `pace`, its speed plays no part. `lent` counts its seats at slower tables, and `own_games` are
    its other games, oldest first. An upload `keeps_others_out` while they wait for its place, and `is_leaving` once it
    has had its share of games.
    """

    version: str
    owner: str
    rating: float = 0.0
    margin: float = math.inf
    provisional: bool = True
    resting: bool = False
    pace: Pace = field(default_factory=lambda: Pace(0.0))
    keeps_others_out: bool = False
    is_leaving: bool = False
    last_seated: float = -math.inf
    playing: int = 0
    game_seconds: float = 1.0
    games_timed: int = 0
    lent: int = 0
    lends_from: float = -math.inf
    own_games: dict[Match, None] = field(default_factory=dict)
    free_since: deque[float] = field(default_factory=deque)
    met: Counter[str] = field(default_factory=Counter)
    meetings: deque[str] = field(default_factory=deque)

    @property
    def seats(self) -> int:
        return max(1, self.playing + len(self.free_since))

    def game_took(self, seconds: float) -> None:
        self.games_timed += 1
        self.game_seconds += (seconds - self.game_seconds) * (0.5 if seconds > self.game_seconds else 0.2)

    def wants_game(self, now: float) -> bool:
        return not self.resting or now - self.last_seated >= TRICKLE_SECONDS

    def meet(self, version: str) -> None:
        self.met[version] += 1
        self.meetings.append(version)
        if len(self.meetings) > _REMEMBERED_MEETINGS:
            forgotten = self.meetings.popleft()
            self.met[forgotten] -= 1
            if not self.met[forgotten]:
                del self.met[forgotten]


@dataclass(frozen=True, eq=False)
class Match:
    """A match is a table that the matchmaker has chosen. In its `seating`, a string is a house bot's name.

    `loans` has the entrants for whom the table is slow, each with the seats that this costs the ladder.
    """

    seating: list[Entrant | str]
    loans: dict[Entrant, int]
    began: float

    @property
    def members(self) -> list[Entrant]:
        return [seat for seat in self.seating if isinstance(seat, Entrant)]
