"""This module reads a CSV or xlsx file as rows of text."""

import csv
import io
import re
import warnings
import zipfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple

from hearts_arena.errors import UserError
from hearts_arena.text import WINDOWS_1252, detect_encoding, remark_on_guess

MOST_BYTES = 16 << 20
MOST_UNPACKED_BYTES = 64 << 20
MOST_ROWS = 11_000  # With titles and notes, beside the 10,000 people that a server takes.
MOST_COLUMNS = 2000
_MOST_LINES = 1 << 20  # Empty ones too.
_LINES_TO_SNIFF = 200
_SEPARATORS = ",;\t|"
_INVISIBLE = re.compile("[\ufeff\u00ad\u200b\u200e\u200f\u2060\u202a-\u202e\u2066-\u2069]")
_SAVE_AS = "save it as CSV UTF-8 or xlsx"
UNKNOWN_SCRIPT = f"it is not UTF-8, and its letters could be of any script: {_SAVE_AS}, or give --encoding"


class Row(NamedTuple):
    """A `Row` has at least one cell that is not empty. `line` is its number as a spreadsheet shows it."""

    line: int
    cells: list[str]

    def at(self, column: int | None) -> str:
        return self.cells[column] if column is not None and column < len(self.cells) else ""


class Sheet(NamedTuple):
    """A `Sheet` is one table of a file. A CSV's has no name, and a remark on its `guess` if it is not Unicode."""

    name: str
    rows: list[Row]
    guess: str = ""


Merit = Callable[[list[Row]], int]


def read_sheets(data: bytes, encoding: str | None, merit: Merit) -> list[Sheet]:
    """This function returns the visible sheets of a workbook, or the one sheet of a CSV.

    A CSV's separator is the one whose rows have the most `merit`, and then the most cells.
    """
    if len(data) > MOST_BYTES:
        raise UserError(f"it is larger than the limit of {MOST_BYTES >> 20} MiB")
    if data.startswith(b"PK\3\4"):
        return _workbook(data)
    if data.startswith((b"\xd0\xcf\x11\xe0", b"%PDF", b"\x1f\x8b")):
        raise UserError(f"it is an old .xls, has a password, or is no spreadsheet at all: {_SAVE_AS}")
    return [_csv_sheet(data, encoding, merit)]


def _rows(lines: Iterable[Sequence[str]]) -> list[Row]:
    rows: list[Row] = []
    for line, raw in enumerate(lines, 1):
        if line > _MOST_LINES or len(rows) > MOST_ROWS:
            raise UserError("it has more rows than the limit of 10,000 people")
        if any(raw) and any(cells := [" ".join(_INVISIBLE.sub("", cell).split()) for cell in raw[:MOST_COLUMNS]]):
            while not cells[-1]:
                cells.pop()
            rows.append(Row(line, cells))
    return rows


def _csv_sheet(data: bytes, chosen: str | None, merit: Merit) -> Sheet:
    # Old programs end a file with Ctrl-Z or a run of zeros, which would make it look binary.
    unpadded = data.partition(bytes(8))[0].rstrip(b"\x1a")
    try:
        encoding = chosen or detect_encoding(unpadded)
        text = data.decode(encoding)
    except LookupError:
        raise UserError(f"there is no encoding {chosen!r}: try cp1252, cp1251, gbk or shift_jis") from None
    except UnicodeError:
        raise UserError(f"it is not {chosen} text: {_SAVE_AS}" if chosen else UNKNOWN_SCRIPT) from None
    rows = _csv_rows(text.lstrip("\ufeff").rstrip("\x1a\0"), merit)
    is_guessed = not chosen and encoding == WINDOWS_1252
    return Sheet("", rows, remark_on_guess(unpadded, "it", "load it again with --encoding") if is_guessed else "")


def _csv_rows(text: str, merit: Merit) -> list[Row]:
    def lines(separator: str, strict: bool) -> Iterator[list[str]]:
        return csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True, strict=strict)

    hint = re.match(r'"?sep=(.)"?[\r\n]', text, re.IGNORECASE)
    read = 0

    def counted(separator: str) -> Iterator[list[str]]:
        nonlocal read
        for read, cells in enumerate(lines(separator, strict=True), 1):  # noqa: B007 - for the message below.
            yield cells

    try:
        starts = {
            each: _rows(islice(lines(each, False), _LINES_TO_SNIFF)) for each in (hint[1] if hint else _SEPARATORS)
        }
        best = max(starts, key=lambda each: (merit(starts[each]), sum(len(row.cells) for row in starts[each])))
        return _rows(counted(best))
    except (csv.Error, ValueError) as error:
        raise UserError(f"row {read + 1} or a later one has a stray quotation mark or a huge cell ({error})") from None


def _workbook(data: bytes) -> list[Sheet]:
    from openpyxl import load_workbook

    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            if not any(name.lower().endswith("workbook.xml") for name in archive.namelist()):
                raise UserError(f"it is a zip, or another program's spreadsheet: {_SAVE_AS}")
            if sum(entry.file_size for entry in archive.infolist()) > MOST_UNPACKED_BYTES:
                raise UserError(f"unpacked, it is larger than the limit of {MOST_UNPACKED_BYTES >> 20} MiB")
        with warnings.catch_warnings(action="ignore"):  # Of styles and extensions, which do not matter here.
            book: Any = load_workbook(io.BytesIO(data), read_only=True, data_only=True)
            return [_sheet(sheet) for sheet in book.worksheets if sheet.sheet_state == "visible"]
    except UserError:
        raise
    except Exception as error:  # The library names no errors of its own for a damaged file.
        raise UserError(f"the workbook is damaged ({error!s:.100}): {_SAVE_AS}") from None


def _sheet(sheet: Any) -> Sheet:
    sheet.reset_dimensions()  # Some programs write wrong ones.
    return Sheet(sheet.title, _rows([_text(cell) for cell in row[:MOST_COLUMNS]] for row in sheet.iter_rows()))


def _text(cell: Any) -> str:
    value = cell.value
    if type(value) in (int, float) and value == int(value) and abs(value) < 10**15:
        digits = cell.number_format
        return str(int(value)).zfill(len(digits) if re.fullmatch("0+", digits or "") else 0)
    if type(value) in (int, float):
        return f"{value:.15G}"
    return "" if value is None else str(value).replace("_x000D_", " ")
