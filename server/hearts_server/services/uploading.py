"""This module lets owners upload bots, and tells them what an upload may use on this server."""

import asyncio
from collections import Counter, defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from hearts_arena.loading import archive
from hearts_server.core.errors import NotPossible, OverLimit, TooLarge
from hearts_server.core.model import MAX_PARAMS, Owner, VersionKind, params_fit
from hearts_server.hosting import editing, limits
from hearts_server.hosting.editing import MAIN_FILE as MAIN_FILE
from hearts_server.hosting.editing import OpenFile as OpenFile
from hearts_server.hosting.pool import SandboxPool
from hearts_server.hosting.sandbox.selftest import Installed
from hearts_server.hosting.scheduler import UploadScheduler
from hearts_server.hosting.submissions import Submission, Submissions
from hearts_server.hosting.trial import Refusal
from hearts_server.ladder.admission import EntryPermit, checked_bot_name, why_not_taken
from hearts_server.ladder.ladders import Ladders
from hearts_server.services import Caller
from hearts_server.services.bots import BotName, Bots, Download, OwnedVersion
from hearts_server.services.rights import Rights
from hearts_server.store.store import Store
from hearts_server.system.lifetime import to_the_end

MAX_NOTE = 500
SILENCE_SECONDS = 120.0  # An upload is given up when no part of it has come for this long.
_AT_ONCE_PER_OWNER = 4


@dataclass(frozen=True)
class Accepted:
    """An accepted upload is now its bot's active `version`. It does not play until any `running_finals` are over."""

    version: OwnedVersion
    is_new: bool
    running_finals: str
    left_out: list[str]


@dataclass(frozen=True)
class Refused:
    """A refused upload has failed its trial for that `reason`. `output` is an excerpt of what it printed."""

    bot: str
    reason: str
    output: str
    left_out: list[str]


@dataclass(frozen=True)
class Sent:
    """This is what an owner sends: `size` bytes, if that is known beforehand, and a private note."""

    size: int | None
    chunks: AsyncIterator[bytes]
    note: str


@dataclass(frozen=True)
class VersionFile:
    """This names a file in the version `number` of one's own `bot`. An empty `file` means its main one."""

    bot: str
    number: int
    file: str


@dataclass(frozen=True, kw_only=True)
class UploadLimits:
    """These fields are those of the protocol's `HostingLimits`."""

    packed_bytes: int = archive.MAX_PACKED_BYTES
    unpacked_bytes: int = archive.MAX_UNPACKED_BYTES
    files: int = archive.MAX_FILES
    threads: int = limits.THREADS
    scratch_files: int = limits.SCRATCH_FILES
    output_bytes: int = limits.OUTPUT_BYTES
    memory_bytes: int
    start_seconds: float
    scratch_bytes: int
    bots_per_owner: int
    stored_bytes: int
    uploads_per_hour: int
    versions_per_hour: int


