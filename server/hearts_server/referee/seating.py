"""This module offers sessions to a matchmaker, and reserves their seats at each table that it chooses."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from hearts_arena.table.clock import RefereeClock
from hearts_server.core.entrants import Entrant, Match
from hearts_server.core.matchmaking import Matchmaker
from hearts_server.referee.session import Session

_RECHECK_SECONDS = 0.1
_RESTING_RECHECK_SECONDS = 5.0

Lineup = list[Session | str]
"""A lineup is a table in seat order. A string is a house bot's name, and each session has a seat reserved."""
Ending = Callable[[float | None], None]
"""An ending takes the seconds that a lineup's game took, or None if it was not played to its end."""


class Seater:
    """A seater runs a matchmaker over sessions. It calls `start` with each lineup, whose ending must be called once."""

    def __init__(self, matchmaker: Matchmaker, clock: RefereeClock, start: Callable[[Lineup, Ending], None]) -> None:
        self.entrants: dict[Session, Entrant] = {}
        self._sessions: dict[Entrant, Session] = {}
        self._matchmaker = matchmaker
        self._clock = clock
        self._start = start
        self._news = asyncio.Event()

    def add(self, session: Session, entrant: Entrant) -> None:
        self.entrants[session], self._sessions[entrant] = entrant, session

    def update(self, session: Session, free_seats: int | None) -> None:
        """This method notes a session's free seats, or with None that it is not to be waited for.

        A session that has left is then forgotten.
        """
        entrant = self.entrants[session]
        if free_seats is None:
            self._matchmaker.withdraw(entrant)
            if session.has_left:
                del self.entrants[session], self._sessions[entrant]
        else:
            self._matchmaker.offer(entrant, free_seats, session.games, self._clock.now())
        self._news.set()

    async def run(self) -> None:
        while True:
            with suppress(TimeoutError):
                async with asyncio.timeout(self._recheck_seconds()):
                    await self._news.wait()
            self._news.clear()
            lineups: dict[Match, Lineup] = {
                match: [seat if isinstance(seat, str) else self._sessions[seat] for seat in match.seating]
                for match in self._matchmaker.tables(self._clock.now())
            }
            # All seats are reserved before any table starts, since starting one reports free seats anew.
            for lineup in lineups.values():
                for session in sessions_in(lineup):
                    session.reserve()
            for match, lineup in lineups.items():
                self._start(lineup, partial(self._matchmaker.ended, match))

    def _recheck_seconds(self) -> float | None:
        if self._matchmaker.is_anyone_waiting(self._clock.now()):
            return _RECHECK_SECONDS
        return _RESTING_RECHECK_SECONDS if self._matchmaker.has_free_seats else None


def sessions_in(lineup: Lineup) -> list[Session]:
    return [seat for seat in lineup if isinstance(seat, Session)]
