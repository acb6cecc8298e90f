"""This module follows one ladder's settings and results, and keeps its standings ready for all who ask."""

import asyncio
import logging
import math
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from hearts_arena.rating.fit import Estimate, fit
from hearts_server.core.directory import Directory
from hearts_server.core.errors import LADDER_DELETED, NotFound, Unavailable
from hearts_server.core.model import ANCHOR, Ladder, Version, new_id
from hearts_server.rating.standings import Standings, rank
from hearts_server.rating.tally import Recount, Tally, Totals
from hearts_server.store.ratings import Milestone
from hearts_server.store.store import Store

RESULTS_PER_READ = 500
_GAMES_PER_CHECKPOINT = 5000
_PAIRS_PER_GAME_SAVED = 10  # A large tally is saved less often, so that its cost per game stays the same.
_FIT_WAIT_SECONDS = 0.1  # A slower fit is published when it is done, and the game counts do not wait for it.
_REST_PER_FIT = 9  # So fitting takes a tenth of a core at most.
_FIRST_POINT_GAMES = 5
_GROWTH_PER_POINT = 1.05  # A rating's history gains a point for each 5% more games, so that it stays small.
_log = logging.getLogger(__name__)
_SAME_ELO = 1e-6
_ATTEMPTS = 200


class _LogRewound(Unavailable):
    """A failover has lost results that a tally had already counted."""


