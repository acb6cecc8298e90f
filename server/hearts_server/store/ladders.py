"""This module stores ladders: their settings, the bots and versions on them, and the schedules of those with finals."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, replace
from functools import lru_cache
from typing import Literal

from hearts_arena.loading.source import HOUSE, HOUSE_VERSIONS
from hearts_arena.rules.variants import Rules
from hearts_arena.text import count, folded
from hearts_server.core.errors import Conflict, Forbidden, NotPossible, OverLimit, Unavailable
from hearts_server.core.model import (
    HOUSE_OWNER,
    Bot,
    Directory,
    Ladder,
    Owner,
    Schedule,
    Version,
    VersionKind,
    new_id,
)
from hearts_server.store import codec
from hearts_server.store.database import Database
from hearts_server.store.uploads import Staged

UPLOADS_KEPT = 100  # For each owner.


class ArchiveMissing(NotPossible):
    """An upload cannot be active without its files."""


class Frozen(NotPossible):
    """The deadline has passed."""


@dataclass(frozen=True)
class Entry:
    """An entry is a version that has been entered on a ladder.

    `benched_for` is in seconds, and is 0 for a version that may play. A directory of this `revision` or later knows of
    the version.
    """

    bot: Bot
    version: Version
    benched_for: float
    is_new: bool
    revision: int


class LadderStore:
    def __init__(self, db: Database) -> None:
        self._db = db

    async def add(self, ladder: Ladder) -> bool:
        """This method returns False, and does nothing, if another ladder has that name."""
        db = self._db
        await db.call(db.redis.hsetnx(db.keys.ladders, folded(ladder.name), await db.encode(ladder)))
        stored = await self.named(ladder.name)
        return stored is not None and stored.id == ladder.id

    async def update(self, name: str, change: Callable[[Ladder], Ladder]) -> Ladder:
        """This method applies `change` to the settings as they stand, however many change them at once."""
        db = self._db
        while True:
            stored = await db.call(db.redis.hget(db.keys.ladders, folded(name)))
            old = _ladder_from(stored)
            new, at = change(old), db.keys.ladder(old.id)
            if new == old:
                return old
            text = await db.encode(new, stored)
            rules = "" if new.terms.rules == old.terms.rules else json.dumps(json.loads(text)["terms"]["rules"])
            keys = [db.keys.ladders, db.keys.holders, at.revision, at.results, at.rules]
            args = [folded(name), old.id, stored, text, rules]
            outcome = await db.run("update_ladder", keys, args, durable=True)
            if outcome == b"saved":
                return new
            if outcome == b"has games":
                raise NotPossible(
                    f"the ladder {old.name} has games under its rules, so those cannot change. "
                    "Make another ladder with `hearts admin create`"
                )

    async def named(self, name: str) -> Ladder | None:
        stored = await self._db.call(self._db.redis.hget(self._db.keys.ladders, folded(name)))
        return None if stored is None else _ladder_from(stored)

    async def why_unplayable(self, name: str) -> str:
        """This method says which rule or house bot of a later release a ladder has. It is empty if there is none."""
        stored = await self._db.call(self._db.redis.hget(self._db.keys.ladders, folded(name)))
        if stored is None:
            return ""
        known, rules = {each.name for each in fields(Rules)}, json.loads(stored).get("terms", {}).get("rules", {})
        ladder = _ladder_from(stored)
        unknown = [f"the rule `{rule}`" for rule, value in rules.items() if value and rule not in known]
        unknown += [bot for bot in ladder.house if bot.removeprefix(HOUSE) not in HOUSE_VERSIONS]
        if not unknown:
            return ""
        return f"the ladder {ladder.name} has {unknown[0]}, which this node does not know: upgrade the node"

    async def all(self) -> list[Ladder]:
        stored = await self._db.call(self._db.redis.hvals(self._db.keys.ladders))
        return sorted(map(_ladder_from, stored), key=lambda ladder: ladder.name)

    async def in_finals(self) -> list[Ladder]:
        """This method returns the ladders whose finals are running. Every node asks each second."""
        stored = await self._db.run("ladders_in_finals", [self._db.keys.ladders], [])
        return [ladder for ladder in map(_ladder_from, stored) if ladder.running_finals]

    async def enter(
        self,
        ladder: Ladder,
        owner_id: str,
        bot_name: str,
        kind: VersionKind,
        label: str,
        staged: Staged | None = None,
        *,
        is_frozen: bool = False,
    ) -> Entry:
        """This method finds or makes the owner's bot and that version of it, and makes the version active.

        An upload whose archive the store does not have needs it `staged`, or this raises `ArchiveMissing`. If the
        ladder `is_frozen`, any version but the active one raises `Frozen`.
        """
        db, at, version_id = self._db, self._db.keys.ladder(ladder.id), new_id()
        keys = [at.bots, at.versions, at.labels, at.revision, at.conduct, at.bots_of(owner_id)]
        keys += [at.recent_versions_of(owner_id), at.uploads, at.uploads_of(owner_id)]
        keys += [db.keys.archive_users, db.keys.staged(staged.id if staged else "")]
        limits = (0, 0) if owner_id == HOUSE_OWNER else (ladder.bots_per_owner, ladder.versions_per_hour)
        args = [owner_id, bot_name, folded(bot_name), kind, label, new_id(), version_id]
        args += [await db.encode(staged.upload) if staged else "", db.keys.archive("")]
        args += map(str, (*limits, ladder.stored_bytes_per_owner, UPLOADS_KEPT, int(is_frozen)))
        outcome, *details = await db.run("enter", keys, args, durable=True)
        if outcome == b"frozen":
            raise Frozen("the deadline has passed")
        if outcome == b"disqualified":
            raise Forbidden(f"the organiser has disqualified {bot_name!r} from this ladder")
        if outcome == b"too many bots":
            raise OverLimit(
                f"an owner may have {count(ladder.bots_per_owner, 'bot')} on this ladder, and {bot_name!r} would be "
                "one more. Give --name the name of one that you have, to make this a new version of it, or retire one"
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
        bot, version = codec.decode(Bot, details[0]), codec.decode(Version, details[1])
        return Entry(bot, version, details[2] / 1000, version.id == version_id, int(details[3]))

    async def mark(
        self, ladder_id: str, bot_id: str, mark: Literal["retired", "disqualified"], is_set: bool = True
    ) -> None:
        at = self._db.keys.ladder(ladder_id)
        await self._db.run("mark_bot", [at.bots, at.revision], [bot_id, mark, int(is_set)], durable=True)

    async def bots_of(self, ladder_id: str, owner_id: str) -> list[Bot]:
        """This method returns an owner's bots in order of name, retired ones too."""
        db, at = self._db, self._db.keys.ladder(ladder_id)
        ids = await db.call(db.redis.hvals(at.bots_of(owner_id)))
        stored = await db.call(db.redis.hmget(at.bots, ids)) if ids else []
        return sorted((codec.decode(Bot, bot) for bot in stored), key=lambda bot: folded(bot.name))

    async def revision(self, ladder_id: str) -> int:
        return int(await self._db.call(self._db.redis.get(self._db.keys.ladder(ladder_id).revision)) or 0)

    async def marks(self, ladder_ids: Sequence[str]) -> list[str]:
        """This method asks after many ladders at once. A ladder's mark changes with its revision and its results."""
        keys = [key for at in map(self._db.keys.ladder, ladder_ids) for key in (at.revision, at.results)]
        marks: bytes = await self._db.run("ladder_marks", keys, []) if keys else b""
        return marks.decode().splitlines()

    async def directory(self, ladder_id: str) -> Directory:
        db, at = self._db, self._db.keys.ladder(ladder_id)
        reads = db.redis.pipeline(transaction=True).get(at.revision).hvals(at.bots).hvals(at.versions)
        revision, stored_bots, stored_versions = await db.call(reads.execute())
        bots = [codec.decode(Bot, bot) for bot in stored_bots]
        owner_ids = list({bot.owner for bot in bots} - {HOUSE_OWNER})
        stored_owners = await db.call(db.redis.hmget(db.keys.owners, owner_ids)) if owner_ids else []
        owners = [Owner(HOUSE_OWNER, HOUSE_OWNER), *(codec.decode(Owner, owner) for owner in stored_owners)]
        versions = [codec.decode(Version, version) for version in stored_versions]
        return Directory(
            int(revision or 0),
            {owner.id: replace(owner, name=owner.public_name, alias="") for owner in owners},
            {bot.id: bot for bot in bots},
            {version.id: version for version in versions},
        )


