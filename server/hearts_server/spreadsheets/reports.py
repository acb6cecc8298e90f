"""This module lays out the two tables that an organiser takes away: grades, and invites for a mail merge."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from hearts_server.spreadsheets.writing import as_csv

_PERSON = ("name", "student_id", "email", "alias", "status")
_STANDING = ("bot", "version_number", "rank", "best_rank", "worst_rank", "elo", "low", "high", "games")
_COUNTS = ("faults", "forfeits", "missed")
_LAST = ("team", "note")
_BEAT = {"better": "yes", "worse": "no", "too_close": "too close"}


class GradeLine(NamedTuple):
    """A line is one person's grade. `figures` has the keys of a standing and its counts, or is empty for no entry."""

    name: str
    student_id: str
    email: str
    alias: str
    status: str
    team: str
    note: str
    figures: Mapping[str, Any]
    against_house: Sequence[str]


class InviteLine(NamedTuple):
    name: str
    student_id: str
    email: str
    login: str
    token: str
    link: str


def grade_columns(house_bots: Sequence[str]) -> list[str]:
    return [*_PERSON, *_STANDING, *_COUNTS, *_beat_columns(house_bots), *_LAST]


def grade_row(line: GradeLine, house_bots: Sequence[str]) -> dict[str, object]:
    row: dict[str, object] = dict.fromkeys(grade_columns(house_bots))
    row.update({key: getattr(line, key) for key in (*_PERSON, *_LAST)}, status=line.status.replace("_", " "))
    if line.figures:
        row.update({key: line.figures[key] for key in (*_STANDING, *_COUNTS)})
        # These are whole numbers, since a decimal point is not one in every spreadsheet.
        row.update({key: round(line.figures[key]) for key in ("elo", "low", "high")})
        row.update(zip(_beat_columns(house_bots), map(_BEAT.get, line.against_house), strict=True))
    return row


def invites_csv(lines: Iterable[InviteLine]) -> bytes:
    return as_csv(InviteLine._fields, [line._asdict() for line in lines])


def _beat_columns(house_bots: Sequence[str]) -> list[str]:
    return [f"beat_{name.replace(':', '_')}" for name in house_bots]
