"""What is stored of ratings beside the log: their history, and the outcome of a rebuild."""

import json
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from hearts_server.store.database import Database

POINTS_KEPT = 2000


class Milestone(NamedTuple):
    """A version's rating when it reached a `level`, which grows with its games."""

    bot: str
    version: str
    level: int
    version_number: int
    elo: float
    margin: float


class Point(NamedTuple):
    """A rating as the ladder showed it. `games` counts those of all the bot's versions. The order is as stored."""

    at: int
    games: int
    version_number: int
    elo: float
    margin: float


class RatingStore:
    def __init__(self, db: Database, ladder_id: str) -> None:
        self._db = db
        self._at = db.keys.ladder(ladder_id)

    async def note(self, milestones: Sequence[Milestone]) -> None:
        keys, args = [self._at.milestones], [str(POINTS_KEPT)]
        for each in milestones:
            keys += [self._at.history_of(each.bot), self._at.games_of(each.bot)]
            args += [each.version, str(each.level), f"{each.version_number},{each.elo:.1f},{each.margin:.1f}"]
        await self._db.run("note_ratings", keys, args)

    async def history(self, bot_id: str) -> list[Point]:
        stored = await self._db.call(self._db.redis.lrange(self._at.history_of(bot_id), 0, -1))
        return [Point(*each) for each in json.loads(b"[%b]" % b",".join(stored))]

    async def running(self) -> tuple[int, dict[str, float]]:
        """The number of games so far, and each version's running Elo after them."""
        reads = self._db.redis.pipeline(transaction=True).xlen(self._at.results).hgetall(self._at.running)
        games, stored = await self._db.call(reads.execute())
        return games, {version.decode(): float(rating) for version, rating in stored.items()}

    async def replace_running(self, games: int, ratings: Mapping[str, float]) -> bool:
        """Returns False, and changes nothing, if more than `games` games have been rated."""
        pairs = [text for version, rating in ratings.items() for text in (version, repr(rating))]
        return bool(await self._db.run("replace_running", [self._at.results, self._at.running], [games, *pairs]))

    async def last_rebuild(self) -> str:
        """Its id, which is empty before the first."""
        stored: bytes = await self._db.call(self._db.redis.get(self._at.rebuild)) or b""
        return stored.decode()

    async def save_checkpoint(self, checkpoint: bytes, rebuild: str) -> None:
        """Does nothing unless `rebuild` is the last, so that a rebuild's work is never undone by an older tally."""
        await self._db.run("save_checkpoint", [self._at.checkpoint, self._at.rebuild], [checkpoint, rebuild])

    async def publish(self, checkpoint: bytes, rebuild: str) -> None:
        """Has every node start again from this tally."""
        writes = self._db.redis.pipeline(transaction=True).set(self._at.checkpoint, checkpoint)
        await self._db.call(writes.set(self._at.rebuild, rebuild).incr(self._at.revision).execute())
