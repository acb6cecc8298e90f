"""This module gives uploads a fingerprint, by which the staff learn that two entries have the same files."""

import tempfile
from collections.abc import Iterable
from functools import cache
from hashlib import file_digest, sha256
from pathlib import Path

from hearts_arena.loading.source import BotSource, find_bot
from hearts_server.system.files import write_new_files
from hearts_server.system.starters import Language, starter_files

STARTER = "starter"
_LARGEST_TEXT = 1 << 20


def fingerprint_of(source: BotSource) -> str:
    """This function goes by what the files hold, whatever their names, their line endings and the bot's parameters.

    A bot that has all of a starter's files unchanged gets `STARTER`.
    """
    digests = set(map(_digest_of, source.files()))
    if any(starter <= digests for starter in _starters()):
        return STARTER
    return sha256(b"".join(sorted(digests))).hexdigest()[:24]


@cache
def starter_label() -> str:
    """This function returns the label of an unchanged Python starter, for a version that has no fingerprint."""
    with tempfile.TemporaryDirectory(prefix="hearts-") as folder:
        write_new_files(Path(folder), starter_files(Language.PYTHON))
        return find_bot(folder).version


def _digest_of(path: Path) -> bytes:
    with path.open("rb") as file:
        return _of_text(file.read()) if path.stat().st_size <= _LARGEST_TEXT else file_digest(file, "sha256").digest()


def _of_text(content: bytes) -> bytes:
    return sha256(content.removeprefix(b"\xef\xbb\xbf").replace(b"\r\n", b"\n").rstrip()).digest()


@cache
def _starters() -> Iterable[set[bytes]]:
    return [set(map(_of_text, starter_files(language).values())) for language in Language]
