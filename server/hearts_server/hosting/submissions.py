"""This module takes an upload from its first byte, through an unrated trial game, to a version or to a refusal."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple
from weakref import WeakValueDictionary

from hearts_arena.errors import UserError
from hearts_arena.loading.archive import MAX_PACKED_BYTES, TOO_LARGE_PACKED
from hearts_arena.loading.source import BotSource, from_archive
from hearts_arena.records import SeatRecord
from hearts_server.core.errors import TooLarge
from hearts_server.core.model import ANCHOR, Owner, VersionKind
from hearts_server.hosting.fingerprints import fingerprint_of
from hearts_server.hosting.pool import SandboxPool
from hearts_server.hosting.storage import UploadStorage
from hearts_server.hosting.trial import Refusal, check_program, play_trial
from hearts_server.ladder.admission import EntryPermit
from hearts_server.ladder.bot_logs import BotLogs
from hearts_server.ladder.house import HouseBots
from hearts_server.ladder.scoreboard import Scoreboard
from hearts_server.referee.referee import Referee
from hearts_server.store.ladders import ArchiveMissing, Entry
from hearts_server.store.store import Store
from hearts_server.system.lifetime import to_the_end

_TRIALS_PER_CORE = 2


@dataclass(frozen=True)
class Submission:
    """A submission is an upload for the bot named `bot`, which arrives in `chunks`. Its `size` may be unknown.

    `make_archive` is given the file that has arrived, and turns it into an archive if it is none.
    """

    bot: str
    size: int | None
    script: str
    params: dict[str, str]
    chunks: AsyncIterator[bytes]
    make_archive: Callable[[Path], Awaitable[None]] | None = None


class Outcome(NamedTuple):
    """An outcome is an upload's entry or its refusal. `left_out` names what it held that is no part of a bot."""

    verdict: Entry | Refusal
    left_out: list[str]
    fingerprint: str = ""


class Submissions:
    """These are the uploads that this node is receiving or trying. The caller has checked the owner's limits."""

    def __init__(
        self, store: Store, storage: UploadStorage, pool: SandboxPool, referee: Referee, house: HouseBots, logs: BotLogs
    ) -> None:
        self._store = store
        self._storage = storage
        self._pool = pool
        self._referee = referee
        self._house = house
        self._logs = logs
        self._trials = asyncio.Semaphore(_TRIALS_PER_CORE * len(pool.cores.cpus))
        self._owner_locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    async def take(self, board: Scoreboard, person: Owner, sender: str, submission: Submission) -> Outcome:
        """This method receives a person's upload, and enters it if it is a known version or gets through its trial."""
        name, ladder = submission.bot, board.ladder
        await self._storage.require_room(submission.size or 0)
        async with self._pool.scratch_space() as (archive, folder):
            await _receive(submission, archive)
            # The deadline applies to its last byte, and not to the end of the queue for a trial.
            permit = await EntryPermit.now(self._store, ladder, person, sender)
            permit.require_open(VersionKind.UPLOADED)
            owner = permit.membership.owner
            async with self._in_order(ladder.id, owner):
                async with self._trials:
                    try:
                        source, label = await _unpacked(submission, archive, folder)
                    except UserError as error:
                        await self._logs.add_refusal(ladder.id, owner.id, name, str(error), "")
                        raise UserError(f"the upload is refused: {error}") from None
                    left_out = await asyncio.to_thread(source.left_out)
                    fingerprint = await to_the_end(fingerprint_of, source)
                    # This also finds any quota that would refuse it, before the trial.
                    with suppress(ArchiveMissing):
                        return Outcome(await permit.enter(name, VersionKind.UPLOADED, label), left_out, fingerprint)
                    identity = SeatRecord(name, label, owner.public_name)
                    opponent = self._house.player(board.directory, ANCHOR)
                    refusal = await play_trial(self._pool, self._referee, source, identity, ladder.terms, opponent)
                    if refusal is not None:
                        await self._logs.add_refusal(ladder.id, owner.id, name, refusal.reason, refusal.output)
                        return Outcome(refusal, left_out)
                async with (
                    self._storage.adding(archive.stat().st_size),
                    self._store.uploads.staged(archive, submission.script, submission.params) as staged,
                ):
                    return Outcome(await permit.enter(name, VersionKind.UPLOADED, label, staged), left_out, fingerprint)

    @asynccontextmanager
    async def _in_order(self, ladder_id: str, owner: Owner) -> AsyncIterator[None]:
        """This method lets an owner's uploads enter in the order of their arrival, so that the last is left active."""
        self._pool.on_trial[ladder_id] += 1
        try:
            async with self._owner_locks.setdefault(owner.id, asyncio.Lock()):
                yield
        finally:
            self._pool.on_trial -= Counter([ladder_id])


async def _receive(submission: Submission, archive: Path) -> None:
    received = 0
    with archive.open("wb") as file:
        async for chunk in submission.chunks:
            received += len(chunk)
            if received > MAX_PACKED_BYTES:
                raise TooLarge(f"the upload is refused: {TOO_LARGE_PACKED}")
            if submission.size is not None and received > submission.size:
                raise UserError(f"the upload is longer than the {submission.size:,} bytes that its header gave")
            file.write(chunk)
    if submission.size is not None and received < submission.size:
        raise UserError(f"the upload ended after {received:,} of its {submission.size:,} bytes: submit it again")


async def _unpacked(submission: Submission, archive: Path, folder: Path) -> tuple[BotSource, str]:
    """This function returns the upload's files and its version's label, which is a hash of its sources."""
    if submission.make_archive is not None:
        await submission.make_archive(archive)
    source = await to_the_end(from_archive, archive, folder, submission.bot, submission.params, submission.script)
    await asyncio.to_thread(check_program, source)
    return source, await asyncio.to_thread(lambda: source.version)
