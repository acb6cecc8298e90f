"""This module keeps a node running the uploads that most need games, under leases that all nodes respect."""

import asyncio
import math
import time
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from random import Random

from hearts_arena.table.clock import RefereeClock
from hearts_server.core.errors import NotFound, NotPossible, Unavailable, UpgradeNeeded
from hearts_server.core.model import VersionKind, new_id
from hearts_server.hosting.hosted_bot import HostedBot
from hearts_server.hosting.limits import MOST_TABLES, USUAL_TABLES
from hearts_server.hosting.pool import SandboxPool
from hearts_server.hosting.rotation import Candidate, is_alone, newcomers, next_up
from hearts_server.hosting.shares import FEWEST_PLACES
from hearts_server.hosting.upload_run import MOST_GAMES_PER_RUN, UploadLoader, UploadRun
from hearts_server.ladder.ladders import Ladders, LiveLadder
from hearts_server.ladder.lease import LEASE_SECONDS
from hearts_server.rating.standings import is_resting
from hearts_server.store.store import Store
from hearts_server.store.uploads import Leases
from hearts_server.system.lifetime import Background

# While others wait for its place, a run lasts this long, or ten times as long as it took to start...
SHORT_RUN_SECONDS = 10.0
_LONGEST_SHORT_RUN_SECONDS = 30.0
SHORT_RUN_GAMES = 25  # ...and has only this many games, if one of those has had fewer.
_SLOW_GAME_SECONDS = 1.5  # Of its own thinking.
_SLOW_RUN_SECONDS = 60.0
_RETRY_SECONDS = 60.0  # A version that cannot play waits this long, so that it is not started over and over.
_IDLE_SECONDS = 10.0
_WAIT_FOR_OTHERS_SECONDS = 8.0
_PLAN_SECONDS = 0.5
_FIND_LADDERS_SECONDS = 5.0
_REFILL_SHARE = 2 / 3
_REFILL_SECONDS = 10.0
_PLACES_PER_SPARE = 6  # Of so many places, one is kept for newcomers.
_SMALL_SHARE_OF_MEMORY = 0.1
_LEAKING_SHARE_OF_MEMORY = 0.5
_MOST_OFFERED = 2000  # Redis is offered this many versions at a time, and takes the first that no other node has.


@dataclass
class _Place:
    """A place holds one run. `must_yield` is true while other uploads wait for it, and the run is no newcomer's."""

    run: UploadRun
    taken_at: float
    is_slow: bool
    is_newcomer: bool = False
    must_yield: bool = True
    is_starting: bool = True


