"""This module copies a server's data as it was at one moment, while games run.

Redis answers nobody else during a script, so the one that takes the snapshot reads nothing that grows with the games.
The rest is read afterwards, in short steps. It either never changes (records and archives) or only grows (the logs of
results and the bots' lists of games, which are cut at the last game of that moment).
"""

import asyncio
import json
import re
import struct
from bisect import bisect_right
from collections.abc import AsyncIterator
from functools import partial
from typing import Any

from hearts_server.core.errors import Unavailable
from hearts_server.store.backup_file import PIECE_BYTES, Piece, Writer, pieces_of
from hearts_server.store.database import Database
from hearts_server.store.keys import Keys, LadderKeys

# A key that none of these names is in the snapshot, so a new kind of key is backed up by default.
_OF_THE_MOMENT = "^(format|leases|tolerant-leases|claims|holders|nodes|presence|synced)$|:(stints|slots)$"
_EXPIRING = "^(voided|staged|sessions|closed-log):|:(ration|attempts)$"
_DERIVED = "^games$|:sorted-games$"  # These follow from the logs of results, and so do the lists of a version's games.
_READ_AFTERWARDS = "^(record|archive|log):|^ladder:[^:]*:(games|losses):"
_NOT_IN_SNAPSHOT = re.compile("|".join((_OF_THE_MOMENT, _EXPIRING, _DERIVED, _READ_AFTERWARDS)))
_GAME_NUMBER = struct.Struct(">I")
_RESULTS_PER_READ = 500

_Snapshot = dict[str, tuple[str, Any]]
"""A snapshot has each key's type and contents by its name, which has no prefix. A stream has only its length."""


async def backup(db: Database) -> AsyncIterator[bytes]:
    """This function yields the bytes of a backup file."""
    names = {_name_of(db, key.decode()) async for found in db.scan("*", skipped="record:") for key in found}
    snapshot, writer = await _take_snapshot(db, names), Writer()
    yield writer.header(await db.format())  # It is read second, so that it covers all that the snapshot has.
    async for pieces in _read_all(db, snapshot, sorted(name for name in names if name.startswith("log:"))):
        yield await asyncio.to_thread(writer.pieces, pieces)
    yield writer.trailer()


def _name_of(db: Database, key: str) -> str:
    return key.removeprefix(db.keys.prefix)


async def _take_snapshot(db: Database, scanned: set[str]) -> _Snapshot:
    """This function has the script look for itself at each key that may have been made since the scan."""

    def fixed_names(keys: Keys | LadderKeys) -> set[str]:
        return {key.removeprefix(keys.prefix) for key in vars(keys).values()} - {""}

    of_server = [name for name in scanned | fixed_names(db.keys) if not _NOT_IN_SNAPSHOT.search(name)]
    of_ladder = [name for name in fixed_names(db.keys.ladder("")) if not _NOT_IN_SNAPSHOT.search(f"ladder::{name}")]
    found = await db.run("snapshot", [db.keys.ladders], [db.keys.prefix, json.dumps(of_server), json.dumps(of_ladder)])
    return {name.decode(): (kind.decode(), contents) for name, kind, contents in sorted(found)}


async def _read_all(db: Database, snapshot: _Snapshot, logs: list[str]) -> AsyncIterator[list[Piece]]:
    def contents_of(key: str, if_absent: Any) -> Any:
        return snapshot.get(_name_of(db, key), ("", if_absent))[1]

    # The archives come first, since a newer upload may push one out.
    for digest in contents_of(db.keys.archive_users, [])[::2]:
        async for piece in _read_archive(db, _name_of(db, db.keys.archive(digest.decode()))):
            yield [piece]
    for name, (kind, contents) in snapshot.items():
        if kind != "stream":
            yield list(pieces_of(name, kind, contents))
    # A deleted ladder is not among these, so what is still left of its games stays out.
    for stored in contents_of(db.keys.ladders, [])[1::2]:
        at = db.keys.ladder(json.loads(stored)["id"])
        games, bots = contents_of(at.results, 0), sorted(bot.decode() for bot in contents_of(at.bots, [])[::2])
        for key in (each for bot in bots for each in (at.games_of(bot), at.losses_of(bot))):
            async for piece in _read_list_of_games(db, key, games):
                yield [piece]
        async for pieces in _read_games(db, at, games, int(contents_of(at.dropped, 0))):
            yield pieces
    for name in logs:
        scored = await db.call(db.redis.zrange(db.keys.prefix + name, 0, -1, withscores=True, score_cast_func=bytes))
        yield list(pieces_of(name, "zset", [part for pair in scored for part in pair]))


async def _read_games(db: Database, at: LadderKeys, games: int, dropped: int) -> AsyncIterator[list[Piece]]:
    """This function yields a ladder's first `games` results, and the records of those after the first `dropped`."""
    for start in range(1, games + 1, _RESULTS_PER_READ):
        end = min(games, start + _RESULTS_PER_READ - 1)
        entries = await db.call(db.redis.xrange(at.results, start, end))
        items = [[entry_id, *(part for pair in fields.items() for part in pair)] for entry_id, fields in entries]
        keys = [db.keys.record(fields[b"game"].decode()) for _, fields in entries[max(0, dropped + 1 - start) :]]
        # A record that retention has dropped meanwhile would have been dropped after a restore as well.
        records = zip(keys, await db.call(db.redis.mget(keys)) if keys else [], strict=True)
        if len(entries) <= end - start:
            raise Unavailable("a ladder was being deleted while it was being backed up: try again")
        kept = [Piece(_name_of(db, key), "string", [[record]]) for key, record in records if record]
        yield [Piece(_name_of(db, at.results), "stream", items), *kept]


async def _read_list_of_games(db: Database, key: str, last_game: int) -> AsyncIterator[Piece]:
    start, size = 0, PIECE_BYTES
    while size == PIECE_BYTES:
        part = await db.call(db.redis.getrange(key, start, start + PIECE_BYTES - 1))
        offsets = range(0, len(part), _GAME_NUMBER.size)
        size = _GAME_NUMBER.size * bisect_right(offsets, (last_game,), key=partial(_GAME_NUMBER.unpack_from, part))
        if size:
            yield Piece(_name_of(db, key), "string", [[part[:size]]])
        start += size


async def _read_archive(db: Database, name: str) -> AsyncIterator[Piece]:
    key = db.keys.prefix + name
    for number in await db.call(db.redis.hkeys(key)) or [b"0"]:
        if (chunk := await db.call(db.redis.hget(key, number))) is None:
            raise Unavailable("an upload was dropped while it was being backed up: try again")
        yield Piece(name, "hash", [[number, chunk]])
