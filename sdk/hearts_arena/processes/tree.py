"""This module runs an author's program so that nothing that it starts outlives it, or this process."""

import os
import signal
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

_KEEPER = Path(__file__).with_name("keeper.py")
_SHELL_SIGNAL_BASE = 128


class ProcessTree:
    """A `ProcessTree` is a program with all its descendants. It shares the terminal, but Ctrl-C does not reach it.

    The program inherits the descriptors in `shared`, and knows each by its `handle_of`. The other options are those of
    `subprocess.Popen`.
    """

    def __init__(self, command: Sequence[str], shared: Sequence[int] = (), **options: Any) -> None:
        if sys.platform == "win32":
            handles = [handle_of(descriptor) for descriptor in shared]
            for handle in handles:
                os.set_handle_inheritable(handle, True)
            startup = subprocess.STARTUPINFO(lpAttributeList={"handle_list": handles})
            flags = subprocess.CREATE_NEW_PROCESS_GROUP
            self._process = subprocess.Popen(command, startupinfo=startup, creationflags=flags, **options)
            self._lifeline = _Job(self._process.pid)
        else:
            theirs, ours = os.pipe()
            self._lifeline = os.fdopen(ours, "wb", buffering=0)
            keeper = [sys.executable, "-I", "-S", str(_KEEPER), str(theirs), *command]
            try:
                self._process = subprocess.Popen(keeper, pass_fds=[theirs, *shared], start_new_session=True, **options)
            finally:
                os.close(theirs)

    def status(self, patience: float = 0) -> int | None:
        """This method returns the exit status, or None if the program still runs after `patience` seconds."""
        if patience:
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(patience)
        return self._process.poll()

    def interrupt(self) -> None:
        """This method does to the program what Ctrl-C would."""
        with suppress(OSError, ValueError):  # It has ended.
            if sys.platform == "win32":
                self._process.send_signal(signal.CTRL_BREAK_EVENT)
            else:
                self._lifeline.write(bytes([signal.SIGINT]))

    def kill(self) -> int:
        """This method kills whatever is left, waits until it has gone, and returns the exit status."""
        self._lifeline.close()
        if sys.platform == "win32":
            self._process.kill()  # It may have been refused a place in the job.
        return self._process.wait()


def ending_in_words(status: int) -> str:
    """This function words an exit status of a shell's or of Python's: "with status 1", or "by the signal SIGSEGV"."""
    with suppress(ValueError):
        return f"by the signal {signal.Signals(-status if status < 0 else status - _SHELL_SIGNAL_BASE).name}"
    return f"with status {status}"


def handle_of(descriptor: int) -> int:
    """This function returns the number by which a child knows a shared descriptor."""
    if sys.platform == "win32":
        import msvcrt

        return msvcrt.get_osfhandle(descriptor)
    return descriptor


def descriptor_of(handle: int) -> int:
    """This function turns a `handle_of` back into a descriptor, which the child's own children do not inherit."""
    if sys.platform == "win32":
        import msvcrt

        handle = msvcrt.open_osfhandle(handle, 0)
    os.set_inheritable(handle, False)
    return handle


if sys.platform == "win32":
    import ctypes
    import struct

    _EXTENDED_LIMITS, _KILL_ON_CLOSE, _SET_QUOTA_AND_TERMINATE = 9, 0x2000, 0x0101
    _LIMITS = struct.Struct("qqINNINII0q6Q4N")  # This is JOBOBJECT_EXTENDED_LIMIT_INFORMATION.

    class _Job:
        """A `_Job` is a job object, whose processes Windows kills when its last handle is closed."""

        def __init__(self, pid: int) -> None:
            self._kernel = kernel = ctypes.WinDLL("kernel32")
            self._handle = kernel.CreateJobObjectW(None, None)
            limits = _LIMITS.pack(0, 0, _KILL_ON_CLOSE, *[0] * 16)
            kernel.SetInformationJobObject(self._handle, _EXTENDED_LIMITS, limits, len(limits))
            process = kernel.OpenProcess(_SET_QUOTA_AND_TERMINATE, False, pid)
            kernel.AssignProcessToJobObject(self._handle, process)
            kernel.CloseHandle(process)

        def close(self) -> None:
            if self._handle:
                self._kernel.CloseHandle(self._handle)
                self._handle = 0
