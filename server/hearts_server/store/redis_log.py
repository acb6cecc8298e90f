"""This module mends the end of the private Redis's append-only file, where a power cut has torn the last write.

That write was never synced, so nobody was told of it. It shows as an unfinished command or transaction, as zeros, or as
both. Redis would refuse the zeros, and would take a damaged length in the middle for an unfinished command and drop all
that follows. So Redis is told to mend nothing, and this module tells the two cases apart.
"""

import logging
import mmap
import os
import re
import shutil
import subprocess
from datetime import UTC, datetime
from pathlib import Path

from hearts_arena.errors import UserError
from hearts_arena.text import count
from hearts_arena.whole_files import whole_file

_COMMAND = re.compile(rb"\*([0-9]{1,9})\r\n")
_ARGUMENT = re.compile(rb"\$([0-9]{1,12})\r\n")
_UNFINISHED_LINE = re.compile(rb"(?:[*$][0-9]{0,12}\r?)?")
_LATER_COMMAND = re.compile(rb"\r\n\*[0-9]{1,9}\r\n\$[0-9]{1,2}\r\n[A-Za-z]+\r\n")
_MULTI, _EXEC = b"*1\r\n$5\r\nMULTI\r\n", b"*1\r\n$4\r\nEXEC\r\n"
_BLOCK_BYTES = 1 << 20
_log = logging.getLogger(__name__)


class DamagedLog(UserError):
    """The file is damaged before its last write, so mending it would lose what the server has confirmed."""


def newest_file(data: Path) -> Path | None:
    """This function returns the one file of the log that Redis adds to, if there is one."""
    files = (data / "appendonlydir").glob("appendonly.aof.*.incr.aof")
    return max(files, key=lambda path: int(path.name.split(".")[2]), default=None)


def may_be_torn(data: Path) -> bool:
    """This function reads two bytes. Redis itself notices any tear that this misses, though not all that it finds."""
    if (path := newest_file(data)) is None or not path.stat().st_size:
        return False
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - 2))
        return file.read() != b"\r\n"


def torn_bytes(path: Path) -> int:
    """This function returns the length of a torn last write, which is 0 in a sound file, or raises `DamagedLog`."""
    if not path.stat().st_size:
        return 0
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as log:
        end = _end_without_zeros(log)
        whole, stop, is_cut_short = _follow_commands(log, end)
        if is_cut_short and not _LATER_COMMAND.search(log, stop, end):
            return len(log) - whole
        raise DamagedLog(
            f"{path} is damaged at byte {stop:,} of {len(log):,}, and was left as it is. Restore a backup into a new "
            f"data folder. Or, to lose all that was stored after that point, copy the file and then shorten it to "
            f"{whole} bytes with `truncate`"
        )


def require_sound_base(data: Path, program: str) -> None:
    """This function has Redis's own `program` check the older part of the log, which has a checksum."""
    for path in (data / "appendonlydir").glob("appendonly.aof.*.base.rdb"):
        # Redis and Valkey are their own checkers when they are run under this name.
        if subprocess.run(["redis-check-rdb", path], executable=program, capture_output=True, check=False).returncode:
            raise DamagedLog(f"{path} is damaged, and was left as it is. Restore a backup into a new data folder")


def mend(data: Path) -> bool:
    """This function cuts off a torn last write, once it has a copy of the file, and returns whether there was one."""
    if (path := newest_file(data)) is None or not (torn := torn_bytes(path)):
        return False
    copy = data / f"damaged-{datetime.now(UTC):%Y%m%d-%H%M%S-%f}.aof"
    with path.open("r+b") as file:
        with whole_file(copy, is_private=True) as kept:
            shutil.copyfileobj(file, kept)
        file.truncate(file.tell() - torn)
        os.fsync(file)
    _log.warning(
        "the private Redis's log had a damaged end, as after a power cut. That end is cut off, and a copy is kept",
        extra={"cut": count(torn, "byte"), "copy": str(copy)},
    )
    return True


def _end_without_zeros(log: mmap.mmap) -> int:
    end = len(log)
    while end and not log[end - 1]:
        start = max(0, end - _BLOCK_BYTES)
        end = start + len(log[start:end].rstrip(b"\0"))
    return end


def _follow_commands(log: mmap.mmap, end: int) -> tuple[int, int, bool]:
    """This function returns where the last whole write ends, where reading stopped, and whether `end` stopped it."""
    whole = at = 0
    in_transaction = False
    while command := _COMMAND.match(log, at, end):
        start, at = at, command.end()
        for _ in range(int(command[1])):
            if not (argument := _ARGUMENT.match(log, at, end)):
                return whole, at, bool(_UNFINISHED_LINE.fullmatch(log, at, end))
            after = argument.end() + int(argument[1]) + 2
            if after > end or log[after - 2 : after] != b"\r\n":
                return whole, at, after > end
            at = after
        if at - start <= len(_MULTI) and (marker := log[start:at]) in (_MULTI, _EXEC):
            in_transaction = marker == _MULTI
        whole = whole if in_transaction else at
    return whole, at, bool(_UNFINISHED_LINE.fullmatch(log, at, end))
