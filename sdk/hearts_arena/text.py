"""This module handles other people's text: it finds a file's encoding, checks names, and makes text safe to print."""

import re
import unicodedata
import warnings
from collections.abc import Mapping

from hearts_arena.errors import Remark, UserError

MAX_NAME = 64
_IN_VALUE = str.maketrans({"%": "%25", "&": "%26"})
_IN_NAME = _IN_VALUE | str.maketrans({"=": "%3D"})
# Joiners are invisible too, but Persian, the Indic scripts and emoji need them.
_JOINERS = "\u200c\u200d"
WINDOWS_1252 = "cp1252"
# A few names are too little text to tell one code page from another. With a free choice, every detector misreads many
# short Western lists, so the only code page on offer is the one in which Excel and Notepad most often save.
_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", WINDOWS_1252)


def detect_encoding(data: bytes) -> str:
    """This function returns the encoding of a file, given its bytes or their first part, or raises `UnicodeError`."""
    if data.isascii() and b"\0" not in data:
        return "utf-8"  # Records are written so, and an uploaded bot may read them with a Python that has no chardet.
    import chardet  # It takes longer to import than the whole SDK.

    encoding = chardet.detect(
        data, max_bytes=len(data), include_encodings=_ENCODINGS, no_match_encoding=None, compat_names=False
    )["encoding"]
    if encoding is None:
        raise UnicodeError("it is neither Unicode nor Windows-1252")
    return encoding


def remark_on_guess(data: bytes, subject: str, advice: str) -> str:
    """This function says that a file was read as Windows-1252, with a word by which the reader can judge that."""
    words = (match[0] for match in re.finditer(r'[^\s,;|"]+', data.decode(WINDOWS_1252)))
    example = next((repr(word[:60]) for word in words if not word.isascii()), "a letter")
    return f"{subject} was read as Windows-1252. If {example} is wrong, {advice}"


def find_encoding(data: bytes, subject: str) -> str:
    """This function is `detect_encoding`, and warns with a `Remark` about `subject` where the file is not Unicode."""
    if (encoding := detect_encoding(data)) == WINDOWS_1252:
        warnings.warn(Remark(remark_on_guess(data, subject, "save it again as UTF-8")), stacklevel=2)
    return encoding


def _is_control(character: str) -> bool:
    return unicodedata.category(character) in ("Cc", "Cf", "Cs", "Zl", "Zp") and character not in _JOINERS


def printable(text: str, keep: str = "") -> str:
    """This function spells out control characters, other than those of `keep`, so that no terminal obeys them."""
    if text.isprintable():
        return text
    return "".join(ascii(c)[1:-1] if _is_control(c) and c not in keep else c for c in text)


def checked_name(text: str, what: str) -> str:
    """This function returns a name in the form in which it is stored and shown, or raises `UserError`.

    `what` is the subject of the refusal, such as "a bot's name".
    """
    name = unicodedata.normalize("NFC", text.strip()[: 4 * MAX_NAME])
    if not name.strip(_JOINERS):
        raise UserError(f"{what} cannot be empty")
    if len(name) > MAX_NAME:
        raise UserError(f"{what} has at most {MAX_NAME} characters, and {name[:20]!r}... has more")
    if any(map(_is_control, name)):
        raise UserError(f"{what} cannot hold control characters, as {name!r} does")
    return name


def folded(name: str) -> str:
    """This function returns one key for all names that differ only in case, spacing or the width of their letters."""
    visible = unicodedata.normalize("NFKC", name).translate(str.maketrans("", "", _JOINERS))
    return " ".join(visible.casefold().split())


def with_params(bot: str, params: Mapping[str, str]) -> str:
    """This function writes a bot as a command takes it, such as "mybot?depth=3&width=2"."""
    query = "&".join(f"{name.translate(_IN_NAME)}={value.translate(_IN_VALUE)}" for name, value in params.items())
    return f"{bot}?{query}" if params else bot


def count(number: int, noun: str) -> str:
    """This function writes a number with its noun, such as "1 game" or "1,200 games"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def sentence(text: str) -> str:
    """This function adds a full stop, unless the text has its own ending."""
    return text if text.endswith((".", "?", "!")) else f"{text}."
