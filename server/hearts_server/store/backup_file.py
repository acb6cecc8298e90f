"""This module writes and reads a backup file, which is gzipped JSON Lines as docs/operating.md describes.

It holds plain values and not Redis's own dumps, so that it loads into any version of Redis or Valkey.
"""

import base64
import gzip
import json
import time
import zlib
from collections.abc import Generator, Iterator
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple

from hearts_arena.errors import UserError
from hearts_server.store.database import EXTENDED_FORMAT, FORMAT

MAX_LINE_BYTES = 16 << 20
PIECE_BYTES = 1 << 20
_KIND = "hearts-arena backup"
_GZIP = 16 + zlib.MAX_WBITS
# How many values make one item of each type. An entry of a stream is its id, then its fields and values.
_ITEM_SIZES = {"string": 1, "list": 1, "set": 1, "hash": 2, "zset": 2, "stream": None}


class Piece(NamedTuple):
    """A piece is part of one key, to be added to the parts before it. `key` has no prefix."""

    key: str
    type: str
    items: list[list[bytes]]


def pieces_of(name: str, kind: str, contents: Any) -> Iterator[Piece]:
    """This function splits the bytes of a string, or the flat list of any other key's values."""
    if kind == "string":
        contents = [contents[start : start + PIECE_BYTES] for start in range(0, len(contents) or 1, PIECE_BYTES)]
    size = _ITEM_SIZES[kind] or 1
    items, length = [], 0
    for start in range(0, len(contents), size):
        items.append(contents[start : start + size])
        length += sum(map(len, items[-1])) + 8
        if length >= PIECE_BYTES or start + size == len(contents):
            yield Piece(name, kind, items)
            items, length = [], 0


class Writer:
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


def format_of(path: Path) -> str:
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
