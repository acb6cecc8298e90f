"""This module compares student ids, and finds them in the names that people choose, which are public."""

import re
from collections.abc import Iterable
from functools import lru_cache

from hearts_arena.text import folded
from hearts_server.core.model import Person

_DIGEST = re.compile(r"(?=.*[a-f])[0-9a-f]{12}")
# A shorter id is too often part of a text by chance.
_SHORTEST_NUMBER, _SHORTEST_WORD, _SHORTEST_WITHIN_NUMBER = 3, 4, 5


def plain_id(student_id: str) -> str:
    """This function gives all spellings of a student id one form.

    Spreadsheets drop zeros and group thousands, and Brightspace puts a # in front.
    """
    plain = folded(student_id).removeprefix("#")
    if re.fullmatch(r"\d{1,3}([,.' ]\d{3})+", plain):
        plain = re.sub(r"\D", "", plain)
    return plain.lstrip("0") or plain[:1]


def gives_away(text: str, people: Iterable[Person]) -> bool:
    """This function tells whether a text holds the student id or the e-mail address of one of these people."""
    return any(_gives_away(text, person) for person in people if any(person))


def is_digest(label: str) -> bool:
    """This function tells whether a version's label was made from its files, and so is nobody's text."""
    return bool(_DIGEST.fullmatch(label))


def mentions(text: str, name: str) -> bool:
    """This function tells whether a text has any word of a person's name."""
    return not set(re.findall(r"[^\W\d_]{2,}", folded(name))).isdisjoint(re.findall(r"[^\W\d_]+", folded(text)))


@lru_cache(maxsize=1 << 16)  # Every node asks again for each bot, whenever any bot of its ladder changes.
def _gives_away(text: str, person: Person) -> bool:
    text, email = folded(text), folded(person.email)
    mailbox = email.partition("@")[0]
    if email and email in text:
        return True
    return _has_id(text, person.student_id) or (any(map(str.isdigit, mailbox)) and _has_id(text, mailbox))


def _has_id(text: str, student_id: str) -> bool:
    written, plain = folded(student_id).removeprefix("#"), plain_id(student_id)
    if not plain or plain == plain_id(text):
        return bool(plain)
    if any(len(number) >= _SHORTEST_WITHIN_NUMBER and number in text for number in re.findall(r"[1-9]\d*", plain)):
        return True
    if plain.isdigit():
        return len(written) >= _SHORTEST_NUMBER and plain in map(plain_id, re.findall(r"\d+", text))
    return written in (text if len(written) >= _SHORTEST_WORD else re.findall(r"[^\W_]+", text))
