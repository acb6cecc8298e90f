"""This module stores ladders: their settings, and the bots and versions on them."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from functools import lru_cache
from typing import Literal

from hearts_arena.loading.source import HOUSE, HOUSE_VERSIONS
from hearts_arena.rules.variants import Rules
from hearts_arena.text import count, folded
from hearts_server.core.directory import Directory
from hearts_server.core.errors import LADDER_DELETED, Forbidden, NotFound, NotPossible, OverLimit, Unavailable
from hearts_server.core.model import HOUSE_OWNER, Bot, Ladder, Owner, Version, VersionKind, new_id
from hearts_server.store import codec
from hearts_server.store.accounts import AccountStore
from hearts_server.store.database import Database
from hearts_server.store.rosters import roster_from, roster_reads, texts_by_field
from hearts_server.store.uploads import Staged

UPLOADS_KEPT = 100  # For each owner.


class ArchiveMissing(NotPossible):
    """An upload cannot be active without its files."""


class Frozen(NotPossible):
    """The deadline has passed."""


class Moved(Unavailable):
    """The person's team or enrolment has changed since it was read."""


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
    def __init__(self, db: Database, accounts: AccountStore) -> None:
        self._db = db
        self._accounts = accounts

    async def add(self, ladder: Ladder) -> bool:
        """This method returns False, and does nothing, if another ladder has that name."""
        db = self._db
        await db.call(db.redis.hsetnx(db.keys.ladders, folded(ladder.name), await db.encode(ladder)))
        return await self.current(ladder) is not None

    async def update(self, name: str, change: Callable[[Ladder], Ladder]) -> Ladder:
        """This method applies `change` to the settings as they stand, however many change them at once."""
        db = self._db
        while True:
            stored = await db.call(db.redis.hget(db.keys.ladders, folded(name)))
            if stored is None:
                raise NotFound(LADDER_DELETED)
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

    async def current(self, ladder: Ladder) -> Ladder | None:
        """This method reads a ladder's settings afresh. It returns None for a deleted one, whoever has its name now."""
        stored = await self.named(ladder.name)
        return stored if stored is not None and stored.id == ladder.id else None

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
        person_id: str = "",
        sender: str = "",
    ) -> Entry:
        """This method finds or makes the owner's bot and that version of it, and makes the version active.

        An upload whose archive the store does not have needs it `staged`, or this raises `ArchiveMissing`. If the
        ladder `is_frozen`, any version but the active one raises `Frozen`. A team needs the `person_id` of the member
        who acts for it. That person is the `sender` too, unless another is given.
        """
        db, at, version_id = self._db, self._db.keys.ladder(ladder.id), new_id()
        keys = [at.bots, at.versions, at.labels, at.revision, at.conduct, at.bots_of(owner_id)]
        keys += [at.recent_versions_of(owner_id), at.uploads, at.uploads_of(owner_id)]
        keys += [db.keys.archive_users, db.keys.staged(staged.id if staged else "")]
        keys += [db.keys.removed, at.teams, at.enrolled, at.senders]
        limits = (0, 0) if owner_id == HOUSE_OWNER else (ladder.bots_per_owner, ladder.versions_per_hour)
        args = [owner_id, bot_name, folded(bot_name), kind, label, new_id(), version_id]
        args += [await db.encode(staged.upload) if staged else "", db.keys.archive("")]
        args += map(str, (*limits, ladder.stored_bytes_per_owner, UPLOADS_KEPT, int(is_frozen)))
        person_id, members_only = person_id or owner_id, ladder.members_only and owner_id != HOUSE_OWNER
        args += [ladder.id, person_id, sender or person_id, str(int(members_only)), db.keys.closed_log("")]
        outcome, *details = await db.run("enter", keys, args, durable=True)
        if outcome == b"removed":
            raise NotFound("the organiser has removed this ladder, or this account")
        if outcome == b"moved":
            raise Moved("the ladder's roster has just changed: try again")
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

    async def directory(self, ladder: Ladder) -> Directory:
        db, at = self._db, self._db.keys.ladder(ladder.id)
        parent = db.keys.ladder(((ladder.finals and await self.named(ladder.parent_name)) or ladder).id)
        revision, stored_bots, stored_versions, stored_senders, *stored = await db.read_together(
            ("GET", at.revision),
            ("HVALS", at.bots),
            ("HVALS", at.versions),
            ("HGETALL", parent.senders),
            *roster_reads(parent),
        )
        settings = await self.named(ladder.name) or ladder
        bots, roster = [codec.decode(Bot, bot) for bot in stored_bots], roster_from(*stored)
        senders = texts_by_field(stored_senders)
        ids = {*(bot.owner for bot in bots), *roster.teams, *roster.teams.values(), *senders.values()}
        accounts = await self._accounts.accounts(ids)
        # The house has no account. Nor has a team that has ended since the first read, which the revision will show.
        owners = {each: accounts[each].owner if each in accounts else Owner(each, each) for each in ids | {HOUSE_OWNER}}
        return Directory(
            int(revision or 0),
            owners,
            {bot.id: bot for bot in bots},
            {version.id: version for version in (codec.decode(Version, each) for each in stored_versions)},
            roster,
            {each: account.person for each, account in accounts.items()},
            senders,
            members_only=settings.members_only,
        )


@lru_cache(maxsize=2048)  # Every node reads all the ladders every few seconds.
def _ladder_from(stored: bytes) -> Ladder:
    return codec.decode(Ladder, stored)