@lru_cache(maxsize=2048)  # Every node reads all the ladders every few seconds.
def _ladder_from(stored: bytes) -> Ladder:
    return codec.decode(Ladder, stored)


@dataclass(frozen=True)
class Slots:
    """A slot is one game of a schedule. `running` lists the slots that are being played now.

    `played` has a bit for each slot, the highest bit first, and ends after the last bit that is set.
    """

    played: bytes
    running: list[int]


class FinalsStore:
    def __init__(self, db: Database) -> None:
        self._db = db

    async def start(
        self, parent: Ladder, finals: Ladder, entries: Sequence[tuple[Bot, Version]], schedule: Schedule
    ) -> None:
        """This method makes the ladder `finals` with a copy of each entry, and pauses the ladder `parent`."""
        db, keys = self._db, self._db.keys
        stored = await db.call(db.redis.hget(keys.ladders, folded(parent.name)))
        args = [keys.ladder(parent.id).prefix, keys.ladder(finals.id).prefix, folded(parent.name)]
        args.append(stored if codec.decode(Ladder, stored) == parent else "")
        args.append(await db.encode(replace(parent, running_finals=finals.name), stored))
        args += [folded(finals.name), await db.encode(finals, stored), await db.encode(schedule)]
        args.append(json.dumps(await self._copies(parent.id, entries)))
        outcome = await db.run("start_finals", [keys.ladders, keys.archive_users], args, durable=True)
        if outcome == b"taken":
            raise Conflict(f"there is a ladder {finals.name!r} already: choose another name")
        if outcome != b"started":
            raise Unavailable(f"the ladder {parent.name} changed just as its finals were starting: try again")

    async def schedule(self, ladder_id: str) -> Schedule:
        return codec.decode(Schedule, await self._db.call(self._db.redis.get(self._db.keys.ladder(ladder_id).schedule)))

    async def slots(self, ladder_id: str) -> Slots:
        db, at = self._db, self._db.keys.ladder(ladder_id)
        claimed = await db.call(db.redis.hgetall(at.slots))
        claims = await db.call(db.redis.hmget(db.keys.claims, list(claimed.values()))) if claimed else []
        running = [int(slot) for slot, claim in zip(claimed, claims, strict=True) if claim is not None]
        # This is read last, so that a game which is settled meanwhile is not taken for a void one.
        return Slots(await db.call(db.redis.get(at.played)) or b"", running)

    async def _copies(self, parent_id: str, entries: Sequence[tuple[Bot, Version]]) -> list[dict[str, object]]:
        """This method copies entries for start_finals.lua. A copy has no predecessor, so its rating starts afresh."""
        db, at = self._db, self._db.keys.ladder(parent_id)
        bots = await db.call(db.redis.hmget(at.bots, [bot.id for bot, _ in entries]))
        versions = await db.call(db.redis.hmget(at.versions, [version.id for _, version in entries]))
        return [
            {
                "owner": bot.owner,
                "bot_id": bot.id,
                "bot": await db.encode(bot, stored_bot),
                "folded_name": folded(bot.name),
                "version_id": version.id,
                "version": await db.encode(replace(version, predecessor=None), stored_version),
                "is_upload": version.kind is VersionKind.UPLOADED,
            }
            for (bot, version), stored_bot, stored_version in zip(entries, bots, versions, strict=True)
        ]