class UploadScheduler:
    """The scheduler fills the pool's places with uploads, from all the ladders that have any."""

    def __init__(
        self,
        store: Store,
        ladders: Ladders,
        pool: SandboxPool,
        loader: UploadLoader,
        clock: RefereeClock,
        tasks: Background,
    ) -> None:
        self._store = store
        self._ladders = ladders
        self._pool = pool
        self._loader = loader
        self._clock = clock
        self._tasks = tasks
        self._id = new_id()
        self._places: defaultdict[LiveLadder, dict[str, _Place]] = defaultdict(dict)  # The inner key is the version.
        self._found_ladders_at = float("-inf")
        self._news = asyncio.Event()
        self._leasing = asyncio.Lock()  # This keeps a renewal from crossing a release.
        self._is_closed = self._is_crowded = self._is_urgent = False
        self._slow_places = 0
        self._saving_since: float | None = None
        self._rng = Random()

    def look_at(self, ladder: LiveLadder) -> None:
        """This method notes that a ladder has an upload, which would otherwise be found a few seconds later."""
        self._places.setdefault(ladder, {})
        ladder.stays_open = True
        self._news.set()

    def close(self) -> None:
        """This method starts no more bots, and blames none for what happens to it from now on."""
        self._is_closed = True
        for places in self._places.values():
            for place in places.values():
                place.run.is_interrupted = True

    async def run(self) -> None:
        try:
            await self._pool.installed()
        except NotPossible:
            return
        while self._pool.places and not self._is_closed:
            self._news.clear()
            with suppress(Unavailable):
                if looks_everywhere := time.monotonic() - self._found_ladders_at >= _FIND_LADDERS_SECONDS:
                    await self._find_ladders()
                self._give_up_deleted()
                ladders = [each for each, held in self._places.items() if looks_everywhere or held or each.is_active]
                async with self._leasing:
                    await self._plan([each for each in ladders if not each.scoreboard.is_deleted])
            with suppress(TimeoutError):
                async with asyncio.timeout(_PLAN_SECONDS):
                    await self._news.wait()

    def _give_up_deleted(self) -> None:
        for ladder in [each for each in self._places if each.scoreboard.is_deleted]:
            for place in self._places[ladder].values():
                place.run.is_wanted, place.run.is_interrupted = False, True
            if not self._places[ladder]:
                del self._places[ladder]

    async def _find_ladders(self) -> None:
        known = {ladder.settings.id for ladder in self._places}
        others = [each for each in await self._store.ladders.all() if each.finals is None and each.id not in known]
        for settings in await self._store.uploads.ladders_with_any(others):
            with suppress(UpgradeNeeded, NotFound):  # Newer nodes run its uploads, or it has just been deleted.
                self.look_at(await self._ladders.get(settings.name))
        self._found_ladders_at = time.monotonic()

    async def _plan(self, ladders: list[LiveLadder]) -> None:
        is_crowded = is_urgent = False
        # Free places go to the ladder that has the fewest.
        ladders.sort(key=lambda ladder: (len(self._places[ladder]), self._rng.random()))
        allowed, self._slow_places = self._places_to_fill(), sum(place.is_slow for place in self._held)
        for ladder in ladders:
            places, candidates = self._places[ladder], self._candidates(ladder)
            new = newcomers(list(candidates.values()))
            for version, place in places.items():
                place.run.is_wanted &= version in candidates
                place.is_newcomer = version in new
                place.is_slow |= place.must_yield and time.monotonic() - place.taken_at > _SLOW_RUN_SECONDS
            may_start = ladder.queue.games_to_start > 0
            if may_start and (unloaded := [version for version in new if version not in places]):
                # A rush of uploads must leave a place for one that comes alone after it.
                kept = self._spare_places > 1 and not is_alone(unloaded[0], candidates.values())
                most = max(0, self._free_places - kept)
                leases = await self._lease(ladder, candidates, unloaded, most, are_newcomers=True)
                allowed -= len(leases.gained)
            wanted = self._wanted(ladder, candidates) if may_start else []
            if places or wanted:
                leases = await self._lease(ladder, candidates, wanted, max(0, allowed), are_newcomers=False)
                allowed -= len(leases.gained)
                if leases.more_are_free:
                    games = [ladder.scoreboard.totals_of(version).games for version in wanted if version not in places]
                    is_crowded, is_urgent = True, is_urgent or min(games, default=math.inf) < SHORT_RUN_GAMES
        for ladder in ladders:
            for version, place in self._places[ladder].items():
                place.must_yield = (is_crowded and not place.is_newcomer) or _is_resting(ladder, version)
        self._is_crowded, self._is_urgent = is_crowded, is_urgent

    async def _lease(
        self, ladder: LiveLadder, candidates: dict[str, Candidate], wanted: list[str], most: int, *, are_newcomers: bool
    ) -> Leases:
        """This method renews the leases of a ladder's runs, and starts up to `most` of the `wanted`."""
        places, settings = self._places[ladder], ladder.settings
        leases = await self._store.uploads.lease(settings.id, self._id, LEASE_SECONDS, list(places), wanted, most)
        for version in leases.lost:
            places[version].run.is_wanted = False
        for version in () if self._is_closed else leases.gained:
            run = self._loader.new_run(settings, ladder.scoreboard.directory, version, ladder.queue.changed)
            run.is_awaited = are_newcomers
            places[version] = _Place(run, time.monotonic(), candidates[version].is_slow, are_newcomers)
            self._tasks.start(self._run_and_release(ladder, version))
        return leases

    @property
    def _held(self) -> list[_Place]:
        return [place for places in self._places.values() for place in places.values()]

    @property
    def _free_places(self) -> int:
        return self._pool.places - len(self._held)

    @property
    def _spare_places(self) -> int:
        return max(0, min(self._pool.places // _PLACES_PER_SPARE, self._pool.places - FEWEST_PLACES))

    def _places_to_fill(self) -> int:
        """This method saves places up while runs are short, since their games are with those that start beside them."""
        free = self._free_places - self._spare_places
        staying = sum(place.is_slow or place.is_newcomer for place in self._held)
        rotating = self._pool.places - self._spare_places - staying
        if free <= 0 or not self._is_urgent or free >= rotating * _REFILL_SHARE:
            self._saving_since = None
            return free
        self._saving_since = self._saving_since or time.monotonic()
        return free if time.monotonic() - self._saving_since > _REFILL_SECONDS else 0

    def _candidates(self, ladder: LiveLadder) -> dict[str, Candidate]:
        """This method returns a ladder's active uploads, by version."""
        board, now = ladder.scoreboard, time.time()
        if not (ladder.settings.takes_uploads and board.makes_matches):
            return {}
        return {
            version.id: Candidate(
                version=version.id,
                owner=bot.owner,
                margin=estimate.margin if totals.games and (estimate := board.estimates.get(version.id)) else math.inf,
                idle_seconds=max(0, now - totals.last_played),
                age=now - version.created,
                resting=is_resting(ladder.settings, totals.games),
                is_slow=totals.milliseconds > 1000 * _SLOW_GAME_SECONDS * totals.games,
            )
            for bot in board.directory.listed
            if (version := board.directory.versions[bot.active]).kind is VersionKind.UPLOADED
            and (totals := board.totals_of(version.id))
        }

    def _wanted(self, ladder: LiveLadder, candidates: dict[str, Candidate]) -> list[str]:
        running, directory = self._places[ladder].keys(), ladder.scoreboard.directory
        waiting = [candidate for version, candidate in candidates.items() if version not in running]
        playing = (ladder.queue.connected_versions | running) & directory.versions.keys()
        keen = {directory.bots[directory.versions[each].bot].owner for each in playing if not _is_resting(ladder, each)}
        # This is two tables' worth, so that a newcomer does not meet the same three all the time.
        opponents = 2 * (ladder.settings.terms.rules.players - 1) - sum(_is_resting(ladder, each) for each in running)
        slow_places = self._pool.places // 2 - self._slow_places
        return next_up(waiting, keen, opponents, slow_places, self._rng)[:_MOST_OFFERED]

    async def _run_and_release(self, ladder: LiveLadder, version: str) -> None:
        places, pause = self._places[ladder], 0.0
        run, play_games = places[version].run, partial(self._play_games, ladder, places[version])
        try:
            with suppress(Unavailable):
                has_failed = await self._loader.play(ladder.settings.id, run, play_games)
                has_played = run.session is not None and run.session.games_started > 0
                if has_failed or (run.is_wanted and not has_played and not run.is_interrupted):
                    pause = _RETRY_SECONDS
                    await ladder.scoreboard.read()
                    if version not in self._candidates(ladder):  # It was taken off as it started, and may come back.
                        pause = 0.0
        finally:
            with suppress(Unavailable):
                async with self._leasing:
                    del places[version]
                    await self._store.uploads.release(ladder.settings.id, self._id, version, pause)
            self._news.set()

    async def _play_games(self, ladder: LiveLadder, place: _Place, bot: HostedBot) -> None:
        """This method lets the matchmaker give a bot games, and dismisses the bot when it has had its share."""
        run, now, place.is_starting = place.run, self._clock.now, False
        deadline = now() + _WAIT_FOR_OTHERS_SECONDS
        while self._waits_for_others(ladder, place) and now() < deadline and await run.step():
            pass
        began = busy_at = now()
        seconds = min(max(SHORT_RUN_SECONDS, 10 * bot.start_took), _LONGEST_SHORT_RUN_SECONDS)
        while (session := run.session) is not None and (entrant := ladder.queue.entrant_of(session)) is not None:
            is_short = place.must_yield and (self._is_urgent or entrant.resting)
            games = SHORT_RUN_GAMES if is_short else MOST_GAMES_PER_RUN
            busy_at = now() if session.games else busy_at
            is_late = (place.must_yield and now() - began > seconds) or now() - busy_at > _IDLE_SECONDS
            # A bot keeps something in memory for each game, and by now its first games have shown how much.
            is_small = session.games_started > 2 * USUAL_TABLES and bot.memory_share < _SMALL_SHARE_OF_MEMORY
            bot.allow_tables(MOST_TABLES if is_small and not place.must_yield else USUAL_TABLES)
            entrant.keeps_others_out = self._is_crowded
            entrant.is_leaving = is_late or session.games_started >= games
            # A lent seat keeps it loaded anyway, so it goes on with other games meanwhile.
            if entrant.lent and not entrant.resting and bot.memory_share < _LEAKING_SHARE_OF_MEMORY:
                session.limit(in_all=max(games, session.games_started + MOST_TABLES))
            elif entrant.is_leaving:
                bot.dismiss()
            else:
                session.limit(in_all=games)
            is_running = await run.step()
            run.is_wanted &= run.admission.terms == ladder.settings.terms
            if not is_running:
                return
        while await run.step():  # Its stream has ended, and its process has a moment in which to show why.
            pass

    def _waits_for_others(self, ladder: LiveLadder, place: _Place) -> bool:
        """The first bot to be up would otherwise spend a short run on house bots."""
        is_early = any(each.is_starting for each in self._places[ladder].values())
        return is_early and place.must_yield and not place.is_newcomer


def _is_resting(ladder: LiveLadder, version: str) -> bool:
    return is_resting(ladder.settings, ladder.scoreboard.totals_of(version).games)
