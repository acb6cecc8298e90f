"""This module finds names that could pass for one another, by the data of Unicode Technical Standard 39."""

import re
import unicodedata
from functools import cache, lru_cache

import regex

from hearts_arena.errors import UserError
from hearts_arena.loading.source import HOUSE
from hearts_arena.text import checked_name, folded
from hearts_server.core.errors import Conflict
from hearts_server.core.model import HOUSE_OWNER

_INVISIBLE = regex.compile(r"\p{Default_Ignorable_Code_Point}")
_BLANK = re.compile("[\u2800\u3164\u115f\u1160\uffa0\U0001d159]")  # These are drawn as a space, and are none.
_RESERVED = (
    *(HOUSE_OWNER, "admin", "administrator", "organiser", "organizer", "the organiser", "the organizer"),
    *("assistant", "staff"),
)
_NEUTRAL = re.compile("(player|team)-[0-9a-f]{6}")


def visible_name(text: str, what: str) -> str:
    """This function is `checked_name`, and also refuses a name of which nothing could be seen."""
    name = checked_name(text, what)
    if not any(unicodedata.category(character)[0] in "LNPS" for character in _drawn(name)):
        raise UserError(f"{what} must have something visible in it, and {name!a} has only blank characters")
    return name


def public_name(text: str, what: str) -> str:
    """This function checks a name that is to stand for an owner, which must not pass for the server's own."""
    name = visible_name(text, what)
    is_reserved = any(look_alike(name, form) for each in _RESERVED for form in (each, each.upper()))
    if is_reserved or claims_the_house(name) or _NEUTRAL.fullmatch(folded(name)):
        raise Conflict(f"the name {name!r} is taken, since it could pass for one of the server's own: choose another")
    return name


def claims_the_house(name: str) -> bool:
    return any(look.replace(" ", "").startswith(HOUSE) for look in looks_of(name))


def looks_of(name: str) -> set[str]:
    """This function returns the keys under which to look for a name's look-alikes. Each is filed by its `look`."""
    return {look(name), look(_skeleton(name))}


@lru_cache(maxsize=1 << 16)
def look(name: str) -> str:
    return folded(_skeleton(folded(name)))


def look_alike(first: str, second: str) -> bool:
    if look(first) == look(second) or _skeleton(first) == _skeleton(second):
        return True
    # A capital I looks like a small l, and yet Ian is not Lan.
    return not (first + second).isascii() and not looks_of(first).isdisjoint(looks_of(second))


def _drawn(name: str) -> str:
    return _INVISIBLE.sub("", _BLANK.sub(" ", name))


def _skeleton(name: str) -> str:
    plain = unicodedata.normalize("NFD", _drawn(name))
    return " ".join(unicodedata.normalize("NFD", plain.translate(_prototypes())).split())


@cache
def _prototypes() -> dict[int, str]:
    """This function maps each character to the one of its look-alikes that stands for them all.

    The library lists Unicode's pairs both ways round, so a prototype is known by having several partners.
    """
    from confusable_homoglyphs.confusables import confusables_data

    partners: dict[str, set[str]] = {}
    for text, entries in confusables_data.items():
        partners.setdefault(text.strip("\u200e"), set()).update(entry["c"].strip("\u200e") for entry in entries)
    return {
        ord(text): min(text, *others, key=lambda each: (-len(partners[each]), -len(each), each))
        for text, others in partners.items()
        if len(text) == 1
    }
