"""This module finds a class list's header row, and its columns of names, ids, e-mail addresses, teams and statuses."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from hearts_arena.errors import UserError
from hearts_arena.text import folded
from hearts_server.spreadsheets.sheets import Row

_ROWS_TO_SEARCH = 50
_ADDRESS = re.compile(r"[^@\s]+@[^@\s]+\.[^@\s]+")
_ID = re.compile(r"[#']?[A-Za-z]{0,4}\d[\d-]*[A-Za-z]?")

# The titles of each kind of column, with no spaces, marks or accents. Those of an earlier line are preferred.
_TITLES = {
    "name": (
        "name fullname studentname studentfullname studentsname nameofstudent firstandlastname nom nomcomplet nombre"
        " nombrecompleto nome nomecompleto naam navn namn 姓名 氏名 名前 이름 성명 фио имя الاسم",
        "displayname preferredname student participant participantname member membername learner pupil player owner",
    ),
    "first": ("firstname firstnames givenname givennames forename first fname vorname prenom voornaam",),
    "last": ("lastname surname familyname last lname nachname nomdefamille apellido apellidos achternaam фамилия",),
    "id": (
        "studentid studentnumber studentno studentnr studentnum studentidnumber sid sisuserid sisid orgdefinedid"
        " matriculationnumber matricnumber matricno matrikelnummer matrikelnr matricula matricola numeroetudiant"
        " candidatenumber registrationnumber rollnumber rollno memberid membernumber 学号 學號 学籍番号 학번",
        "id idnumber idno userid uid identifier rosteridentifier",
        "username netid login loginid sisloginid",
    ),
    "email": (
        "email emailaddress studentemail studentemailaddress mail emailadresse mailadresse courriel correo"
        " correoelectronico adresseemail adressemail 邮箱 メールアドレス 이메일",
        "schoolemail universityemail primaryemail emailid",
    ),
    "team": (
        "team teamname teamnumber teamno teamnr teamid projectteam equipe equipo squadra",
        "group groups groupname groupnumber groupno projectgroup gruppe gruppen groupe grupo gruppo groep pair",
    ),
    "status": (
        "status studentstatus enrolmentstatus enrollmentstatus registrationstatus regstatus enrolmentstate"
        " enrollmentstate enrolment enrollment enrolled active available availability statut estado role roles"
        " courserole userrole usertype enrolmenttype enrollmenttype rolle rollen rol",
    ),
}
_NAME_KINDS = {"name", "first", "last"}
_FLAGS = {"id": "--id-column", "email": "--email-column", "team": "--team-column"}


@dataclass(frozen=True)
class Titles:
    """`Titles` holds the columns that the organiser has named. An empty title means that there is no such column."""

    names: Sequence[str] = ()
    student_id: str | None = None
    email: str | None = None
    team: str | None = None
    status: str | None = None

    @property
    def given(self) -> list[str]:
        return [title for title in (*self.names, self.student_id, self.email, self.team, self.status) if title]


@dataclass(frozen=True)
class Columns:
    """`Columns` holds the positions of the columns that were found, and how many there are in all.

    The `names` are joined in this order. The `logins` are for a person who has nothing in the other two keys.
    """

    width: int
    names: Sequence[int]
    student_id: int | None
    email: int | None
    logins: Sequence[int] = ()
    statuses: Sequence[int] = ()


def plain(title: str) -> str:
    """This function reduces a title to its letters and digits, with no case or accents."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", folded(title))))


def is_address(text: str) -> bool:
    return bool(_ADDRESS.fullmatch(text[:300]))


_KNOWN = {
    plain(title): (kind, rank)
    for kind, lines in _TITLES.items()
    for rank, line in enumerate(lines)
    for title in line.split()
}


def find_header(rows: Sequence[Row], titles: Titles) -> Row | None:
    """This function returns the first row with titles for both names and keys, or else the widest with either."""
    scored = [(_parts_in(row, titles), row) for row in rows[:_ROWS_TO_SEARCH]]
    whole = next((row for parts, row in scored if parts == 2), None)
    return whole or max((row for parts, row in scored if parts), key=lambda row: len(row.cells), default=None)


def merit(rows: Sequence[Row], titles: Titles) -> int:
    """This function says how much these rows look like a class list, from 0 for not at all."""
    if (header := find_header(rows, titles)) is None:
        return int(not titles.given and guess_columns(rows) is not None)
    fits = all(len(row.cells) <= len(header.cells) for row in rows if row.line > header.line)
    return 2 * _parts_in(header, titles) + fits


def why_no_header(rows: Sequence[Row], titles: Titles) -> str:
    """This function says what the likeliest header row lacks."""
    if not rows:
        return "it is empty"
    best = max(
        rows[:_ROWS_TO_SEARCH], key=lambda row: (sum(bool(_kind(cell)[0]) for cell in row.cells), len(row.cells))
    )
    shown = f"row {best.line} has {', '.join(repr(cell[:30]) for cell in best.cells[:8])}"
    for title in titles.given:
        if plain(title) not in map(plain, best.cells):
            return f"it has no column {title!r}: {shown}"
    return f"it has no column of names: {shown}. Add a row of titles such as Name and Student ID, or give --name-column"


