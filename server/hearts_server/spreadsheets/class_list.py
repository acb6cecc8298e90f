"""This module reads the people of a class list."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from hearts_arena.errors import UserError
from hearts_arena.text import folded
from hearts_server.spreadsheets.columns import (
    Columns,
    Header,
    Titles,
    find_header,
    guess_columns,
    is_address,
    merit,
    plain,
    why_no_header,
)
from hearts_server.spreadsheets.left_out import is_note, is_test_account, status_against
from hearts_server.spreadsheets.sheets import UNKNOWN_SCRIPT, Row, Sheet, read_sheets

_NOTHING = ("-", "--", "n/a", "na", "none", "null", "nan", "\N{EM DASH}", "\N{EN DASH}")
_PUNCTUATION = "\u2013\u2014\u2018\u2019\u201a\u201c\u201d\u201e°€"
_FAILED_FORMULA = re.compile(r"#(N/A|REF!|NAME\?|VALUE!|DIV/0!|NUM!|#+)")
# A system that demands two names has such a mark in place of the second, for someone who has only one.
_NO_NAME = re.compile(r"(?:[-_.=*\u2013\u2014]+|n/a),?", re.IGNORECASE)


class Listed(NamedTuple):
    """A `Listed` is one person, with the fields of the protocol's `RosterRow`. Any but `line` may be empty."""

    line: int
    name: str
    student_id: str
    email: str
    team: str


@dataclass(frozen=True, kw_only=True)
class Reading:
    """A reading is how the organiser wants a file to be read. Its column of teams counts only `with_teams`."""

    titles: Titles = field(default_factory=Titles)
    sheet: str | None = None
    encoding: str | None = None
    with_teams: bool = False


@dataclass(frozen=True)
class ClassList:
    """A `ClassList` holds the people, and `remarks` on the rows that were left out and on what was assumed."""

    people: list[Listed]
    remarks: list[str]


def read_class_list(file_name: str, data: bytes, reading: Reading) -> ClassList:
    """This function reads a CSV or xlsx file, or raises a `UserError` that says what to change."""
    try:
        sheets = read_sheets(data, reading.encoding, lambda rows: merit(rows, reading.titles))
        return _read(_choose(sheets, reading), reading)
    except UserError as error:
        raise UserError(f"{file_name}: {error}. Nothing has changed") from None


