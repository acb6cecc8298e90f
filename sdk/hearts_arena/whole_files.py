"""This module writes a file so that it is whole or absent, whatever stops the program or fills the disk."""

import os
import secrets
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

_OPEN_FILES = Path("/proc/self/fd")
_O_TMPFILE = 0o20000000  # Not every Python has its name.


@contextmanager
def whole_file(path: Path, *, is_private: bool = False) -> Iterator[BinaryIO]:
    """This function yields a file that replaces `path` in one step, once the block has ended and it is on the disk.

    Only its owner can read a file that `is_private`.
    """
    draft, mode = path.with_name(f".hearts-{secrets.token_hex(8)}"), 0o600 if is_private else 0o666
    with _removed_at_the_end(draft):
        nameless = _open_nameless(path.parent, mode)
        named = os.O_WRONLY | os.O_CREAT | os.O_EXCL | getattr(os, "O_BINARY", 0)
        with os.fdopen(os.open(draft, named, mode) if nameless is None else nameless, "wb") as file:
            yield file
            file.flush()
            os.fsync(file)
            if nameless is not None:
                # Python follows the link only if it is given some `src_dir_fd`, which a full path leaves unused.
                os.link(_OPEN_FILES / str(nameless), draft, src_dir_fd=nameless)
        draft.replace(path)
    _sync_folder(path.parent)


def write_whole(path: Path, content: bytes, *, is_private: bool = False) -> None:
    with whole_file(path, is_private=is_private) as file:
        file.write(content)


def _open_nameless(folder: Path, mode: int) -> int | None:
    """This function opens a file of which even signal 9 or a power cut leaves nothing, where the disk has such."""
    if sys.platform == "linux" and _OPEN_FILES.is_dir():
        with suppress(OSError):
            return os.open(folder, os.O_WRONLY | os.O_DIRECTORY | _O_TMPFILE, mode)
    return None


@contextmanager
def _removed_at_the_end(draft: Path) -> Iterator[None]:
    """This function also removes the draft before a signal ends the process, which runs no `finally`."""

    def remove_and_end(number: int, frame: object) -> None:
        draft.unlink(missing_ok=True)
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)

    names = ("SIGTERM", "SIGHUP") if threading.current_thread() is threading.main_thread() else ()
    fatal = [each for each in signal.Signals if each.name in names and signal.getsignal(each) is signal.SIG_DFL]
    for each in fatal:
        signal.signal(each, remove_and_end)
    try:
        yield
    finally:
        with suppress(OSError):
            draft.unlink()
        for each in fatal:
            signal.signal(each, signal.SIG_DFL)


def _sync_folder(folder: Path) -> None:
    """This function makes a new name outlast a power cut. Windows cannot open a folder, and has no need to."""
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
