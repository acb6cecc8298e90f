"""CSV that spreadsheets open rightly, in which users' text stays text."""

import csv
import io
import sys
from collections.abc import Iterable, Mapping, Sequence

from hearts_arena.text import folded, printable

_FORMULA_STARTS = ("=", "+", "-", "@")


def write_csv(columns: Sequence[str], rows: Iterable[Mapping[str, object]]) -> None:
    """To standard output, as UTF-8 whatever the terminal's encoding."""
    buffer = io.StringIO()
    csv.writer(buffer).writerows([columns, *([_cell(row[column]) for column in columns] for row in rows)])
    text = buffer.getvalue()
    # Excel reads UTF-8 only after a byte order mark, which other programs would rather do without.
    sys.stdout.buffer.write(text.encode("utf-8" if text.isascii() else "utf-8-sig"))
    sys.stdout.buffer.flush()


def _cell(value: object) -> object:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, str):
        return f"'{printable(value)}" if folded(value).startswith(_FORMULA_STARTS) else printable(value)
    return value
