"""Ladders, and the bots and versions on them."""

import json
from dataclasses import asdict, dataclass

from hearts_arena.rules.variants import Rules
from hearts_arena.text import folded
from hearts_server.errors import NotPossible, OverLimit
from hearts_server.model import HOUSE_OWNER, Bot, Directory, Ladder, Owner, Version, VersionKind, new_id
from hearts_server.store.database import Database
from hearts_server.store.uploads import Staged, UploadKeys
from hearts_server.table.clock import TimeControl
from hearts_server.table.table import Terms

UPLOADS_KEPT = 100  # For each owner.


class ArchiveMissing(NotPossible):
    """An upload cannot be active without its files."""


@dataclass(frozen=True)
class Entry:
    """A version that has been entered. `benched_for` is in seconds, and 0 for one that may play.

    A directory of this `revision` or later knows of it.
    """

    bot: Bot
    version: Version
    benched_for: float
    is_new: bool
    revision: int


class LadderStore:
    def __init__(self, db: Database) -> None:
        self._db = db

    async def add(self, ladder: Ladder) -> None:
        """Does nothing if a ladder has that name."""
        db = self._db
        await db.call(db.redis.hsetnx(db.keys.ladders, folded(ladder.name), json.dumps(asdict(ladder))))

    async def save(self, ladder: Ladder) -> None:
        """Replaces a ladder's settings. The nodes notice by its revision."""
        db = self._db
        writes = db.redis.pipeline(transaction=True).hset(
            db.keys.ladders, folded(ladder.name), json.dumps(asdict(ladder))
        )
        await db.call(writes.incr(db.keys.ladder(ladder.id).revision).execute())

    async def all(self) -> list[Ladder]:
        stored = await self._db.call(self._db.redis.hvals(self._db.keys.ladders))
        return sorted(map(_ladder, stored), key=lambda ladder: ladder.name)

    async def enter(
        self, ladder: Ladder, owner_id: str, bot_name: str, kind: VersionKind, label: str, staged: Staged | None = None
    ) -> Entry:
        """Finds or makes the owner's bot and that version of it, and makes the version active.

        An upload whose archive the store does not have needs it `staged`, or this raises `ArchiveMissing`.
        """
        at, up, version_id = self._db.keys.ladder(ladder.id), UploadKeys(self._db.keys, ladder.id), new_id()
        keys = [at.bots, at.versions, at.labels, at.revision, at.conduct, at.bots_of(owner_id), at.ration_of(owner_id)]
        keys += [up.uploads, up.uploads_of(owner_id), up.users, up.staged(staged.id if staged else "")]
        limits = (0, 0) if owner_id == HOUSE_OWNER else (ladder.bots_per_owner, ladder.versions_per_hour)
        args = [owner_id, bot_name, folded(bot_name), kind, label, new_id(), version_id]
        args += [json.dumps(asdict(staged.upload)) if staged else "", up.archive_prefix]
        args += map(str, (*limits, ladder.stored_bytes_per_owner, UPLOADS_KEPT))
        outcome, *details = await self._db.run("enter", keys, args, durable=True)
        if outcome == b"too many bots":
            raise OverLimit(
                f"an owner may have {ladder.bots_per_owner} bots on this ladder, and {bot_name!r} would be one more. "
                "Use the name of one that you have, to make this a new version of it, or retire one"
            )
        if outcome == b"too many versions":
            raise OverLimit(
                f"an owner may enter {ladder.versions_per_hour} new versions an hour on this ladder, and the next is "
                f"due in {details[0] // 60 + 1} min. `hearts play` and `hearts referee` have no such limit"
            )
        if outcome == b"too many bytes":
            raise OverLimit(
                f"an owner's active uploads may take {ladder.stored_bytes_per_owner / 2**20:g} MiB on this ladder, "
                "and this one would go past that. Make it smaller, or retire a bot"
            )
        if outcome == b"no archive":
            raise ArchiveMissing("the server does not have this version's files: submit them")
        bot, version = Bot(**json.loads(details[0])), _version(details[1])
        return Entry(bot, version, details[2] / 1000, version.id == version_id, int(details[3]))

    async def retire(self, ladder_id: str, bot_id: str) -> None:
        at = self._db.keys.ladder(ladder_id)
        await self._db.run("retire", [at.bots, at.revision], [bot_id])

    async def bots_of(self, ladder_id: str, owner_id: str) -> list[Bot]:
        """By name, retired ones too."""
        db, at = self._db, self._db.keys.ladder(ladder_id)
        ids = await db.call(db.redis.hvals(at.bots_of(owner_id)))
        stored = await db.call(db.redis.hmget(at.bots, ids)) if ids else []
        return sorted((Bot(**json.loads(bot)) for bot in stored), key=lambda bot: folded(bot.name))

    async def revision(self, ladder_id: str) -> int:
        return int(await self._db.call(self._db.redis.get(self._db.keys.ladder(ladder_id).revision)) or 0)

    async def directory(self, ladder_id: str) -> Directory:
        db, at = self._db, self._db.keys.ladder(ladder_id)
        reads = db.redis.pipeline(transaction=True).get(at.revision).hvals(at.bots).hvals(at.versions)
        revision, stored_bots, stored_versions = await db.call(reads.execute())
        bots = [Bot(**json.loads(bot)) for bot in stored_bots]
        owner_ids = list({bot.owner for bot in bots} - {HOUSE_OWNER})
        stored_owners = await db.call(db.redis.hmget(db.keys.owners, owner_ids)) if owner_ids else []
        owners = [Owner(HOUSE_OWNER, HOUSE_OWNER), *(Owner(**json.loads(owner)) for owner in stored_owners)]
        return Directory(
            int(revision or 0),
            {owner.id: owner for owner in owners},
            {bot.id: bot for bot in bots},
            {version.id: version for version in map(_version, stored_versions)},
        )


def _ladder(stored: bytes) -> Ladder:
    data = json.loads(stored)
    rules, clock = data["terms"]["rules"], data["terms"]["clock"]
    terms = Terms(Rules(**rules), clock and TimeControl(**clock))
    return Ladder(**{**data, "terms": terms, "house": tuple(data["house"])})


def _version(stored: bytes) -> Version:
    data = json.loads(stored)
    return Version(**{**data, "kind": VersionKind(data["kind"])})
