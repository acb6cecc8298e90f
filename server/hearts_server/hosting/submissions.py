"""This module takes an upload from its first byte, through an unrated trial game, to a version or to a refusal."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from weakref import WeakValueDictionary

from hearts_arena.errors import UserError
from hearts_arena.loading.source import BotSource
from hearts_arena.records import SeatRecord
from hearts_server.core.model import ANCHOR, Owner, VersionKind
from hearts_server.hosting.pool import SandboxPool
from hearts_server.hosting.trial import Refusal, check_program, play_trial
from hearts_server.hosting.upload_run import unpack
from hearts_server.ladder.admission import EntryPermit
from hearts_server.ladder.bot_logs import BotLogs
from hearts_server.ladder.house import HouseBots
from hearts_server.ladder.scoreboard import Scoreboard
from hearts_server.referee.referee import Referee
from hearts_server.store.ladders import ArchiveMissing, Entry
from hearts_server.store.store import Store

_TRIALS_PER_CORE = 2


@dataclass(frozen=True)
class Submission:
    """A submission is an archive of `size` bytes for the bot named `bot`, which arrives in `chunks`."""

    bot: str
    size: int
    script: str
    params: dict[str, str]
    chunks: AsyncIterator[bytes]


class Submissions:
    """These are the uploads that this node is receiving or trying. The caller has checked the owner's limits."""

    def __init__(self, store: Store, pool: SandboxPool, referee: Referee, house: HouseBots, logs: BotLogs) -> None:
        self._store = store
        self._pool = pool
        self._referee = referee
        self._house = house
        self._logs = logs
        self._trials = asyncio.Semaphore(_TRIALS_PER_CORE * len(pool.cores.cpus))
        self._owner_locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    async def take(self, board: Scoreboard, owner: Owner, submission: Submission) -> Entry | Refusal:
        """This method receives an upload, and enters it if it is a known version or gets through its trial."""
        name, ladder = submission.bot, board.ladder
        async with self._pool.scratch_space() as (archive, folder):
            await _receive(submission, archive)
            # The deadline applies to its last byte, and not to the end of the queue for a trial.
            permit = await EntryPermit.now(self._store.ladders, ladder, owner.id)
            permit.require_open(VersionKind.UPLOADED)
            async with self._in_order(ladder.id, owner):
                async with self._trials:
                    try:
                        source, label = await _unpacked(submission, archive, folder)
                    except UserError as error:
                        await self._logs.add_refusal(ladder.id, owner.id, name, str(error), "")
                        raise UserError(f"the upload is refused: {error}") from None
                    # This also finds any quota that would refuse it, before the trial.
                    with suppress(ArchiveMissing):
                        return await permit.enter(name, VersionKind.UPLOADED, label)
                    identity = SeatRecord(name, label, owner.public_name)
                    opponent = self._house.player(board.directory, ANCHOR)
                    refusal = await play_trial(self._pool, self._referee, source, identity, ladder.terms, opponent)
                    if refusal is not None:
                        await self._logs.add_refusal(ladder.id, owner.id, name, refusal.reason, refusal.output)
                        return refusal
                async with self._store.uploads.staged(archive, submission.script, submission.params) as staged:
                    return await permit.enter(name, VersionKind.UPLOADED, label, staged)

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
            if received > submission.size:
                raise UserError(f"the upload is longer than the {submission.size:,} bytes that its header gave")
            file.write(chunk)
    if received < submission.size:
        raise UserError(f"the upload ended after {received:,} of its {submission.size:,} bytes: submit it again")


async def _unpacked(submission: Submission, archive: Path, folder: Path) -> tuple[BotSource, str]:
    """This function returns the upload's files and its version's label, which is a hash of its sources."""
    source = await unpack(archive, folder, submission.bot, submission.params, submission.script)
    await asyncio.to_thread(check_program, source)
    return source, await asyncio.to_thread(lambda: source.version)
