"""This module lets owners upload bots, and tells them what an upload may use on this server."""

import asyncio
import re
import time
from collections import Counter, defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from hearts_arena.errors import UserError
from hearts_arena.loading import archive
from hearts_arena.text import sentence
from hearts_server.core.errors import NotFound, NotPossible, OverLimit, TooLarge, Unauthenticated, Unavailable
from hearts_server.core.model import MAX_PARAMS, Owner, RefusedUpload, VersionKind, params_fit
from hearts_server.hosting import editing, limits
from hearts_server.hosting.editing import MAIN_FILE as MAIN_FILE
from hearts_server.hosting.editing import OpenFile as OpenFile
from hearts_server.hosting.pool import SandboxPool
from hearts_server.hosting.sandbox.selftest import Installed
from hearts_server.hosting.scheduler import UploadScheduler
from hearts_server.hosting.submissions import Submission, Submissions
from hearts_server.hosting.trial import Refusal
from hearts_server.ladder.admission import EntryPermit, checked_bot_name, why_not_taken, why_not_welcome
from hearts_server.ladder.ladders import Ladders
from hearts_server.services import Caller
from hearts_server.services.bots import BotName, Bots, Download, OwnedVersion
from hearts_server.services.rights import Acting, Rights
from hearts_server.store.store import Store
from hearts_server.system.lifetime import to_the_end

MAX_NOTE = 500
SILENCE_SECONDS = 120.0  # An upload is given up when no part of it has come for this long.
_AT_ONCE_PER_OWNER = 4
_LONGEST_REASON = 1000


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
        holder, options = await self._rights.identify(caller), self._pool.options
        live = await self._rights.ladder_for(holder, ladder_name)
        ladder, parent = live.settings, (await self._ladders.parent_of(live)).settings
        if holder.owner and parent.members_only and parent.id not in (await self._rights.audience(caller)).rosters:
            return why_not_welcome(parent)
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
        acting = await self._rights.acting_on(caller, name.ladder, name.owner)
        ladder, bot_name = acting.ladder.settings, checked_bot_name(name.bot)
        permit = await EntryPermit.now(self._store, ladder, acting.membership.person, acting.sender)
        permit.require_member()
        submission = Submission(
            bot_name, sent.size, script, params, self._while_allowed(caller, sent.chunks), make_archive
        )
        try:
            await self._check(permit, submission, note := sent.note.strip())
            with self._counted(acting.owner):
                await self._store.uploads.count_attempt(ladder, acting.owner.id)
                entry, left_out, fingerprint = await self._submissions.take(
                    acting.ladder.scoreboard, acting.membership.person, acting.sender, submission
                )
        except (Unavailable, Unauthenticated, NotFound):
            raise
        except UserError as error:
            await self._note_refusal(acting, bot_name, str(error).removeprefix("the upload is refused: "))
            raise
        if isinstance(entry, Refusal):
            await self._note_refusal(
                acting, bot_name, f"in its trial, {sentence(entry.reason)} {_telling_line(entry.output)}"
            )
            return Refused(bot_name, entry.reason, entry.output, left_out)
        # During a very long upload, the ladder may have been closed on this node, and the teams may have changed.
        live = await self._ladders.get(ladder.name)
        acting = Acting(live, await self._store.rosters.membership(ladder.id, acting.membership.person), acting.staff)
        await self._store.version_details.save(ladder.id, entry.version.id, params, note, fingerprint)
        await self._store.uploads.note_outcome(ladder.id, acting.owner.id, None)
        await acting.did(f"submitted version {entry.version.number} of a bot")
        version = await self._bots.version_of(acting, entry.bot.id, entry.version.number)
        self._scheduler.look_at(live)
        return Accepted(version, entry.is_new, live.settings.running_finals, left_out)

    async def _check(self, permit: EntryPermit, submission: Submission, note: str) -> None:
        if (submission.size or 0) > archive.MAX_PACKED_BYTES:
            raise TooLarge(f"the upload is refused: {archive.TOO_LARGE_PACKED}")
        permit.require_open(VersionKind.UPLOADED)
        await self._pool.installed()
        if not params_fit(submission.params):
            raise OverLimit(f"a bot's parameters have at most {MAX_PARAMS:,} characters in all")
        if len(note) > MAX_NOTE:
            raise OverLimit(f"a note has at most {MAX_NOTE} characters, and this one has {len(note):,}")

    async def _note_refusal(self, acting: Acting, bot_name: str, reason: str) -> None:
        refused = RefusedUpload(int(time.time()), bot_name, reason[:_LONGEST_REASON])
        with suppress(Unavailable):
            await self._store.uploads.note_outcome(acting.ladder.settings.id, acting.owner.id, refused)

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


def _telling_line(output: str) -> str:
    """This function quotes the last line that names an error, or else the last of all."""
    lines = output.strip().splitlines()
    errors = [line for line in lines if re.search(r"(Error|Exception|panic)\b.*:", line[:200])]
    return f"It printed: {(errors or lines)[-1]}" if lines else ""
