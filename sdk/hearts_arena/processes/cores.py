"""This module counts the cores, and on Linux lets processes that take turns be woken on the same one.

Linux wakes a process on an idle core if there is one. On a virtual machine that can take longer than a quick bot's
whole decision.
"""

import os
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

MAX_JOBS = 256

_Result = TypeVar("_Result")
_CORE_FIELD = 36  # This is the place of `processor` in /proc's `stat`, counted from after the command's name.


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def free_core() -> int | None:
    """This function returns the core on which the system chooses to wake this thread, or None if it cannot be bound."""
    if sys.platform != "linux" or not hasattr(os, "sched_getaffinity"):
        return None
    try:
        os.sched_setaffinity(0, os.sched_getaffinity(0))  # A container may forbid this.
        time.sleep(1e-6)
        return int(Path("/proc/thread-self/stat").read_bytes().rpartition(b")")[2].split()[_CORE_FIELD])
    except OSError:
        return None


class CoreBinding:
    """A `CoreBinding` keeps all the threads of this process on one core, from `bind` until `release`."""

    def __init__(self) -> None:
        self._usual: set[int] | None = None

    def bind(self) -> int | None:
        """This method returns the core, or None if there can be no binding."""
        if sys.platform == "linux" and (core := free_core()) is not None:
            self._usual = os.sched_getaffinity(0)
            confine(os.getpid(), {core})
            return core
        return None

    def release(self) -> None:
        if self._usual is not None:
            confine(os.getpid(), self._usual)
            self._usual = None


def confine(pid: int, cores: set[int]) -> None:
    """This function lets all the threads of a process run on these cores only, or raises `OSError`. It needs Linux."""
    done: set[int] = set()  # A thread may start while the others are moved.
    while threads := {int(task.name) for task in Path(f"/proc/{pid}/task").iterdir()} - done:
        for thread in threads:
            with suppress(ProcessLookupError):
                os.sched_setaffinity(thread, cores)
        done |= threads


def wait_on(core: int | None, wait: Callable[..., _Result], *arguments: object) -> _Result:
    """This function calls `wait` with this thread bound to a core, if it may use that one.

    The binding ends with the wait, so the threads and processes that a bot starts can use every core.
    """
    if sys.platform != "linux" or core is None or core not in (usual := os.sched_getaffinity(0)):
        return wait(*arguments)
    try:
        os.sched_setaffinity(0, (core,))
        return wait(*arguments)
    finally:
        os.sched_setaffinity(0, usual)
