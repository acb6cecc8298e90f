"""This module stores games. Each is claimed under a node's lease, then settled or void, and later looked up."""

import json
import logging
import re
import struct
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache

from hearts_arena.rules.variants import Rules
from hearts_server.core.errors import Conflict, OverLimit, Unavailable
from hearts_server.core.model import Ladder
from hearts_server.rating.results import K_FACTOR, START_ELO, Result, SeatResult
from hearts_server.store import codec
from hearts_server.store.database import Database

FORFEITS_TO_BENCH = 3
FIRST_BENCH_SECONDS = 60
LONGEST_BENCH_SECONDS = 3600
_VOID_MEMORY_SECONDS = 3600
_REASON_SECONDS = 30 * 24 * 3600  # A bot's log names the game for this long.
_NO_REASON = "1"
_NODE_LOST = "the node that ran it stopped, or lost its connection to Redis"
_SORTED_PER_CALL = 250
_SEATS = tuple[SeatResult, ...]
_INDEX_ENTRY = struct.Struct(">I")  # As settle.lua packs it.
_DROPS_PER_CALL = 1000
_REWRITTEN_PER_CALL = 50
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Settlement:
    """A settlement is a rated game. `benched_for` gives, by seat, the seconds that its version must now sit out."""

    result: Result
    benched_for: tuple[float, ...]


class GameStore:
    """This part of the store takes a game from its claim to its result."""

    def __init__(self, db: Database) -> None:
        self._db = db

    async def renew_lease(self, node: str, seconds: float) -> bool:
        """This method returns whether the node still had a lease. With 0 seconds, the node gives its lease up."""
        keys = self._db.keys
        return not await self._db.run("renew_lease", [keys.leases, keys.tolerant_leases], [node, int(seconds * 1000)])

    async def claim(
        self, node: str, ladder: Ladder, game_id: str, owners: Sequence[str], slot: int | None = None
    ) -> None:
        """This method reserves a seat for each owner. A game of finals also claims its `slot`, or raises `Conflict`."""
        keys, at = self._db.keys, self._db.keys.ladder(ladder.id)
        holders, rules = json.dumps([f"{ladder.id}:{owner}" for owner in owners]), _rules_text(ladder.terms.rules)
        outcome = await self._db.run(
            "claim",
            [
                *(keys.claims, keys.holders, keys.leases, keys.games, keys.voided(game_id)),
                *(at.rules, at.slots, at.played, keys.removed),
            ],
            [game_id, node, holders, ladder.games_per_owner, rules, "" if slot is None else slot, ladder.id],
        )
        if outcome == b"slot taken":
            raise Conflict(f"game {slot} of the schedule is being played, or has been")
        if outcome == b"over limit":
            raise OverLimit(f"an owner may have {ladder.games_per_owner} games running on this ladder")
        if outcome != b"claimed":
            raise Unavailable(f"game {game_id} cannot start: {outcome.decode()}")

    async def settle(
        self, ladder_id: str, game_id: str, rounds: int, seats: Sequence[SeatResult], record: str
    ) -> Settlement | None:
        """This method rates a game, or finds that it has been rated. It returns None if the game is void."""
        keys, at = self._db.keys, self._db.keys.ladder(ladder_id)
        # The stored form has 0 and 1 for `forfeited`, which settle.lua reads as numbers.
        numeric = [seat._replace(forfeited=int(seat.forfeited)) for seat in seats]  # type: ignore[arg-type]
        compact = await self._db.encode(numeric, compact=True)
        reply = await self._db.run(
            "settle",
            [
                *(keys.claims, keys.holders, keys.games, keys.record(game_id)),
                *(at.results, at.running, at.conduct, at.versions, at.slots, at.played),
            ],
            [
                *(game_id, ladder_id, rounds, compact, zlib.compress(record.encode())),
                *(START_ELO, K_FACTOR, FORFEITS_TO_BENCH, FIRST_BENCH_SECONDS, LONGEST_BENCH_SECONDS),
                *(at.games_of(""), at.losses_of("")),
            ],
            durable=True,
        )
        if reply is None:
            return None
        (entry_id, fields), benched = reply
        result = _result_from(entry_id, dict(zip(fields[::2], fields[1::2], strict=True)))
        return Settlement(result, tuple(milliseconds / 1000 for milliseconds in benched))

    async def void(self, game_id: str, reason: str = "") -> None:
        """This method frees a game's seats. A settled game stays so, and one that never began has no `reason`."""
        keys, seconds = self._db.keys, _REASON_SECONDS if reason else _VOID_MEMORY_SECONDS
        touched = [keys.claims, keys.holders, keys.voided(game_id)]
        await self._db.run("void", touched, [game_id, seconds, reason or _NO_REASON])

    async def claimed_by(self, node: str) -> set[str]:
        return {game_id.decode() for game_id in await self._db.run("claimed_by", [self._db.keys.claims], [node])}

    async def reap(self) -> int:
        """This method voids the games of nodes whose leases have run out, and returns how many there were."""
        keys = self._db.keys
        args: list[str | int] = [keys.voided(""), _REASON_SECONDS, _NODE_LOST]
        return int(await self._db.run("reap", [keys.claims, keys.holders, keys.leases], args))

    async def results(self, ladder_id: str, after: int, count: int) -> list[Result]:
        """This method returns up to `count` results from the log, starting with number `after + 1`."""
        log = self._db.keys.ladder(ladder_id).results
        return [
            _result_from(*entry) for entry in await self._db.call(self._db.redis.xrange(log, after + 1, count=count))
        ]

    async def count(self, ladder_id: str) -> int:
        return int(await self._db.call(self._db.redis.xlen(self._db.keys.ladder(ladder_id).results)))


