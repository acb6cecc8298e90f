"""This module checks the rows of a class list, and matches them with the people that the server knows."""

import re
from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, replace
from typing import NamedTuple

from hearts_arena.errors import UserError
from hearts_arena.text import checked_name, folded, printable
from hearts_server.core.lookalikes import claims_the_house, visible_name
from hearts_server.core.model import HOUSE_OWNER, Account, Owner, Person, new_id
from hearts_server.core.names import plain_id

MOST_ROWS = 10_000
_LONGEST_KEY = 254
_EMAIL = re.compile(r"[^@\s]+@[^@\s]+")


class Row(NamedTuple):
    """A row is one person of a class list. `line` is where it stands in its file. Its `name` may be empty."""

    line: int
    name: str
    person: Person
    team: str = ""


@dataclass(frozen=True)
class Match:
    """A match is the account of one row, as that row leaves it. `correction` says what changed of a known person."""

    row: Row
    account: Account
    is_new: bool
    correction: str


def checked_rows(rows: Sequence[Row]) -> list[Row]:
    """This function returns each person of a list once, or raises a `UserError` that names the row at fault."""
    if not 0 < len(rows) <= MOST_ROWS:
        raise UserError(f"a roster has from 1 to {MOST_ROWS:,} people, and this has {len(rows):,}")
    has_keys = any(_keys(row.person) for row in rows)
    return _without_repeats([_checked(row, has_keys) for row in rows])


def _keys(person: Person) -> list[tuple[str, str]]:
    keys = [("student id", plain_id(person.student_id)), ("e-mail address", folded(person.email))]
    return [(kind, key) for kind, key in keys if key]


def _checked(row: Row, has_keys: bool) -> Row:
    where, person = f"row {row.line}", Person(*(part.strip() for part in row.person))
    name, team = " ".join(row.name.split()), " ".join(row.team.split())
    name = checked_name(name, f"{where}: a name") if name or not _keys(person) else ""
    team = team and visible_name(team, f"{where}: a team's name")
    if any(len(part) > _LONGEST_KEY or printable(part) != part for part in person):
        raise UserError(f"{where}: an id or e-mail address has up to {_LONGEST_KEY} characters, all of them printable")
    if has_keys and not _keys(person):
        raise UserError(
            f"{where}: {name} has neither a student id nor an e-mail address, by which rows are matched. "
            "Fill one in, or delete the row"
        )
    if person.email and not _EMAIL.fullmatch(person.email):
        raise UserError(f"{where}: {person.email!r} is no e-mail address")
    if folded(name) == HOUSE_OWNER:
        raise UserError(f"{where}: the name {name!r} is that of the house bots' owner. Add a first name")
    if folded(team) == HOUSE_OWNER or claims_the_house(team):
        raise UserError(f"{where}: the team {team!r} would pass for the house bots' owner. Rename it")
    if name and (("@" in name and _EMAIL.search(name)) or plain_id(name) == plain_id(person.student_id)):
        raise UserError(f"{where}: the name {name!r} is an id or an e-mail address, and names are public")
    return Row(row.line, name, person, team)


def _without_repeats(rows: Sequence[Row]) -> list[Row]:
    """This function lets a person be listed twice, as for two sections, if both rows say the same."""
    seen: dict[tuple[str, str], Row] = {}
    kept = []
    for row in rows:
        for kind, key in _keys(row.person) or [("name", folded(row.name))]:
            first = seen.setdefault((kind, key), row)
            if first is not row and kind == "name":
                raise UserError(
                    f"rows {first.line} and {row.line} both have the name {row.name}, and nothing tells the two "
                    "apart: add a column of student ids or e-mail addresses"
                )
            if _said_by(first) != _said_by(row):
                raise UserError(
                    f"rows {first.line} ({first.name}) and {row.line} ({row.name}) have the same {kind}, {key}, and "
                    "differ otherwise: give each person their own, and one team"
                )
        if first is row:
            kept.append(row)
    return kept


def _said_by(row: Row) -> object:
    return folded(row.name), _keys(row.person), folded(row.team)


