"""This module loads a backup file into an empty Redis."""

from collections.abc import Iterable, Iterator
from contextlib import aclosing
from pathlib import Path
from typing import Any

from hearts_arena.errors import UserError
from hearts_server.store import logs
from hearts_server.store.backup_file import PIECE_BYTES, Piece, format_of, read_pieces
from hearts_server.store.database import RESTORING, Database


async def restore_into(url: str, prefix: str, path: Path, folder: Path | None = None) -> int:
    """This function is `restore` for a URL. A private Redis has its files in `folder`."""
    async with aclosing(Database(url, prefix, folder)) as db:
        return await restore(db, path)


async def restore(db: Database, path: Path) -> int:
    """This function checks a backup file, then loads it, and returns the number of results."""
    results = sum(len(piece.items) for piece in read_pieces(path) if piece.type == "stream")
    await _claim_empty(db)
    writes, size = db.redis.pipeline(transaction=False), 0
    for piece in read_pieces(path):
        _add(writes, db, piece)
        size += sum(len(value) for item in piece.items for value in item)
        if size >= PIECE_BYTES:
            await db.call(writes.execute())
            size = 0
    await db.call(writes.execute())
    await db.call(db.redis.set(db.keys.format, format_of(path)))
    return results


async def _claim_empty(db: Database) -> None:
    """This function keeps nodes out until the restore ends, and clears what an unfinished restore left."""
    await db.require_rights()
    if await db.format() == RESTORING:
        async for found in db.scan("*"):
            if left_over := [key for key in found if key != db.keys.format.encode()]:
                await db.call(db.redis.unlink(*left_over))
    elif await anext(db.scan("*"), None) or not await db.call(db.redis.set(db.keys.format, RESTORING, nx=True)):
        raise UserError(
            "there is Hearts Arena data here already, and it was left as it is. "
            "Restore into a new --data folder, an empty Redis, or another --redis-prefix"
        )


def _add(writes: Any, db: Database, piece: Piece) -> None:
    key, items = db.keys.prefix + piece.key, piece.items
    if piece.type == "stream":
        for entry_id, *fields in items:
            writes.execute_command("XADD", key, entry_id, *fields)
        writes.hset(db.keys.games, mapping=dict(_index(piece.key.split(":")[1], items)))
        return
    if piece.type == "string":
        writes.append(key, b"".join(item[0] for item in items))
    else:
        command = {"list": "RPUSH", "set": "SADD", "hash": "HSET", "zset": "ZADD"}[piece.type]
        order = -1 if piece.type == "zset" else 1  # ZADD takes the score first.
        writes.execute_command(command, key, *(value for item in items for value in item[::order]))
    if piece.key.startswith("log:"):
        writes.expire(key, logs.KEPT_SECONDS)


def _index(ladder_id: str, entries: Iterable[list[bytes]]) -> Iterator[tuple[bytes, str]]:
    for entry_id, *fields in entries:
        yield fields[fields.index(b"game") + 1], f"{ladder_id}:{int(entry_id.partition(b'-')[0])}"
