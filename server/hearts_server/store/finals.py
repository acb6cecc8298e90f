"""This module stores finals: their copies of the entries, their schedule, and how much of that has been played."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace

from hearts_arena.text import folded
from hearts_server.core.errors import LADDER_DELETED, Conflict, NotFound, Unavailable
from hearts_server.core.model import Bot, Ladder, Schedule, Version, VersionKind
from hearts_server.store import codec
from hearts_server.store.database import Database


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
        if stored is None:
            raise NotFound(LADDER_DELETED)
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
        if (stored := await self._db.call(self._db.redis.get(self._db.keys.ladder(ladder_id).schedule))) is None:
            raise NotFound(LADDER_DELETED)
        return codec.decode(Schedule, stored)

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
