"""Keeps other people's text from being anything but text."""

import unicodedata

from hearts_arena.errors import UserError

MAX_NAME = 64
# Joiners are invisible too, but Persian, the Indic scripts and emoji need them.
_JOINERS = "\u200c\u200d"


def _is_control(character: str) -> bool:
    return unicodedata.category(character) in ("Cc", "Cf", "Cs", "Zl", "Zp") and character not in _JOINERS


def printable(text: str, keep: str = "") -> str:
    """`text` with control characters, other than those of `keep`, spelled out so that no terminal obeys them."""
    if text.isprintable():
        return text
    return "".join(ascii(c)[1:-1] if _is_control(c) and c not in keep else c for c in text)


def checked_name(text: str, what: str) -> str:
    """A name in the form in which it is stored and shown. `what` words the refusal, as in "a bot's name"."""
    name = unicodedata.normalize("NFC", text.strip()[: 4 * MAX_NAME])
    if not name.strip(_JOINERS):
        raise UserError(f"{what} cannot be empty")
    if len(name) > MAX_NAME:
        raise UserError(f"{what} has at most {MAX_NAME} characters, and {name[:20]!r}... has more")
    if any(map(_is_control, name)):
        raise UserError(f"{what} cannot hold control characters, as {name!r} does")
    return name


def folded(name: str) -> str:
    """The same for all names that differ only in case, spacing or the width of their letters."""
    visible = unicodedata.normalize("NFKC", name).translate(str.maketrans("", "", _JOINERS))
    return " ".join(visible.casefold().split())


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def sentence(text: str) -> str:
    """With a full stop, unless it has its own ending."""
    return text if text.endswith((".", "?", "!")) else f"{text}."
