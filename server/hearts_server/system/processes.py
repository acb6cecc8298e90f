"""Child processes that end with their parent."""

import os
import signal
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

HEARTS = (sys.executable, "-P", "-m", "hearts_server")
"""The `hearts` command of this installation. -P keeps a `random.py` in the working folder out of its imports."""


def start_child(command: Sequence[str], **options: Any) -> subprocess.Popen[bytes]:
    """Starts a process that Ctrl-C in the terminal does not reach, so that the parent can stop things in order.

    On Linux it is also killed if the parent is. That tie is to the calling thread, which must outlive the child.
    """
    options.setdefault("stdin", subprocess.DEVNULL)
    if sys.platform == "win32":
        return subprocess.Popen(command, creationflags=subprocess.CREATE_NEW_PROCESS_GROUP, **options)
    if sys.platform == "linux":
        command = [sys.executable, "-I", "-S", str(Path(__file__).with_name("tether.py")), str(os.getpid()), *command]
    return subprocess.Popen(command, start_new_session=True, **options)


def guard_group(child: subprocess.Popen[bytes]) -> subprocess.Popen[bytes]:
    """Starts a process that kills the whole group of a child of `start_child` when this one ends. POSIX only.

    It waits for the end of its input, and stands outside the group, which may be paused. Kill it before the child is
    reaped, since the group's id can then become a stranger's.
    """
    command = ["/bin/sh", "-c", f"read -r nothing; kill -s KILL -- -{child.pid}"]
    quiet = subprocess.DEVNULL
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet, cwd="/", start_new_session=True)


def stop_child(process: subprocess.Popen[bytes], patience: float) -> None:
    """Asks a child of `start_child` to end, and after `patience` seconds kills it with all that it started."""
    if process.poll() is None and patience:
        process.terminate()
        with suppress(subprocess.TimeoutExpired):
            process.wait(patience)
    if hasattr(os, "killpg"):
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
    process.kill()
    process.wait()
