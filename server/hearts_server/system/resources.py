"""This module reads what the machine has of disk, memory and open files."""

import errno
import os
import shutil
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

NO_ROOM = (errno.ENOSPC, errno.EDQUOT)
_ROOM_FOR_A_WRITE = 2 << 20  # This is several times the largest piece of an upload.
_MOST_FILES_ON_MACOS = 10_240  # It reports no hard limit, and may refuse any above this.


def is_disk_full(folder: Path) -> bool:
    """This function tries a write, since the free space shows neither a quota nor a lack of inodes."""
    try:
        with tempfile.TemporaryFile(dir=folder) as file:
            file.write(bytes(_ROOM_FOR_A_WRITE))
    except OSError as error:
        return error.errno in NO_ROOM
    return False


def free_disk_bytes(folder: Path) -> int:
    return shutil.disk_usage(folder).free


def memory_bytes() -> int:
    """This function returns the machine's memory, or 0 on Windows."""
    return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") if hasattr(os, "sysconf") else 0


def raise_open_files_limit() -> int | None:
    """This function raises the soft limit to the hard one, and returns it. Windows has no such limit.

    Each connection and each bot's pipe is an open file, and the usual soft limit is 1,024 on Linux and 256 on macOS.
    """
    try:
        import resource
    except ImportError:
        return None
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = max(soft, _MOST_FILES_ON_MACOS) if sys.platform == "darwin" and hard == resource.RLIM_INFINITY else hard
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
    return resource.getrlimit(resource.RLIMIT_NOFILE)[0]
