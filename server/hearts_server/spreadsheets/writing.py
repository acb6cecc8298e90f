"""This module writes tables as CSV and xlsx, so that a spreadsheet never takes users' text for a formula."""

import csv
import io
import re
from collections.abc import Iterable, Mapping, Sequence

from hearts_arena.text import folded, printable

Rows = Iterable[Mapping[str, object]]

_FORMULA_STARTS = ("=", "+", "-", "@")


def as_csv(columns: Sequence[str], rows: Rows, separator: str = ",") -> bytes:
    """This function writes UTF-8, whatever the terminal's encoding."""
    buffer = io.StringIO()
    cells = [[_cell(row[column]) for column in columns] for row in rows]
    csv.writer(buffer, delimiter=separator).writerows([columns, *cells])
    text = buffer.getvalue()
    # Excel reads UTF-8 only after a byte order mark, which other programs would rather do without.
    return text.encode("utf-8" if text.isascii() else "utf-8-sig")


def as_xlsx(columns: Sequence[str], rows: Rows) -> bytes:
    from openpyxl import Workbook
    from openpyxl.utils import get_column_letter

    book, content = Workbook(), io.BytesIO()
    sheet = book.worksheets[0]
    for number, values in enumerate([columns, *([row[column] for column in columns] for row in rows)], 1):
        for place, value in enumerate(values, 1):
            cell = sheet.cell(number, place)
            if isinstance(value, str):
                # The cell is marked as text, so that it is no formula and keeps its leading zeros.
                cell.value, cell.data_type, cell.number_format = _xml_text(value), "s", "@"
            elif isinstance(value, int | float):
                cell.value = value
    for place, column in enumerate(sheet.columns, 1):
        widest = max(len(str(cell.value or "")) for cell in column)
        sheet.column_dimensions[get_column_letter(place)].width = min(widest, 40) + 2
    sheet.freeze_panes = "A2"
    book.save(content)
    return content.getvalue()


def _xml_text(text: str) -> str:
    return re.sub("[\ufffe\uffff]", "\ufffd", printable(text))


def _cell(value: object) -> object:
    if isinstance(value, bool):
        return str(value).lower()
    if not isinstance(value, str):
        return value
    # A spreadsheet that expects the other separator starts a new cell at each one.
    parts = re.split("(?<=[,;])", printable(value))
    return "".join(f"'{part}" if folded(part).lstrip('" ').startswith(_FORMULA_STARTS) else part for part in parts)
