"""This module copies a server's data to a backup file while games run, and back into an empty Redis.

One script reads all that changes, at a single moment. What is too bulky for that either never changes (records and
archives) or only grows (the log of results, which is cut at its length at that moment), and is read afterwards.

The file is gzipped JSON Lines, as docs/operating.md describes. It holds plain values and not Redis's own dumps, so that
it loads into any version of Redis or Valkey.
"""

import asyncio
import base64
import gzip
import json
import time
import zlib
from collections.abc import AsyncIterator, Generator, Iterable, Iterator
from contextlib import aclosing, closing
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from hearts_arena.errors import UserError
from hearts_server.core.errors import Unavailable
from hearts_server.store import logs
from hearts_server.store.database import EXTENDED_FORMAT, FORMAT, RESTORING, Database

MAX_LINE_BYTES = 16 << 20  # A piece is kept to about a tenth of this.
_KIND = "hearts-arena backup"
_GZIP = 16 + zlib.MAX_WBITS
# How many values make one item of each type. An entry of a stream is its id, then its fields and values.
_ITEM_SIZES = {"string": 1, "list": 1, "set": 1, "hash": 2, "zset": 2, "stream": None}
# Lua patterns. A key that neither list names is in the snapshot, so a new kind of key is backed up by default.
_OF_THE_MOMENT = (
    *("^format$", "^leases$", "^claims$", "^holders$", "^nodes$", "^presence$", "^synced$"),
    *("^tolerant%-leases$", ":stints$", ":slots$"),
)
_EXPIRING = ("^voided:", "^staged:", "^sessions:", "^closed%-log:", ":ration$", ":attempts$")
_DERIVED = ("^games$",)  # From the logs of results.
_BULKY = ("^record:", "^archive:", "^log:")
_PIECE_BYTES = 1 << 20
_KEYS_PER_READ = 200
_RESULTS_PER_READ = 1000


class Piece(NamedTuple):
    """A piece is part of one key, to be added to the parts before it. `key` has no prefix."""

    key: str
    type: str
    items: list[list[bytes]]


class _Writer:
    """A writer makes a backup file. Each of its methods returns the next bytes."""

    def __init__(self) -> None:
        self._compressor = zlib.compressobj(level=3, wbits=_GZIP)
        self._pieces = 0

    def header(self, data_format: str) -> bytes:
        return self._line({"kind": _KIND, "format": json.loads(data_format), "created": int(time.time())})

    def pieces(self, pieces: list[Piece]) -> bytes:
        self._pieces += len(pieces)
        return b"".join(
            self._line({"key": key, "type": kind, "items": [list(map(_encoded, item)) for item in items]})
            for key, kind, items in pieces
        )

    def trailer(self) -> bytes:
        return self._line({"pieces": self._pieces}) + self._compressor.flush()

    def _line(self, value: object) -> bytes:
        return self._compressor.compress(json.dumps(value, separators=(",", ":")).encode() + b"\n")


def read_pieces(path: Path) -> Iterator[Piece]:
    """This function yields a file's pieces. Unless the file is whole, it raises `UserError` by the last of them."""
    try:
        with closing(_lines(path)) as lines:
            _format_in_header(path, next(lines, b""))
            for count, data in enumerate(map(json.loads, lines)):
                if "pieces" in data:
                    if data["pieces"] != count or next(lines, None) is not None:
                        raise ValueError("its pieces do not add up")
                    return
                yield _piece(data)
        raise EOFError
    except EOFError:
        raise UserError(f"{path} is cut short: copy it again, or use an earlier backup") from None
    except (gzip.BadGzipFile, zlib.error, ValueError, LookupError, TypeError, RecursionError) as error:
        raise UserError(f"{path} is damaged ({error!s:.100}): copy it again, or use an earlier backup") from None
    except OSError as error:
        raise UserError(f"cannot read {path}: {error.strerror}") from None


def _format_of(path: Path) -> str:
    """This function returns the format of the data in a file that `read_pieces` has accepted."""
    with closing(_lines(path)) as lines:
        return _format_in_header(path, next(lines))


def _lines(path: Path) -> Generator[bytes, None, None]:
    with path.open("rb") as raw:
        is_zipped = raw.read(2) == b"\x1f\x8b"  # Some browsers unpack what they download.
    with gzip.open(path) if is_zipped else path.open("rb") as file:
        yield from filter(bytes.strip, iter(lambda: file.readline(MAX_LINE_BYTES), b""))


def _format_in_header(path: Path, line: bytes) -> str:
    header = json.loads(line) if _KIND.encode() in line[:100] else None
    if not isinstance(header, dict):
        raise UserError(f"{path} is no backup that `hearts admin backup` wrote")
    if (found := json.dumps(header["format"])) not in (FORMAT, EXTENDED_FORMAT):
        known = f"{FORMAT} and {EXTENDED_FORMAT}"
        raise UserError(f"{path} has format {header['format']!r:.20}, and this Hearts Arena reads {known}: upgrade it")
    return found


