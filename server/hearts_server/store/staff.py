"""This module stores each ladder's assistants, and the log of what the organiser and they have done."""

from hearts_arena.text import folded
from hearts_server.core.model import Action
from hearts_server.store import codec
from hearts_server.store.database import Database

ACTIONS_KEPT = 100_000
_ACTIONS_PER_READ = 1000


class StaffStore:
    def __init__(self, db: Database) -> None:
        self._db = db

    async def assistants(self, ladder_id: str) -> list[str]:
        stored = await self._db.call(self._db.redis.hvals(self._db.keys.ladder(ladder_id).assistants))
        return sorted(map(bytes.decode, stored), key=folded)

    async def add_assistant(self, ladder_id: str, name: str) -> None:
        await self._db.call(self._db.redis.hset(self._db.keys.ladder(ladder_id).assistants, folded(name), name))

    async def remove_assistant(self, ladder_id: str, name: str) -> None:
        await self._db.call(self._db.redis.hdel(self._db.keys.ladder(ladder_id).assistants, folded(name)))

    async def add_action(self, action: Action) -> None:
        key, writes = self._db.keys.actions, self._db.redis.pipeline(transaction=True)
        writes.zadd(key, {codec.encode(action): action.microsecond}).zremrangebyrank(key, 0, -ACTIONS_KEPT - 1)
        await self._db.call(writes.execute())

    async def actions(self, count: int, before: int = 0, ladder: str = "") -> list[Action]:
        """This method returns the newest actions, perhaps only those before a microsecond or on one ladder."""
        db, found = self._db, list[Action]()
        while len(found) < count:
            newest = f"({before}" if before else "+inf"
            stored = await db.call(db.redis.zrevrangebyscore(db.keys.actions, newest, "-inf", 0, _ACTIONS_PER_READ))
            if not (actions := [codec.decode(Action, each) for each in stored]):
                break
            found += [each for each in actions if folded(ladder) in ("", folded(each.ladder))]
            before = actions[-1].microsecond
        return found[:count]
