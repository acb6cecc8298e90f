"""This module stores each bot's latest output and faults. They are kept apart, so that output never evicts a fault."""

from collections.abc import Iterable, Mapping, Sequence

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
        """This method stores entries, given by bot and kind."""
        db, keys = self._db, []
        args: list[int | bytes] = [ENTRIES_KEPT, KEPT_SECONDS]
        for (bot_id, kind), added in entries.items():
            keys += [db.keys.log(bot_id, kind), db.keys.closed_log(bot_id)]
            args.append(len(newest := list(added)[-ENTRIES_KEPT:]))
            for entry in newest:
                args += [entry.microsecond, (await db.encode(entry, compact=True)).encode(errors="replace")]
        await db.run("add_logs", keys, args)

    async def latest_faults(self, bot_ids: Sequence[str], count: int) -> dict[str, list[LogEntry]]:
        """This method returns the newest faults of each of these bots, oldest first."""
        db, reads = self._db, self._db.redis.pipeline(transaction=False)
        for bot_id in bot_ids:
            reads.zrange(db.keys.log(bot_id, LogKind.FAULT), -count, -1)
        stored = zip(bot_ids, await db.call(reads.execute()), strict=True)
        return {bot_id: [codec.decode(LogEntry, each) for each in entries] for bot_id, entries in stored}

    async def read(self, bot_id: str) -> list[LogEntry]:
        """This method returns a bot's entries of every kind, newest first."""
        db = self._db
        stored = [each for kind in LogKind for each in await db.call(db.redis.zrange(db.keys.log(bot_id, kind), 0, -1))]
        return sorted((codec.decode(LogEntry, each) for each in stored), key=lambda entry: -entry.microsecond)
