"""This module writes games to a record file as they end."""

import codecs
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from hearts_arena.errors import UserError
from hearts_arena.records import GameRecord, RecordError, read_records, record_to_json


@contextmanager
def recorder(path: Path | None) -> Iterator[Callable[[GameRecord], None]]:
    """This context manager adds whole games to the file, and keeps the earlier ones. With no path, it keeps nothing."""
    if path is None:
        yield lambda record: None
        return
    try:
        needs_newline = _check_existing(path)
        file = path.open("ab", buffering=0)
    except OSError as error:
        raise UserError(f"cannot write to {path}: {error.strerror}") from None

    def add(line: bytes) -> None:
        written = 0
        try:
            while written < len(line):  # A disk that fills takes a part, and fails only at the next write.
                written += file.write(line[written:])
        except OSError as error:
            if written:
                with suppress(OSError):
                    file.truncate(file.tell() - written)
            raise UserError(f"cannot write to {path}: {error.strerror}") from None

    with file:
        if needs_newline:
            add(b"\n")
        yield lambda record: add(f"{record_to_json(record)}\n".encode())


def games_in(path: Path | None) -> int:
    """This function counts the games that a file already holds."""
    if path is None or not path.is_file():
        return 0
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        return sum(not line.isspace() for line in file)


def _check_existing(path: Path) -> bool:
    """This function refuses a file that holds something else, and returns whether its last line is unfinished."""
    if not path.is_file() or not path.stat().st_size:
        return False
    try:
        next(read_records(path), None)
    except RecordError as error:
        raise UserError(f"games are only added to a record file, so choose another name. {error}") from None
    with path.open("rb") as file:
        if (start := file.read(4)).startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) or b"\0" in start:
            raise UserError(f"{path} is UTF-16, and games are only added to UTF-8: choose another name")
        file.seek(-1, os.SEEK_END)
        return file.read() != b"\n"