def _piece(data: dict[str, Any]) -> Piece:
    piece = Piece(data["key"], data["type"], [list(map(_decoded, item)) for item in data["items"]])
    size = _ITEM_SIZES[piece.type]
    is_whole = all(len(item) == size if size else len(item) % 2 and len(item) > 1 for item in piece.items)
    if not (isinstance(piece.key, str) and piece.items and is_whole):
        raise ValueError("a piece is incomplete")
    return piece


def _encoded(value: bytes) -> str | list[str]:
    if value.isascii() and value.decode().isprintable():
        return value.decode()
    return [base64.b64encode(value).decode()]


def _decoded(value: str | list[str]) -> bytes:
    return value.encode() if isinstance(value, str) else base64.b64decode(value[0], validate=True)


async def backup(db: Database) -> AsyncIterator[bytes]:
    """This function yields the bytes of a backup file."""
    patterns = (_OF_THE_MOMENT + _EXPIRING + _DERIVED, _BULKY)
    snapshot = await db.run("snapshot", [db.keys.format], [db.keys.prefix, *map(json.dumps, patterns)])
    writer = _Writer()
    yield writer.header(await db.format())  # It is read second, so that it covers all that the snapshot has.
    async for pieces in _read_all(db, snapshot):
        yield await asyncio.to_thread(writer.pieces, pieces)
    yield writer.trailer()


async def _read_all(db: Database, snapshot: list[Any]) -> AsyncIterator[list[Piece]]:
    prefix = db.keys.prefix
    keys = sorted((name.decode(), kind.decode(), contents) for name, kind, contents in snapshot)
    for name, kind, contents in keys:
        if kind == "stream":
            for start in range(1, contents + 1, _RESULTS_PER_READ):
                end = min(contents, start + _RESULTS_PER_READ - 1)
                entries = await db.call(db.redis.xrange(prefix + name, start, end))
                if len(entries) <= end - start:
                    raise Unavailable("a ladder was being deleted while it was being backed up: try again")
                items = [
                    [entry_id, *(part for pair in fields.items() for part in pair)] for entry_id, fields in entries
                ]
                yield [Piece(name, kind, items)]
        elif contents is not None:
            yield list(_pieces(name, kind, contents))
        elif kind == "hash":
            async for piece in _read_archive(db, name):
                yield [piece]
        elif kind == "zset":
            scored = await db.call(db.redis.zrange(prefix + name, 0, -1, withscores=True, score_cast_func=bytes))
            yield list(_pieces(name, kind, [part for pair in scored for part in pair]))
    records = (name for name, kind, contents in keys if kind == "string" and contents is None)
    while names := list(islice(records, _KEYS_PER_READ)):
        # One that retention has dropped meanwhile would have been dropped after a restore as well.
        values = await db.call(db.redis.mget([prefix + name for name in names]))
        yield [Piece(name, "string", [[value]]) for name, value in zip(names, values, strict=True) if value]


async def _read_archive(db: Database, name: str) -> AsyncIterator[Piece]:
    key = db.keys.prefix + name
    for number in await db.call(db.redis.hkeys(key)) or [b"0"]:
        if (chunk := await db.call(db.redis.hget(key, number))) is None:
            raise Unavailable("an upload was dropped while it was being backed up: try again")
        yield Piece(name, "hash", [[number, chunk]])


def _pieces(name: str, kind: str, contents: Any) -> Iterator[Piece]:
    if kind == "string":
        contents = [contents[start : start + _PIECE_BYTES] for start in range(0, len(contents) or 1, _PIECE_BYTES)]
    size = _ITEM_SIZES[kind] or 1
    items, length = [], 0
    for start in range(0, len(contents), size):
        items.append(contents[start : start + size])
        length += sum(map(len, items[-1])) + 8
        if length >= _PIECE_BYTES or start + size == len(contents):
            yield Piece(name, kind, items)
            items, length = [], 0


async def restore_into(url: str, prefix: str, path: Path) -> int:
    async with aclosing(Database(url, prefix)) as db:
        return await restore(db, path)


async def restore(db: Database, path: Path) -> int:
    """This function checks a backup file, then loads it, and returns the number of results."""
    results = sum(len(piece.items) for piece in read_pieces(path) if piece.type == "stream")
    await _claim_empty(db)
    writes, size = db.redis.pipeline(transaction=False), 0
    for piece in read_pieces(path):
        _add(writes, db, piece)
        size += sum(len(value) for item in piece.items for value in item)
        if size >= _PIECE_BYTES:
            await db.call(writes.execute())
            size = 0
    await db.call(writes.execute())
    await db.call(db.redis.set(db.keys.format, _format_of(path)))
    return results


async def _claim_empty(db: Database) -> None:
    """This function keeps nodes out until the restore ends, and clears what an unfinished restore left."""
    keys = await db.call(db.redis.keys(f"{db.keys.prefix}*"))
    if await db.call(db.redis.get(db.keys.format)) == RESTORING.encode():
        for key in set(keys) - {db.keys.format.encode()}:
            await db.call(db.redis.unlink(key))
    elif keys or not await db.call(db.redis.set(db.keys.format, RESTORING, nx=True)):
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
