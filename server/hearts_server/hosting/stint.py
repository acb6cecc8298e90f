"""One spell of rated games for an uploaded version, from fetching its files to stopping its process."""

import asyncio
from collections.abc import Callable
from contextlib import suppress

from hearts_arena.errors import UserError
from hearts_arena.loading.source import from_archive
from hearts_arena.records import SeatRecord
from hearts_server.errors import Unavailable
from hearts_server.hosting.premises import Premises
from hearts_server.hosting.rota import STINT_GAMES
from hearts_server.hosting.tenant import Tenant
from hearts_server.ladder.floor import Floor
from hearts_server.ladder.logbook import BotLog, Logbook
from hearts_server.referee.session import Admission
from hearts_server.store.store import Store

REST_SECONDS = 60.0
_LONG_STINT_GAMES = 500  # While nobody waits for its place. A fresh start then frees what it has leaked.
_STINT_SECONDS = 30.0
_IDLE_SECONDS = 10.0
_COMPANY_SECONDS = 8.0
_STEP_SECONDS = 0.1
_STEPS_PER_LOG = 10
_LAST_WORDS = 2000


class Stint:
    """The host keeps `must_yield` true while others wait for its place, and clears `is_wanted` to end it."""

    def __init__(self, floor: Floor, version_id: str, store: Store, premises: Premises, logbook: Logbook) -> None:
        self.must_yield = True
        self.is_wanted = True
        self.is_interrupted = False
        self.is_starting = True
        ladder, directory = floor.ladder, floor.scoreboard.directory
        version = directory.versions[version_id]
        bot = directory.bots[version.bot]
        identity = SeatRecord(bot.name, version.label, directory.owners[bot.owner].name, version_id)
        self._admission = Admission(identity, ladder.terms, STINT_GAMES, ladder.name, bot.owner, bot.id)
        self._floor = floor
        self._store = store
        self._premises = premises
        self._log = BotLog(logbook, bot.id, version_id)
        self._steps = 0

    async def run(self, others_are_starting: Callable[[], bool]) -> float:
        """Returns how long the version should rest, so that one which cannot play is not started over and over."""
        identity = self._admission.identity
        try:
            async with self._premises.workspace.room() as (archive, folder):
                upload = await self._store.uploads.fetch(self._floor.ladder.id, identity.version_id, archive)
                source = await asyncio.to_thread(
                    from_archive, archive, folder, identity.bot, upload.params, upload.script
                )
                async with self._premises.lodge(source, self._admission, self._floor.changed) as tenant:
                    await self._gather(tenant, others_are_starting)
                    await self._follow(tenant)
        except Unavailable:
            return 0.0
        except (UserError, OSError) as error:
            self._log.trouble("", f"The server could not start the bot: {error}. It tries again in a minute.")
            return REST_SECONDS
        self._keep_output(tenant, last=True)
        if self.is_interrupted:
            return 0.0
        if tenant.failure is not None:
            last_words = f" Its last output:\n{tenant.output.tail[-_LAST_WORDS:]}" if tenant.output.tail else ""
            self._log.trouble("", f"The bot was stopped, and rests for a minute: {tenant.failure}.{last_words}")
        has_played = tenant.session is not None and tenant.session.games_started > 0
        return REST_SECONDS if tenant.failure is not None or (self.is_wanted and not has_played) else 0.0

    async def _gather(self, tenant: Tenant, others_are_starting: Callable[[], bool]) -> None:
        """The first to be up would otherwise spend its whole stint on house bots."""
        while tenant.session is None and await self._step(tenant):
            pass
        self.is_starting = False
        clock = self._premises.referee.clock
        deadline = clock.now() + _COMPANY_SECONDS
        while others_are_starting() and clock.now() < deadline and await self._step(tenant):
            pass

    async def _follow(self, tenant: Tenant) -> None:
        clock = self._premises.referee.clock
        began = busy_at = clock.now()
        while (session := tenant.session) is not None:
            now, games = clock.now(), STINT_GAMES if self.must_yield else _LONG_STINT_GAMES
            session.limit(in_all=games)
            busy_at = now if session.games else busy_at
            is_late = self.must_yield and now - began > _STINT_SECONDS
            if session.games_started >= games or is_late or now - busy_at > _IDLE_SECONDS:
                tenant.dismiss()
            if not await self._step(tenant):
                return

    async def _step(self, tenant: Tenant) -> bool:
        """Lets a moment pass, and returns whether the bot is still running."""
        if not self.is_wanted:
            tenant.dismiss()
        self._steps += 1
        if self._steps % _STEPS_PER_LOG == 0:
            self._keep_output(tenant)
        with suppress(TimeoutError):
            async with asyncio.timeout(_STEP_SECONDS):
                await tenant.over.wait()
        return not tenant.over.is_set()

    def _keep_output(self, tenant: Tenant, last: bool = False) -> None:
        for game_id, text in tenant.output.take(last).items():
            self._log.printed(game_id, text)