def _choose(sheets: list[Sheet], reading: Reading) -> Sheet:
    names, wanted, titles = ", ".join(repr(sheet.name) for sheet in sheets), reading.sheet, reading.titles
    if wanted is not None and not (sheets := [sheet for sheet in sheets if folded(sheet.name) == folded(wanted)]):
        raise UserError(f"it has no sheet {wanted!r}" + ("" if names == "''" else f", only {names}"))
    lists = [(sheet, score) for sheet in sheets if (score := merit(sheet.rows, titles))]
    if not lists:
        raise UserError(why_no_header(max((sheet.rows for sheet in sheets), key=len, default=[]), titles))
    filled = [(sheet, score) for sheet, score in lists if sheet.rows[-1] is not find_header(sheet.rows, titles)]
    lists = filled or lists[:1]
    best = max(score // 2 for _, score in lists)
    if len(chosen := [sheet for sheet, score in lists if score // 2 == best]) > 1:
        names = " and ".join(repr(sheet.name) for sheet in chosen)
        raise UserError(f"the sheets {names} each hold a class list: choose one with --sheet")
    return chosen[0]


def _read(sheet: Sheet, reading: Reading) -> ClassList:
    remarks, team = [sheet.guess] if sheet.guess else [], None
    if (titles := find_header(sheet.rows, reading.titles)) is None:
        columns = guess_columns(sheet.rows)
        assert columns is not None
        rows = sheet.rows
        remarks.append("it has no titles, so its columns were told apart by what they hold")
    else:
        # A header that is repeated on each page is no person.
        repeated = list(map(plain, titles.cells))
        rows = [row for row in sheet.rows if row.line > titles.line and list(map(plain, row.cells)) != repeated]
        header = Header(titles, rows)
        columns = header.columns(reading.titles)
        if reading.with_teams:
            team = header.team(reading.titles.team)
        elif title := header.team_title():
            remarks.append(f"the column {title[:60]!r} was not used. With --teams, people of one team share their bots")
    if reading.with_teams and team is None:
        raise UserError("it has no column with any teams in it: give one the title Team, or name it with --team-column")

    people = []
    for row in rows:
        person = _person(row, columns, team)
        if reason := _why_left_out(row, person, columns, has_titles=titles is not None):
            remarks.append(f"row {row.line} {reason}, and was left out: {' '.join(row.cells).strip()[:60]!r}")
        else:
            _check(row, person, columns, sheet)
            people.append(person)
    if not people:
        below = f" below the titles in row {titles.line}" if titles else ""
        raise UserError(f"it has no people{below}" + (f" ({remarks[-1]})" if rows else ""))
    return ClassList(people, [*remarks, *_what_is_lacking(people)])


def _person(row: Row, columns: Columns, team: int | None) -> Listed:
    def cell(column: int | None) -> str:
        if _FAILED_FORMULA.fullmatch(text := row.at(column)):
            raise UserError(f"row {row.line} has {text} in place of a value: mend its formula")
        # The two ways in which a cell is made to stay text.
        return re.sub(r"""^="(.*)"$|^'(?=[-=+@\d])(.*)""", lambda match: match[1] or match[2] or "", text)

    def key(column: int | None) -> str:
        text = cell(column).removeprefix("#").strip()  # Brightspace's way of making it stay text.
        return "" if text.lower() in _NOTHING else re.sub(r"^(\d+)[.,]00?$", r"\1", text)

    student_id, email = key(columns.student_id), key(columns.email)
    logins = list(filter(None, map(key, columns.logins)))
    address = re.search(r"<([^<>]+)>$", email)
    email = (address[1] if address else email).removeprefix("mailto:") or next(filter(is_address, logins), "")
    student_id = student_id or ("" if email else next(iter(logins), ""))
    words = " ".join(map(cell, columns.names)).split()
    name = " ".join(word for word in words if not _NO_NAME.fullmatch(word)).removesuffix(",")
    is_key = is_address(name) or folded(name).removeprefix("#") == folded(student_id)
    return Listed(row.line, "" if is_key else name, student_id, email or name * is_address(name), key(team))


def _why_left_out(row: Row, person: Listed, columns: Columns, has_titles: bool) -> str:
    has_key = any(map(str.isalnum, person.student_id + person.email))
    if not has_titles:
        has_key = "@" in person.email or (any(map(str.isdigit, person.student_id)) and len(row.cells) > 1)
    if not (has_key or (any(map(str.isalnum, person.name)) and (has_titles or len(row.cells) > 1))):
        return "is no person"
    if "@" not in person.email and is_note(row, person.name, columns):
        return "is no person"
    if is_test_account(row, person.name, person.student_id, columns):
        return "is a test account"
    status = status_against(row, columns)
    return status and f"is marked {status[:30]!r}"


def _check(row: Row, person: Listed, columns: Columns, sheet: Sheet) -> None:
    name, student_id = person.name, person.student_id
    if not sheet.name and len(row.cells) > columns.width:
        raise UserError(
            f"row {row.line} has more cells than there are titles: put a name with a comma in quotation marks"
        )
    if sheet.guess and _is_garbled(name):
        raise UserError(UNKNOWN_SCRIPT)
    if "??" in name or "\ufffd" in name:
        raise UserError(
            f"row {row.line}: letters of {name!r} were lost in saving. Save the original as CSV UTF-8 or xlsx"
        )
    if re.fullmatch(r"\d([.,]\d+)?E\+\d+", student_id, re.IGNORECASE):
        raise UserError(
            f"row {row.line}: the spreadsheet has rounded the id to {student_id}. Format that column as text"
        )


def _what_is_lacking(people: list[Listed]) -> Iterator[str]:
    if not any(person.student_id or person.email for person in people):
        yield (
            "it has no student ids or e-mail addresses, so people are matched by name, on this ladder alone. "
            "If a column has them, name it with --id-column or --email-column"
        )
    if lines := [str(person.line) for person in people if not person.name]:
        which = "any row" if len(lines) == len(people) else f"row{'s' * (len(lines) > 1)} {', '.join(lines[:20])}"
        yield (
            f"there is no name in {which}{' and others' * (20 < len(lines) < len(people))}. A person with none goes by "
            "a neutral label until they take an alias. If a column has the names, give --name-column"
        )


def _is_garbled(name: str) -> bool:
    """This function tells whether a name that was read as Windows-1252 holds symbols, or only letters with accents."""
    odd = [c for c in name if not c.isascii() and c not in _PUNCTUATION]
    return bool(odd) and not (all(map(str.isalpha, odd)) and re.search("[A-Za-z]", name))