class Matcher:
    """A matcher knows the `people` who have been on any roster. A name alone matches only those `enrolled` on this."""

    def __init__(self, owners: Mapping[str, Owner], people: Mapping[str, Person], enrolled: Set[str]) -> None:
        self._owners = owners
        self._people = people = {each: person for each, person in people.items() if not owners[each].erased}
        self._enrolled = enrolled
        self._by_key: dict[tuple[str, str], str] = {}
        self._by_name: dict[str, list[str]] = {}
        # The first release may have one person twice, with and without a # in their id. This roster's comes last.
        for owner_id in sorted(people, key=lambda each: (each in enrolled, each)):
            self._by_key.update(dict.fromkeys(_keys(people[owner_id]), owner_id))
            self._by_name.setdefault(folded(owners[owner_id].name), []).append(owner_id)

    def match(self, rows: Sequence[Row]) -> list[Match]:
        found = [self._owner_of(row) or self._namesake_of(row) for row in rows]
        known: dict[str, Row] = {}
        for row, owner_id in zip(rows, found, strict=True):
            if owner_id is not None and (first := known.setdefault(owner_id, row)) is not row:
                raise UserError(f"rows {first.line} and {row.line} both match {self._owners[owner_id].name}")
        self._refuse_shifted(known)
        for row in (row for row, owner_id in zip(rows, found, strict=True) if owner_id is None):
            self._refuse_unmatchable(row, known)
        return [self._match(row, owner_id) for row, owner_id in zip(rows, found, strict=True)]

    def _owner_of(self, row: Row) -> str | None:
        matches = list(dict.fromkeys(self._by_key[key] for key in _keys(row.person) if key in self._by_key))
        if len({plain_id(self._people[each].student_id) for each in matches}) == 1:
            matches = sorted(matches, key=lambda each: each not in self._enrolled)[:1]
        if len(matches) > 1:
            first, second = (self._owners[each].name for each in matches)
            raise UserError(f"row {row.line} has the student id of {first} and the e-mail address of {second}")
        if not matches:
            return None
        owner, ids = self._owners[matches[0]], (row.person.student_id, self._people[matches[0]].student_id)
        is_renamed = owner.name != owner.neutral_name and folded(row.name) not in ("", folded(owner.name))
        if all(ids) and plain_id(ids[0]) != plain_id(ids[1]) and is_renamed:
            raise UserError(
                f"row {row.line} has the e-mail address of {owner.name}, with another name and student id. "
                "If it is the same person, correct one of the two at a time"
            )
        return owner.id

    def _namesake_of(self, row: Row) -> str | None:
        """This method matches by name where the row, or the list that the person came from, has nothing else."""
        namesakes = [each for each in self._by_name.get(folded(row.name), ()) if each in self._enrolled]
        found = [each for each in namesakes if not (_keys(row.person) and _keys(self._people[each]))]
        if len(found) > 1:
            raise UserError(
                f"row {row.line}: this ladder has {len(found)} people named {row.name}. Add a column of student ids or "
                "e-mail addresses, which tells them apart"
            )
        return next(iter(found), None)

    def _refuse_shifted(self, known: Mapping[str, Row]) -> None:
        """This method refuses ids that have slipped against the names, which would give people each other's accounts.

        That happens when the ids are only row numbers, or when one column was sorted alone.
        """
        renamed = {each: row for each, row in known.items() if folded(row.name) != folded(self._owners[each].name)}
        for owner_id, row in renamed.items():
            for other in self._by_name.get(folded(row.name), ()):
                if other in renamed or other not in known:
                    raise UserError(
                        f"row {row.line} would rename {self._owners[owner_id].name} to {row.name}, who is known by "
                        "another id or address. Have the names and ids slipped against each other?"
                    )

    def _refuse_unmatchable(self, row: Row, known: Mapping[str, Row]) -> None:
        kinds = {kind for kind, _ in _keys(row.person)}
        for other in self._by_name.get(folded(row.name), ()):
            theirs = {kind for kind, _ in _keys(self._people[other])}
            if other not in known and kinds and theirs and not kinds & theirs:
                raise UserError(
                    f"row {row.line}: there is a {row.name} already, known only by {theirs.pop()}. "
                    "Add that column, so that the two can be matched or told apart"
                )

    def _match(self, row: Row, owner_id: str | None) -> Match:
        if owner_id is None:
            owner = Owner(new_id(), row.name)
            return Match(row, Account(replace(owner, name=row.name or owner.neutral_name), row.person), True, "")
        owner, was = self._owners[owner_id], self._people[owner_id]
        student_id = row.person.student_id or was.student_id
        if plain_id(student_id) == plain_id(was.student_id) and not student_id.startswith("0"):
            student_id = was.student_id.removeprefix("#")  # As it was before a spreadsheet took it for a number.
        person, name = Person(student_id, row.person.email or was.email), row.name or owner.name
        pairs = zip((owner.name, *was), (name, *person), strict=True)
        correction = "; ".join(f"{old} is now {new}" if old else f"added {new}" for old, new in pairs if old != new)
        return Match(row, Account(replace(owner, name=name), person), False, correction)
