"""This module lets owners upload bots, and tells them what an upload may use on this server."""

from collections import Counter
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from hearts_arena.loading import archive
from hearts_server.core.errors import NotPossible, OverLimit
from hearts_server.core.model import MAX_PARAMS, Owner, VersionKind, params_fit
from hearts_server.hosting import limits
from hearts_server.hosting.pool import SandboxPool
from hearts_server.hosting.sandbox.selftest import Installed
from hearts_server.hosting.scheduler import UploadScheduler
from hearts_server.hosting.submissions import Submission, Submissions
from hearts_server.hosting.trial import Refusal
from hearts_server.ladder.admission import EntryPermit, checked_bot_name, why_not_taken
from hearts_server.ladder.ladders import Ladders
from hearts_server.services import Caller
from hearts_server.services.bots import BotName, Bots, OwnedVersion
from hearts_server.services.rights import Rights
from hearts_server.store.store import Store

MAX_NOTE = 500
_AT_ONCE_PER_OWNER = 4


@dataclass(frozen=True)
class Accepted:
    """An accepted upload is now its bot's active `version`. It does not play until any `running_finals` are over."""

    version: OwnedVersion
    is_new: bool
    running_finals: str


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
        self,
        caller: Caller,
        name: BotName,
        *,
        size: int,
        script: str,
        params: dict[str, str],
        note: str,
        chunks: AsyncIterator[bytes],
    ) -> Accepted | Refusal:
        """This method takes an archive of `size` bytes. It reads no chunk until every limit has been checked."""
        owner = await self._rights.acting_for(caller, name.owner)
        ladder, bot_name = await self._ladders.get(name.ladder), checked_bot_name(name.bot)
        (await EntryPermit.now(self._store.ladders, ladder.settings, owner.id)).require_open(VersionKind.UPLOADED)
        await self._pool.installed()
        if size > archive.MAX_PACKED_BYTES:
            raise OverLimit(f"the upload is refused: {archive.TOO_LARGE_PACKED}")
        if not params_fit(params):
            raise OverLimit(f"a bot's parameters have at most {MAX_PARAMS:,} characters in all")
        if len(note := note.strip()) > MAX_NOTE:
            raise OverLimit(f"a note has at most {MAX_NOTE} characters, and this one has {len(note):,}")
        with self._counted(owner):
            await self._store.uploads.count_attempt(ladder.settings, owner.id)
            submission = Submission(bot_name, size, script, params, self._while_allowed(caller, chunks))
            entry = await self._submissions.take(ladder.scoreboard, owner, submission)
        if isinstance(entry, Refusal):
            return entry
        ladder = await self._ladders.get(name.ladder)  # It may have been closed during a very long upload.
        await self._store.version_details.save(ladder.settings.id, entry.version.id, params, note)
        version = await self._bots.version_of(ladder.scoreboard, owner, entry.bot.name, entry.version.number)
        self._scheduler.look_at(ladder)
        return Accepted(version, entry.is_new, ladder.settings.running_finals)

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