@cache
def _rules_text(rules: Rules) -> str:
    return codec.encode(rules)


def _result_from(entry_id: bytes, fields: dict[bytes, bytes]) -> Result:
    """This function reads one entry of a ladder's log of results, as settle.lua writes it."""
    after, changes, *_ = json.loads(fields[b"elo"])
    return Result(
        number=int(entry_id.partition(b"-")[0]),
        game_id=fields[b"game"].decode(),
        at=int(fields[b"at"]),
        rounds=int(fields[b"rounds"]),
        seats=codec.decode(_SEATS, fields[b"seats"]),
        running=tuple(after),
        changes=tuple(changes),
    )


@dataclass(frozen=True)
class GamePage:
    """A page is part of a list of `total` games, newest first. `older` counts those beyond it, and asks for them."""

    results: list[Result]
    total: int
    older: int


class GameHistory:
    """This part of the store finds finished games, and drops old records. No read of it grows with the log."""

    def __init__(self, db: Database) -> None:
        self._db = db

    async def find(self, game_id: str) -> tuple[str, Result] | None:
        """This method returns the id of a rated game's ladder, and the game's result."""
        where = await self._db.call(self._db.redis.hget(self._db.keys.games, game_id))
        if where is None:
            return None
        ladder_id, _, number = where.decode().rpartition(":")
        return next(((ladder_id, result) for result in await self._results(ladder_id, [int(number)])), None)

    async def why_void(self, game_id: str) -> str:
        """This method says why a game with no result was void. It is empty if the store knows of no such game."""
        if not re.fullmatch("[0-9a-f]{16}", game_id):
            return ""
        reason = (await self._db.call(self._db.redis.get(self._db.keys.voided(game_id))) or b"").decode()
        return "the server could not play it to its end" if reason == _NO_REASON else reason

    async def list_by_version(self, ladder_id: str, bot_id: str) -> None:
        """This method brings the lists of a bot's versions up to date. `page` then takes a version's id for a bot's."""
        at = self._db.keys.ladder(ladder_id)
        keys = [at.sorted_games, at.games_of(bot_id), at.results, at.versions]
        while await self._db.run("sort_games", keys, [bot_id, _SORTED_PER_CALL, at.games_of(""), at.losses_of("")]):
            pass

    async def page(
        self, ladder_id: str, count: int, within: int = 0, bot_id: str = "", losses: bool = False
    ) -> GamePage:
        """This method returns the newest `count` of a list's first `within` games, or of all of them for 0.

        New games therefore never shift a page.
        """
        db, at = self._db, self._db.keys.ladder(ladder_id)
        index, width = at.losses_of(bot_id) if losses else at.games_of(bot_id), _INDEX_ENTRY.size
        total = await db.call(db.redis.strlen(index)) // width if bot_id else await db.call(db.redis.xlen(at.results))
        end = min(within or total, total)
        start = max(0, end - count)
        if start == end:
            return GamePage([], total, start)
        if not bot_id:
            entries = await db.call(db.redis.xrevrange(at.results, end, start + 1))
            return GamePage([_result_from(*entry) for entry in entries], total, start)
        packed = await db.call(db.redis.getrange(index, start * width, end * width - 1))
        numbers = [number for (number,) in _INDEX_ENTRY.iter_unpack(packed)]
        return GamePage(await self._results(ladder_id, numbers[::-1]), total, start)

    async def records(self, game_ids: Sequence[str]) -> list[str]:
        """This method returns each game's record as JSON, or an empty string if it has been dropped or damaged."""
        db = self._db
        stored = await db.call(db.redis.mget(list(map(db.keys.record, game_ids)))) if game_ids else []
        return [_unpacked(game_id, each) if each else "" for game_id, each in zip(game_ids, stored, strict=True)]

    async def rewrite_records(self, ladder_id: str, bot_id: str, change: Callable[[str], str]) -> None:
        """This method applies `change` to the record of each game of a bot."""
        db, within = self._db, 0
        while True:
            page = await self.page(ladder_id, _REWRITTEN_PER_CALL, within, bot_id)
            ids, writes = [result.game_id for result in page.results], db.redis.pipeline(transaction=False)
            records = await self.records(ids)
            for game_id, record in zip(ids, records, strict=True):
                if record and (changed := change(record)) != record:
                    writes.set(db.keys.record(game_id), zlib.compress(changed.encode()), xx=True)
            await db.call(writes.execute())
            if not (within := page.older) or not any(records):  # The oldest records are the first to be dropped.
                return

    async def drop_records(self, ladder: Ladder) -> int:
        """This method drops a batch of records that are too old, and returns the number of the newest that has gone."""
        keys, at = self._db.keys, self._db.keys.ladder(ladder.id)
        args: list[str | int] = [keys.record(""), ladder.records_kept, _DROPS_PER_CALL]
        return int(await self._db.run("drop_records", [at.results, at.dropped], args))

    async def _results(self, ladder_id: str, numbers: Sequence[int]) -> list[Result]:
        reads = self._db.redis.pipeline(transaction=False)
        for number in numbers:
            reads.xrange(self._db.keys.ladder(ladder_id).results, number, number)
        return [_result_from(*entry) for found in await self._db.call(reads.execute()) for entry in found]


def _unpacked(game_id: str, record: bytes) -> str:
    try:
        return zlib.decompress(record).decode()
    except zlib.error:
        _log.warning("a game's record is damaged, and counts as dropped", extra={"game": game_id})
        return ""