def guess_columns(rows: Sequence[Row]) -> Columns | None:
    """This function is for a list with no titles. It goes by the cells, and returns None unless they leave no doubt."""
    widths = [len(row.cells) for row in rows]
    usual = max(set(widths), key=lambda width: (widths.count(width), width), default=0)
    full = [row for row in rows if len(row.cells) >= usual]

    def columns_where(holds: Callable[[str], object]) -> list[int]:
        return [at for at in range(usual) if 2 * sum(bool(holds(row.at(at))) for row in full) > len(full)]

    emails, ids = columns_where(is_address), columns_where(_ID.fullmatch)
    words = [at for at in columns_where(lambda cell: any(map(str.isalpha, cell))) if at not in emails + ids]
    if len(emails) > 1 or len(ids) > 1 or not (emails or (ids and words)):
        return None
    if usual > 1 and not any(is_address(cell) or _ID.fullmatch(cell) for cell in full[0].cells):
        return None  # That row holds titles, in words that are not known here.
    is_split = words[1:2] == [at + 1 for at in words[:1]] and not set(words[:1]) & {*columns_where(lambda c: " " in c)}
    return Columns(max(widths), words[: 1 + is_split], next(iter(ids), None), next(iter(emails), None))


class Header:
    """A header chooses among the columns of its `row`, by their titles and by what the rows `below` have in them."""

    def __init__(self, row: Row, below: Sequence[Row]) -> None:
        self._row = row
        self._below = below

    def columns(self, titles: Titles) -> Columns:
        names = [self._find("name", title) for title in titles.names] or self._names()
        student_id, email = self._find("id", titles.student_id), self._find("email", titles.email)
        ids = self._ranks("id", None) if titles.student_id is None else {}
        return Columns(
            len(self._row.cells),
            [column for column in names if column is not None],
            student_id,
            self._addresses() if email is None and student_id is None and titles.email is None else email,
            logins=sorted(ids, key=lambda at: -ids[at]),
            statuses=list(self._ranks("status", titles.status)),
        )

    def team(self, title: str | None) -> int | None:
        return self._find("team", title)

    def team_title(self) -> str:
        """This method returns the title of a column that may hold teams, if there is one."""
        ranks = self._ranks("team", None)
        return self._row.at(min(ranks, key=ranks.__getitem__, default=None))

    def _content(self, column: int) -> tuple[str, ...]:
        return tuple(row.at(column) for row in self._below)

    def _ranks(self, kind: str, title: str | None) -> dict[int, int]:
        cells = list(enumerate(self._row.cells))
        if title is None:
            ranks = {at: _kind(cell)[1] for at, cell in cells if _kind(cell)[0] == kind}
        else:
            ranks = {at: 0 for at, cell in cells if title and plain(cell) == plain(title)}
        return {at: rank for at, rank in ranks.items() if any(self._content(at))}

    def _find(self, kind: str, title: str | None = None) -> int | None:
        ranks = self._ranks(kind, title)
        best = list({self._content(at): at for at, rank in ranks.items() if rank == min(ranks.values())}.values())
        if len(best) > 1:
            first, second = (f"{at + 1} ({self._row.cells[at]!r})" for at in best[:2])
            flag = _FLAGS.get(kind, "--name-column")
            raise UserError(
                f"columns {first} and {second} differ, and either could be meant: rename one, or give {flag}"
            )
        return best[0] if best else None

    def _names(self) -> list[int | None]:
        whole, first, last = self._find("name"), self._find("first"), self._find("last")
        if whole is None:
            return [first, last]
        if first is None and last is not None and not self._holds(whole, last):
            return [whole, last]
        if last is None and first is not None and not self._holds(whole, first):
            return [first, whole]
        return [whole]

    def _holds(self, whole: int, part: int) -> bool:
        """This method tells whether a column such as Name is the whole name, or the half that goes with Surname."""
        return sum(folded(row.at(part)) in folded(row.at(whole)) for row in self._below) * 2 > len(self._below)

    def _addresses(self) -> int | None:
        """This method finds the one column, of any title, that holds a different e-mail address for most rows."""
        counts = {at: len(set(filter(is_address, self._content(at)))) for at in range(len(self._row.cells))}
        found = [at for at, addresses in counts.items() if 2 * addresses > len(self._below)]
        return found[0] if len(found) == 1 else None


def _parts_in(row: Row, titles: Titles) -> int:
    """This function counts which of two a row has titles for: names, and ids or addresses."""
    if not set(map(plain, titles.given)) <= set(map(plain, row.cells)):
        return 0
    kinds = {_kind(cell)[0] for cell in row.cells}
    parts = bool(titles.names or kinds & _NAME_KINDS) + bool(
        titles.student_id or titles.email or kinds & {"id", "email"}
    )
    return 0 if parts == 1 and any(map(is_address, row.cells)) else parts  # Someone's surname may be Last.


def _kind(title: str) -> tuple[str, int]:
    title = title[:100]
    return _KNOWN.get(plain(title.replace("#", " no"))) or _KNOWN.get(plain(re.sub(r"[(\[].*", "", title)), ("", 0))
