"""This module stores each bot's latest output and faults. They are kept apart, so that output never evicts a fault."""

from collections.abc import Iterable, Mapping

from hearts_server.core.model import LogEntry, LogKind
from hearts_server.store import codec
from hearts_server.store.database import Database

ENTRIES_KEPT = 500
KEPT_SECONDS = 30 * 24 * 3600


def refusals_of(ladder_id: str, owner_id: str) -> str:
    """This function returns what stands for a bot's id in the log of an owner's refused uploads.

    A refused upload may be of no bot yet, and is no version, so the `version` of such an entry is the name that it had.
    """
    return f"refused-{ladder_id}-{owner_id}"


class LogStore:
    def __init__(self, db: Database) -> None:
        self._db = db

    async def add(self, entries: Mapping[tuple[str, LogKind], Iterable[LogEntry]]) -> None:
        """This method stores entries, given by bot and kind. They are members of a set, so a repeat adds nothing."""
        db = self._db
        writes = db.redis.pipeline(transaction=True)
        for (bot_id, kind), added in entries.items():
            key = db.keys.log(bot_id, kind)
            texts = {await db.encode(entry, compact=True): entry.microsecond for entry in added}
            writes.zadd(key, {text.encode(errors="replace"): microsecond for text, microsecond in texts.items()})
            writes.zremrangebyrank(key, 0, -ENTRIES_KEPT - 1).expire(key, KEPT_SECONDS)
        await db.call(writes.execute())

    async def read(self, bot_id: str) -> list[LogEntry]:
        """This method returns a bot's entries of every kind, newest first."""
        db = self._db
        stored = [each for kind in LogKind for each in await db.call(db.redis.zrange(db.keys.log(bot_id, kind), 0, -1))]
        return sorted((codec.decode(LogEntry, each) for each in stored), key=lambda entry: -entry.microsecond)