class Scoreboard:
    """A scoreboard is this node's view of one ladder. Its owner calls `refresh` whenever it `is_behind`.

    `on_news` is called whenever the settings, the directory, the tally or the estimates have changed.
    """

    def __init__(self, store: Store, ladder: Ladder) -> None:
        self.ladder = ladder
        self.directory = Directory()
        self.tally = Tally()
        self.estimates: dict[str, Estimate] = {}
        self.why_unplayable = ""  # A later release can give an open ladder settings that this one cannot play.
        self.is_deleted = False  # It then stays as it last was, and writes nothing.
        self.on_news: Callable[[], None] = lambda: None
        self._store = store
        self._noted_levels: dict[str, int] = {}
        self._standings: Standings | None = None
        self._rebuild = self._mark = ""
        self._checkpointed = 0
        self._dropped = 0
        self._fitted: tuple[int, int] | None = None
        self._fitting: asyncio.Task[None] | None = None
        self._rest_until = 0.0
        self._lock = asyncio.Lock()

    @property
    def standings(self) -> Standings:
        """The standings are the same object until something changes, so callers may cache by it."""
        if self._standings is None:
            self._standings = rank(self.ladder, self.directory, self.tally, self.estimates)
        return self._standings

    @property
    def makes_matches(self) -> bool:
        return self.ladder.makes_matches and not (self.why_unplayable or self.is_deleted)

    def totals_of(self, version_id: str) -> Totals:
        """This method returns a version's sums, which are all zero before its first game."""
        return self.tally.totals.get(version_id) or Totals()

    async def fit_of(self, tally: Tally, directory: Directory) -> dict[str, Estimate]:
        """This method fits ratings to a tally on another thread, so that games go on meanwhile."""
        predecessors = {version.id: version.predecessor for version in directory.versions.values()}
        players, anchor = self.ladder.terms.rules.players, directory.house[ANCHOR].id
        counts = tally.pairs.copy()

        def work() -> dict[str, Estimate]:
            # By CPU time, or a node that froze in the middle of a fit would rest for many times as long.
            started = time.thread_time()
            estimates = fit(counts, predecessors, anchor, players)
            self._rest_until = time.monotonic() + (time.thread_time() - started) * _REST_PER_FIT
            return estimates

        return await asyncio.to_thread(work)

    async def load(self) -> None:
        self._rebuild = await self._store.ratings.last_rebuild(self.ladder.id)
        self.directory = await self._store.ladders.directory(self.ladder)
        self.tally = await self._saved_tally(self.directory)
        if (ladder := await self._stored_settings()) is None:
            raise NotFound(LADDER_DELETED)
        self.ladder = ladder
        await self.catch_up()

    async def catch_up(self) -> None:
        """This method returns once the standings, and their fit, hold every game that has been settled so far."""
        await self.read()
        if self._fitting is not None:
            await asyncio.shield(self._fitting)  # A caller may be cancelled, and the fit is not its own.
        await self._fit()

    def is_behind(self, mark: str) -> bool:
        """This method takes the store's mark for the ladder, and returns whether `refresh` has anything to do."""
        is_fitted = self._fitting is None and self._fitted == (self.directory.revision, self.tally.games)
        return mark != self._mark or not is_fitted or self._has_records_to_drop

    async def refresh(self, mark: str) -> None:
        """This method reads what is new, and starts a fit unless the last was too recent."""
        with suppress(Unavailable):
            await self.read()
            if not self.is_deleted:
                await self._tidy()
            self._mark = mark
        if self._fitting is None and time.monotonic() >= self._rest_until:
            self._fitting = asyncio.create_task(self._fit())
        if self._fitting is not None and (await asyncio.wait([self._fitting], timeout=_FIT_WAIT_SECONDS))[0]:
            self._fitting.result()
            self._fitting = None

    async def read(self) -> None:
        """This method brings everything but the fit up to date."""
        async with self._lock:
            try:
                has_news = await self._follow(self.tally)
            except _LogRewound:
                if await self._stored_settings() is None:
                    return
                _log.warning("Redis has lost its newest results", extra={"ladder": self.ladder.name})
                self.tally, self._fitted = await self._latest_tally(self.directory), None
                has_news = True
            # Read second, so that it knows every version in the tally.
            if await self._store.ladders.revision(self.ladder.id) != self.directory.revision:
                await self._reread()
                has_news = True
            if has_news:
                self._standings = None
                self.on_news()

    async def _follow(self, tally: Tally) -> bool:
        """This method adds new results to a tally. It rereads the tally's last game, to see that the log has it."""
        before = tally.games
        while True:
            overlap = min(1, tally.games)
            results = await self._store.games.results(self.ladder.id, tally.games - overlap, RESULTS_PER_READ)
            if overlap and (not results or tally.last_game not in ("", results[0].game_id)):
                raise _LogRewound
            for result in results[overlap:]:
                tally.add(result)
                self._standings = None
            if len(results) < RESULTS_PER_READ:
                return tally.games > before

    async def _latest_tally(self, directory: Directory) -> Tally:
        tally = await self._saved_tally(directory)
        try:
            await self._follow(tally)
        except _LogRewound:
            await self._follow(tally := Tally(directory.excluded))
        return tally

    async def _reread(self) -> None:
        # The revision comes with the directory, so whatever else it stands for is read after it.
        directory = await self._store.ladders.directory(self.ladder)
        if (ladder := await self._stored_settings()) is None:
            return
        why_unplayable = await self._store.ladders.why_unplayable(self.ladder.name)
        rebuild = await self._store.ratings.last_rebuild(self.ladder.id)
        if rebuild != self._rebuild or directory.excluded != self.tally.excluded:
            self.tally, self._rebuild = await self._latest_tally(directory), rebuild
        self.ladder, self.directory, self.why_unplayable = ladder, directory, why_unplayable

    async def _stored_settings(self) -> Ladder | None:
        """This method notices that the ladder has been deleted."""
        if (ladder := await self._store.ladders.current(self.ladder)) is not None:
            return ladder
        self.is_deleted = True
        self.on_news()
        return None

    async def _saved_tally(self, directory: Directory) -> Tally:
        tally = Tally(directory.excluded)
        if checkpoint := await self._store.ratings.checkpoint(self.ladder.id):
            try:
                saved = await asyncio.to_thread(Tally.load, checkpoint)
                tally = saved if saved.excluded == tally.excluded else tally
            except (ValueError, LookupError, TypeError):
                _log.warning("a ladder's checkpoint is damaged, so its whole log is being read")
        self._checkpointed = tally.games
        return tally

    @property
    def _has_records_to_drop(self) -> bool:
        return self.tally.games - self.ladder.records_kept > self._dropped

    async def _tidy(self) -> None:
        # Dropping comes first, since it is what frees a Redis that is too full for any other write.
        if self._has_records_to_drop:
            self._dropped = await self._store.history.drop_records(self.ladder)
        interval = max(_GAMES_PER_CHECKPOINT, len(self.tally.pairs.games) // _PAIRS_PER_GAME_SAVED)
        if self.tally.games - self._checkpointed >= interval:
            async with self._lock:
                self._checkpointed = self.tally.games
                checkpoint = await asyncio.to_thread(self.tally.dump)
                await self._store.ratings.save_checkpoint(self.ladder.id, checkpoint, self._rebuild)

    async def _fit(self) -> None:
        state = (self.directory.revision, self.tally.games)
        if state == self._fitted:
            return
        due = self._new_levels()
        estimates = await self.fit_of(self.tally, self.directory)
        if self._fitted is None or state > self._fitted:
            self.estimates, self._fitted, self._standings = estimates, state, None
            self.on_news()
            with suppress(Unavailable):
                await self._add_points(due, estimates)

    def _new_levels(self) -> list[tuple[Version, int]]:
        """This method returns the active versions that are due a point in their rating's history, with its level."""
        due = []
        for bot in self.directory.listed:
            if (games := self.totals_of(bot.active).games) >= _FIRST_POINT_GAMES:
                level = int(math.log(games, _GROWTH_PER_POINT))
                if level > self._noted_levels.get(bot.active, 0):
                    due.append((self.directory.versions[bot.active], level))
        return due

    async def _add_points(self, due: list[tuple[Version, int]], estimates: dict[str, Estimate]) -> None:
        if due and not self.is_deleted:
            milestones = [Milestone(v.bot, v.id, level, v.number, *estimates[v.id]) for v, level in due]
            await self._store.ratings.add_milestones(self.ladder.id, milestones)
            self._noted_levels.update((version.id, level) for version, level in due)


@dataclass(frozen=True)
class Rebuilt:
    """This is the outcome of a rebuild. `corrected` counts the versions that had a figure which the log denies."""

    games: int
    versions: int
    corrected: int


async def rebuild(store: Store, board: Scoreboard) -> Rebuilt:
    """This function works a ladder's ratings out again from its log of results, while play goes on."""
    await board.read()
    shown, directory = board.tally.copy(), board.directory
    recount = Recount(shown.excluded)

    async def count_to(games: float) -> None:
        while (wanted := int(min(RESULTS_PER_READ, games - recount.tally.games))) > 0:
            results = await store.games.results(board.ladder.id, recount.tally.games, wanted)
            await asyncio.to_thread(recount.add, results)
            if len(results) < wanted:
                return

    await count_to(shown.games)
    before, after = await board.fit_of(shown, directory), await board.fit_of(recount.tally, directory)
    corrected = {
        version
        for version in shown.totals.keys() | recount.tally.totals.keys()
        if (shown.totals.get(version), before.get(version)) != (recount.tally.totals.get(version), after.get(version))
    }

    games, stored = await store.ratings.running(board.ladder.id)
    await count_to(games)
    if drifted := _differing(stored, recount.running):
        for _ in range(_ATTEMPTS):
            await count_to(math.inf)
            if await store.ratings.replace_running(board.ladder.id, recount.tally.games, recount.running):
                break
        else:
            raise Unavailable("games are ending too fast for the running Elo to be corrected: try again")

    await store.ratings.publish_rebuild(board.ladder.id, await asyncio.to_thread(recount.tally.dump), new_id())
    await board.catch_up()
    return Rebuilt(recount.tally.games, len(recount.tally.totals), len(corrected | drifted))


def _differing(first: dict[str, float], second: dict[str, float]) -> set[str]:
    same = {version for version in first.keys() & second.keys() if abs(first[version] - second[version]) < _SAME_ELO}
    return (first.keys() | second.keys()) - same
