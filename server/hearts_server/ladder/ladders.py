"""This module keeps the ladders that are open on this node."""

import asyncio
import itertools
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field

from hearts_arena.table.clock import RefereeClock
from hearts_arena.text import folded
from hearts_server.core.errors import LADDER_DELETED, NotFound, Unavailable, UpgradeNeeded
from hearts_server.core.model import DEFAULT_LADDER, Ladder, with_parents
from hearts_server.ladder.admission import enter_house
from hearts_server.ladder.bot_logs import BotLogs
from hearts_server.ladder.house import HouseBots
from hearts_server.ladder.match_queue import MatchQueue
from hearts_server.ladder.rated_games import RatedGames
from hearts_server.ladder.scoreboard import Scoreboard
from hearts_server.referee.session import Session
from hearts_server.store.store import Store
from hearts_server.system.lifetime import Background

CLOSE_AFTER_SECONDS = 600.0
_ACTIVE_SECONDS = 10.0
_REFRESH_SECONDS = 0.25
_REFRESHES_PER_IDLE_ONE = 20  # This must come round before a ladder with bots stops being active.


@dataclass(eq=False)
class LiveLadder:
    """A live ladder is one that this node has opened: it follows the results, and makes games of the bots here.

    Whoever keeps it for long must call `touch` now and then, or say that it `stays_open`.
    """

    scoreboard: Scoreboard
    queue: MatchQueue
    seating: asyncio.Task[None]
    on_use: Callable[["LiveLadder"], None]
    stays_open: bool = False
    used_at: float = field(default_factory=time.monotonic)

    def touch(self) -> None:
        self.used_at = time.monotonic()
        self.on_use(self)

    @property
    def is_active(self) -> bool:
        """The ladder is active while it has bots here, and for a moment after it was last used."""
        return time.monotonic() - self.used_at < _ACTIVE_SECONDS

    @property
    def settings(self) -> Ladder:
        """These are the settings as the scoreboard last read them, which is at most a moment ago."""
        return self.scoreboard.ladder


class Ladders:
    """This registry opens each ladder when it is first asked for, and closes one that has long gone unused.

    One call to the store finds which of them have changed, so an idle ladder has no timer of its own.
    """

    def __init__(
        self, store: Store, games: RatedGames, house: HouseBots, logs: BotLogs, clock: RefereeClock, tasks: Background
    ) -> None:
        self.is_stopping = False
        self._store = store
        self._games = games
        self._house = house
        self._logs = logs
        self._clock = clock
        self._tasks = tasks
        self._live: dict[str, LiveLadder] = {}
        self._opening = asyncio.Lock()
        self._recent: set[LiveLadder] = set()
        self._refreshing: set[LiveLadder] = set()

    @property
    def live(self) -> list[LiveLadder]:
        return list(self._live.values())

    @property
    def active(self) -> list[LiveLadder]:
        self._recent -= {ladder for ladder in self._recent if not ladder.is_active}
        return list(self._recent)

    async def run(self) -> None:
        for number in itertools.count(1):
            await asyncio.sleep(_REFRESH_SECONDS)
            if looks_at_all := number % _REFRESHES_PER_IDLE_ONE == 0:
                self._close_unused()
            with suppress(Unavailable):
                ladders = self.live if looks_at_all else self.active
                marks = await self._store.ladders.marks([ladder.settings.id for ladder in ladders])
                for ladder, mark in zip(ladders, marks, strict=True):
                    if ladder not in self._refreshing and ladder.scoreboard.is_behind(mark):
                        self._refreshing.add(ladder)
                        self._tasks.start(self._refresh(ladder, mark))

    async def get(self, name: str) -> LiveLadder:
        """This method returns the ladder of that name, or the default ladder for an empty name."""
        key = folded(name[:256]) or DEFAULT_LADDER
        if key not in self._live:
            if (settings := await self._store.ladders.named(key)) is None:
                ladders = with_parents(await self._store.ladders.all())
                known = ", ".join(each.name for each, parent in ladders if not parent.link_key)
                raise NotFound(f"there is no ladder {name[:64]!r} here" + (known and f". The public ones are: {known}"))
            async with self._opening:
                if key not in self._live:
                    self._live[key] = await self._open(settings)
        was_active = (ladder := self._live[key]).is_active
        ladder.touch()
        if not was_active:
            with suppress(Unavailable):
                await ladder.scoreboard.read()
        if ladder.scoreboard.is_deleted:
            self._close(ladder)
            return await self.get(name)
        if problem := ladder.scoreboard.why_unplayable:
            raise UpgradeNeeded(problem)
        return ladder

    async def parent_of(self, ladder: LiveLadder) -> LiveLadder:
        """This method returns the ladder that finals come from. Any other ladder is its own parent."""
        return await self.get(ladder.settings.parent_name) if ladder.settings.finals else ladder

    async def get_parent(self, name: str) -> LiveLadder:
        """This method is `get`, but takes the name of finals for the ladder that they come from."""
        return await self.parent_of(await self.get(name))

    async def read_all(self) -> None:
        """This method makes a change to owners or ladders show on this node at once."""
        for ladder in self.live:
            await ladder.scoreboard.read()
            if ladder.scoreboard.is_deleted:
                self._close(ladder)

    def session_changed(self, session: Session) -> None:
        ladder = self._live.get(folded(session.admission.ladder))
        if ladder is not None and ladder.settings.id == session.admission.ladder_id:
            ladder.touch()
            ladder.queue.changed(session)
        elif session.online:
            session.wind_down(NotFound(LADDER_DELETED))

    def stop_starting_games(self) -> None:
        """This method starts no more games on any ladder. A bot that has some can still resume them."""
        self.is_stopping = True
        for ladder in self.live:
            ladder.queue.games_to_start = 0

    async def _refresh(self, ladder: LiveLadder, mark: str) -> None:
        await ladder.scoreboard.refresh(mark)
        self._refreshing.remove(ladder)
        if ladder.scoreboard.is_deleted:
            self._close(ladder)

    def _close_unused(self) -> None:
        finals = {folded(name) for ladder in self.live if (name := ladder.settings.running_finals)}
        for key, ladder in list(self._live.items()):
            if ladder.queue.sessions or ladder.settings.running_finals or key in finals:
                ladder.touch()
            elif not ladder.stays_open and time.monotonic() - ladder.used_at > CLOSE_AFTER_SECONDS:
                self._close(ladder)

    def _close(self, ladder: LiveLadder) -> None:
        if self._live.get(key := folded(ladder.settings.name)) is ladder:
            del self._live[key]
            ladder.seating.cancel()
            ladder.on_use = lambda ladder: None
            self._recent.discard(ladder)
        if ladder.scoreboard.is_deleted:
            self._games.void_all("its ladder was deleted", ladder.settings.id)

    async def _open(self, settings: Ladder) -> LiveLadder:
        if problem := await self._store.ladders.why_unplayable(settings.name):
            raise UpgradeNeeded(problem)
        if settings.finals is None:
            await enter_house(self._store.ladders, settings)
        scoreboard = Scoreboard(self._store, settings)
        await scoreboard.load()
        queue = MatchQueue(scoreboard, self._games, self._house, self._logs, self._clock, self._tasks)
        if self.is_stopping:
            queue.games_to_start = 0
        return LiveLadder(scoreboard, queue, self._tasks.start(queue.run()), self._recent.add)
