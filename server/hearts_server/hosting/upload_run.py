"""This module loads an upload and runs it once, for a trial, a ladder or finals."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress

from hearts_arena.errors import UserError
from hearts_arena.loading.source import BotSource, from_archive
from hearts_arena.text import sentence
from hearts_server.core.directory import Directory
from hearts_server.core.errors import Unavailable
from hearts_server.core.model import Ladder
from hearts_server.hosting.advice import broken_rule
from hearts_server.hosting.hosted_bot import HostedBot
from hearts_server.hosting.limits import MOST_TABLES
from hearts_server.hosting.pool import SandboxPool
from hearts_server.ladder.bot_logs import BotLog, BotLogs
from hearts_server.referee.hosted_session import HostedSession
from hearts_server.referee.session import Admission, Session
from hearts_server.store.uploads import UploadStore
from hearts_server.system.lifetime import to_the_end

MOST_GAMES_PER_RUN = 500  # A fresh start then frees what the bot has leaked.
_STEP_SECONDS = 0.1
_STEPS_PER_LOG = 10
_EXCERPT_BYTES = 3000
_OUTAGE_SECONDS = 1.0


class UploadRun:
    """A run is one life of an upload's process. Its user calls `step` in a loop for as long as the bot should play.

    `on_change` hears of the bot's session as a lobby would, and the bot's output goes to `log`. Clearing `is_wanted`
    ends the run after its games. Once it `is_interrupted`, the bot is blamed for nothing. One that `is_awaited` by
    its author is quicker to start.
    """

    def __init__(
        self,
        pool: SandboxPool,
        admission: Admission,
        on_change: Callable[[Session], None] = lambda session: None,
        log: BotLog | None = None,
        step_seconds: float = _STEP_SECONDS,
    ) -> None:
        self.admission = admission
        self.log = log
        self.is_wanted = True
        self.is_interrupted = self.is_awaited = False
        self._pool = pool
        self._on_change = on_change
        self._step_seconds = step_seconds
        self._bot: HostedBot | None = None
        self._steps = 0
        self._rules_named = {""}

    @property
    def session(self) -> HostedSession | None:
        """The session is None until the bot has connected."""
        return self._bot.session if self._bot else None

    @asynccontextmanager
    async def running(self, source: BotSource) -> AsyncIterator[HostedBot]:
        """This method runs the bot until the block ends. The block begins once the bot has connected or has stopped."""
        async with self._pool.start(source, self.admission, self._on_change) as self._bot:
            self._bot.is_awaited = self.is_awaited
            while self.session is None and await self.step():
                pass
            yield self._bot
        self._log_output(self._bot, last=True)

    async def step(self) -> bool:
        """This method lets a moment pass, and returns whether the bot is still running."""
        assert self._bot is not None
        if not self.is_wanted:
            self._bot.dismiss()
        self._steps += 1
        if self._steps % _STEPS_PER_LOG == 0:
            self._log_output(self._bot)
        with suppress(TimeoutError):
            async with asyncio.timeout(self._step_seconds):
                await self._bot.over.wait()
        return not self._bot.over.is_set()

    def release(self) -> None:
        """This method has the bot leave as soon as its games are over."""
        self.is_wanted = False
        if self._bot is not None:
            self._bot.dismiss()

    def _log_output(self, bot: HostedBot, last: bool = False) -> None:
        if self.log is not None:
            for game_id, text in bot.output.take(last).items():
                self.log.printed(game_id, text)
                if (rule := broken_rule(text, self._pool.options)) not in self._rules_named:
                    self._rules_named.add(rule)
                    self.log.add_fault(game_id, sentence(rule))


class UploadLoader:
    """A loader runs uploaded versions from their stored archives, for rated games."""

    def __init__(self, pool: SandboxPool, uploads: UploadStore, logs: BotLogs) -> None:
        self._pool = pool
        self._uploads = uploads
        self._logs = logs

    def new_run(
        self, ladder: Ladder, directory: Directory, version_id: str, on_change: Callable[[Session], None]
    ) -> UploadRun:
        """This method prepares a run for `play`."""
        bot = directory.bots[directory.versions[version_id].bot]
        admission = Admission(directory.seat_of(version_id), ladder.terms, MOST_TABLES, ladder.name, bot.owner, bot.id)
        return UploadRun(self._pool, admission, on_change, self._logs.of(admission))

    async def play(self, ladder_id: str, run: UploadRun, use: Callable[[HostedBot], Awaitable[None]]) -> bool:
        """This method fetches a version, and runs it until `use` returns.

        It returns whether the bot failed, and then the bot's log says how. If the platform failed instead, it raises
        `Unavailable`.
        """
        log, version_id = self._logs.of(run.admission), run.admission.identity.version_id
        try:
            bot, unpacking = await self._fetch_and_run(ladder_id, run, use)
        except Unavailable:
            await asyncio.sleep(_OUTAGE_SECONDS)
            raise
        except UserError as error:
            log.add_fault("", f"The server could not start the bot: {error}. It tries again later.")
            return True
        if bot.session is not None and not run.is_interrupted:
            await self._uploads.note_start(ladder_id, version_id, unpacking + bot.start_took)
        if bot.failure is None or run.is_interrupted:
            return False
        excerpt = bot.output.excerpt(_EXCERPT_BYTES)
        output = f" Its output:\n{excerpt}" if excerpt else ""
        log.add_fault("", f"The bot was stopped, and starts again later: {sentence(bot.failure)}{output}")
        return True

    async def _fetch_and_run(
        self, ladder_id: str, run: UploadRun, use: Callable[[HostedBot], Awaitable[None]]
    ) -> tuple[HostedBot, float]:
        """This method returns the bot once it has stopped, and the seconds that fetching and unpacking it took."""
        identity = run.admission.identity
        async with self._pool.scratch_space() as (archive, folder):
            began = time.monotonic()
            upload = await self._uploads.fetch(ladder_id, identity.version_id, archive)
            try:
                source = await to_the_end(from_archive, archive, folder, identity.bot, upload.params, upload.script)
            except UserError as error:  # The same bytes were unpacked for its trial, so the machine is at fault.
                raise self._pool.troubled(f"an archive was whole, and yet {error}") from None
            unpacking = time.monotonic() - began
            async with run.running(source) as bot:
                await use(bot)
        return bot, unpacking