class Uploading:
    """This service checks an upload against the ladder's and the owner's limits, and hands it to `hosting/`."""

    def __init__(
        self,
        store: Store,
        rights: Rights,
        ladders: Ladders,
        bots: Bots,
        pool: SandboxPool,
        submissions: Submissions,
        scheduler: UploadScheduler,
    ) -> None:
        self._store = store
        self._rights = rights
        self._ladders = ladders
        self._bots = bots
        self._pool = pool
        self._submissions = submissions
        self._scheduler = scheduler
        self._underway: Counter[str] = Counter()
        self._opening: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)  # An owner opens one file at a time.

    async def require_account(self, caller: Caller) -> None:
        """This method lets a stranger be refused before any part of an upload is read."""
        await self._rights.identify(caller)

    async def hosting(self, caller: Caller, ladder_name: str) -> tuple[Installed, UploadLimits] | str:
        """This method returns what uploads get on a ladder, or else the reason why it takes none."""
        await self._rights.identify(caller)
        ladder, options = (await self._ladders.get(ladder_name)).settings, self._pool.options
        if refusal := why_not_taken(ladder, VersionKind.UPLOADED):
            return refusal
        try:
            installed = await self._pool.installed()
        except NotPossible as problem:
            return str(problem)
        return installed, UploadLimits(
            memory_bytes=options.memory_bytes,
            start_seconds=options.start_seconds,
            scratch_bytes=options.scratch_bytes,
            bots_per_owner=ladder.bots_per_owner,
            stored_bytes=ladder.stored_bytes_per_owner,
            uploads_per_hour=ladder.uploads_per_hour,
            versions_per_hour=ladder.versions_per_hour,
        )

    async def submit(
        self, caller: Caller, name: BotName, sent: Sent, *, script: str, params: dict[str, str]
    ) -> Accepted | Refused:
        """This method takes an archive. Like the two below, it reads no chunk until every limit has been checked."""
        return await self._take(caller, name, sent, script, params, None)

    async def submit_file(self, caller: Caller, name: BotName, sent: Sent) -> Accepted | Refused:
        """This method takes an archive or a Python file, and tells which by its bytes."""
        return await self._take(caller, name, sent, "", {}, lambda file: to_the_end(editing.pack_if_script, file))

    async def submit_edit(self, caller: Caller, name: BotName, sent: Sent, edited: VersionFile) -> Accepted | Refused:
        """This method takes one file, and tries it with the other files and the parameters of the version `edited`."""
        base = await self._bots.download(caller, replace(name, bot=edited.bot), edited.number)

        async def with_other_files(received: Path) -> None:
            async with self._fetched(base) as (upload, folder):
                await to_the_end(editing.pack_with_file, received, edited.file, upload, folder)

        return await self._take(caller, name, sent, base.upload.script, base.upload.params, with_other_files)

    async def open_file(self, caller: Caller, ladder_name: str, wanted: VersionFile) -> OpenFile:
        owner = await self._rights.require_owner(caller)
        found = await self._bots.download(caller, BotName(ladder_name, bot=wanted.bot), wanted.number)
        async with self._opening[owner.id], self._fetched(found) as (upload, _):
            return await to_the_end(editing.open_file, upload, wanted.file, found.upload.script)

    async def _take(
        self,
        caller: Caller,
        name: BotName,
        sent: Sent,
        script: str,
        params: dict[str, str],
        make_archive: Callable[[Path], Awaitable[None]] | None,
    ) -> Accepted | Refused:
        owner = await self._rights.acting_for(caller, name.owner)
        if (sent.size or 0) > archive.MAX_PACKED_BYTES:
            raise TooLarge(f"the upload is refused: {archive.TOO_LARGE_PACKED}")
        ladder, bot_name = await self._ladders.get(name.ladder), checked_bot_name(name.bot)
        (await EntryPermit.now(self._store.ladders, ladder.settings, owner.id)).require_open(VersionKind.UPLOADED)
        await self._pool.installed()
        if not params_fit(params):
            raise OverLimit(f"a bot's parameters have at most {MAX_PARAMS:,} characters in all")
        if len(note := sent.note.strip()) > MAX_NOTE:
            raise OverLimit(f"a note has at most {MAX_NOTE} characters, and this one has {len(note):,}")
        with self._counted(owner):
            await self._store.uploads.count_attempt(ladder.settings, owner.id)
            chunks = self._while_allowed(caller, sent.chunks)
            submission = Submission(bot_name, sent.size, script, params, chunks, make_archive)
            entry, left_out = await self._submissions.take(ladder.scoreboard, owner, submission)
        if isinstance(entry, Refusal):
            return Refused(bot_name, entry.reason, entry.output, left_out)
        ladder = await self._ladders.get(name.ladder)  # It may have been closed during a very long upload.
        await self._store.version_details.save(ladder.settings.id, entry.version.id, params, note)
        version = await self._bots.version_of(ladder.scoreboard, owner, entry.bot.name, entry.version.number)
        self._scheduler.look_at(ladder)
        return Accepted(version, entry.is_new, ladder.settings.running_finals, left_out)

    @asynccontextmanager
    async def _fetched(self, download: Download) -> AsyncIterator[tuple[Path, Path]]:
        """This method yields a version's archive as a file, and an empty folder."""
        async with self._pool.scratch_space() as (upload, folder):
            with upload.open("wb") as file:
                async for chunk in download.chunks:
                    file.write(chunk)
            yield upload, folder

    async def _while_allowed(self, caller: Caller, chunks: AsyncIterator[bytes]) -> AsyncIterator[bytes]:
        async for chunk in chunks:
            yield chunk
        await self._rights.identify(caller)  # The token may have been revoked meanwhile.

    @contextmanager
    def _counted(self, owner: Owner) -> Iterator[None]:
        if self._underway[owner.id] >= _AT_ONCE_PER_OWNER:
            raise OverLimit(f"an owner may have {_AT_ONCE_PER_OWNER} uploads under way at once: wait for one to end")
        self._underway[owner.id] += 1
        try:
            yield
        finally:
            self._underway -= Counter([owner.id])
