"""This module deletes ladders and erases people.

Each removal starts with one step that takes effect at once, and leaves a job for the bulk. A job stays in Redis until
it is done, and any part of it is safe to repeat, so that any node can finish what another began.
"""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from hearts_server.core.errors import NotPossible
from hearts_server.core.model import Ladder, new_id
from hearts_server.store import codec, logs
from hearts_server.store.database import Database

_GAMES_PER_CALL = 500


class Removed(StrEnum):
    LADDER = "ladder"
    OWNER = "owner"


class Job(NamedTuple):
    kind: Removed
    id: str

    def __str__(self) -> str:
        return f"{self.kind}:{self.id}"


@dataclass(frozen=True)
class Anonymising:
    """This is what to change on one ladder: new `names` by bot, and new `labels` by version.

    The versions of `details` lose their notes and parameters, and the owners of `refused` their refused uploads.
    """

    names: Mapping[str, str]
    labels: Mapping[str, str]
    details: Sequence[str]
    refused: Sequence[str]


class RemovalStore:
    def __init__(self, db: Database) -> None:
        self._db = db

    async def delete_ladder(self, ladder: Ladder) -> None:
        db, keys = self._db, self._db.keys
        await db.extend_format("delete a ladder")
        touched = [keys.ladders, keys.owners, keys.owners_stamp, keys.removed, keys.removals]
        args = [keys.prefix, ladder.id, new_id(), str(Job(Removed.LADDER, ""))]
        if await db.run("delete_ladder", touched, args, durable=True) == b"running":
            raise NotPossible(f"the finals {ladder.name} are running: cancel them first")

    async def begin_erasing(self, owner_id: str) -> None:
        db, keys = self._db, self._db.keys
        await db.extend_format("erase a person")
        args = [keys.prefix, owner_id, new_id(), str(Job(Removed.OWNER, owner_id))]
        await db.run("begin_erasing", [keys.owners, keys.owners_stamp, keys.removed, keys.removals], args, durable=True)

    async def due_jobs(self) -> dict[Job, bool]:
        """This method returns the jobs that are due, and for each whether only its last sweep is left."""
        stored = await self._db.call(self._db.redis.hgetall(self._db.keys.removals))
        parts = {tuple(job.decode().split(":")): int(due) for job, due in stored.items() if int(due) <= time.time()}
        return {Job(Removed(kind), its_id): due > 0 for (kind, its_id), due in parts.items() if kind in list(Removed)}

    async def sweep_again(self, job: Job, seconds: float) -> None:
        await self._db.call(self._db.redis.hset(self._db.keys.removals, str(job), int(time.time() + seconds)))

    async def end(self, job: Job) -> None:
        await self._db.call(self._db.redis.hdel(self._db.keys.removals, str(job)))

    async def purge(self, ladder_id: str) -> None:
        """This method deletes all that is left of a deleted ladder, in steps that keep Redis free for others."""
        db, keys, at = self._db, self._db.keys, self._db.keys.ladder(ladder_id)
        args: list[str | int] = [keys.prefix, at.prefix, _GAMES_PER_CALL]
        while await db.run("purge_ladder", [at.results, at.uploads, keys.games], args):
            pass
        own = (at.prefix.encode(), keys.log(logs.refusals_of(ladder_id, ""), "").removesuffix(":").encode())
        async for found in db.scan(f"l*{ladder_id}*"):
            if doomed := [key for key in found if key.startswith(own)]:
                await db.call(db.redis.unlink(*doomed))

    async def anonymise(self, ladder_id: str, work: Anonymising) -> None:
        keys = self._db.keys
        await self._db.run("anonymise", [keys.removed], [keys.prefix, ladder_id, codec.encode(work)], durable=True)

    async def rewrite_files(self) -> None:
        """This method asks Redis to write its log afresh, since the old one holds all that was ever stored."""
        if (await self._db.info("persistence")).get("aof_enabled"):
            await self._db.if_allowed(self._db.redis.bgrewriteaof())
