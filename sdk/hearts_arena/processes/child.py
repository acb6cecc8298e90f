"""This module starts, watches and ends a child process, which never outlives its parent."""

import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, Self

_TETHER = Path(__file__).with_name("tether.py")
_WATCH_SECONDS = 0.1


class Child(subprocess.Popen[bytes]):
    """A child runs in a process group of its own, so Ctrl-C does not reach it and the parent can stop things in order.

    On Linux the child is killed if the parent is. That tie is to the calling thread, which must outlive the child.
    With `guarded`, which needs POSIX, all that the child has started is then killed too. A `with` block ends by
    killing the child. The other options are those of `subprocess.Popen`.
    """

    def __init__(self, command: Sequence[str], *, guarded: bool = False, **options: Any) -> None:
        self._guard: subprocess.Popen[bytes] | None = None
        options.setdefault("stdin", subprocess.DEVNULL)
        if sys.platform == "win32":
            options["creationflags"] = subprocess.CREATE_NEW_PROCESS_GROUP
        else:
            options["start_new_session"] = True
        if sys.platform == "linux":
            command = [sys.executable, "-I", "-S", str(_TETHER), str(os.getpid()), *command]
        super().__init__(command, **options)
        if guarded:
            try:
                self._guard = _start_guard(self.pid)
            except OSError:
                self.stop()
                raise

    def __exit__(self, *failure: Any) -> None:
        self.stop()
        super().__exit__(*failure)

    def signal_group(self, number: int) -> None:
        """This method signals the child and all that it started, unless the child has been reaped. It needs POSIX."""
        if self.returncode is None:
            with suppress(ProcessLookupError):
                os.killpg(self.pid, number)

    def stop(self, patience: float = 0) -> None:
        """This method asks the child to end, and after `patience` seconds kills it with all that it started."""
        if patience and self.poll() is None:
            self.terminate()
            with suppress(subprocess.TimeoutExpired):
                self.wait(patience)
        self.kill_group()
        if self._guard is not None:
            self._guard.wait()
        self.wait()

    def kill_group(self) -> None:
        """This method kills the child and all that it started, and does not wait. `has_gone` says when that is done."""
        if hasattr(os, "killpg"):
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self.pid, signal.SIGKILL)
        # The guard goes before the child is reaped, since the group's id can then become a stranger's.
        if self._guard is not None and self._guard.stdin is not None:
            self._guard.kill()
            self._guard.stdin.close()
        self.kill()

    def has_gone(self) -> bool:
        """This method reaps the child and its guard, and returns whether both have ended."""
        return (self._guard is None or self._guard.poll() is not None) and self.poll() is not None


def _start_guard(group: int) -> subprocess.Popen[bytes]:
    """A guard kills a process group when its input closes. It stands outside that group, which may be paused."""
    command = ["/bin/sh", "-c", f"read -r nothing; kill -s KILL -- -{group}"]
    quiet = subprocess.DEVNULL
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet, cwd="/", start_new_session=True)


class Supervisor:
    """A supervisor starts a child, and after `keep_running` starts it again whenever it dies.

    Two starts are at least `pause` seconds apart. A `with` block ends by stopping the child, which has `patience`
    seconds to end by itself.
    """

    def __init__(self, start: Callable[[], Child], *, pause: float, patience: float) -> None:
        self._start = start
        self._pause = pause
        self._patience = patience
        self._thread: threading.Thread | None = None
        self._stopping = threading.Event()
        self._lock = threading.RLock()  # A signal handler may take it while its own thread holds it.
        self._was_signalled = False
        self._started_at = time.monotonic()
        self.child = start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *failure: object) -> None:
        self._stopping.set()
        if self._thread is not None and self._thread.is_alive():
            self._thread.join()
        else:
            self.child.stop(self._patience)

    def keep_running(self, on_death: Callable[[int], None], on_look: Callable[[], None] = lambda: None) -> None:
        """This method begins to watch the child.

        `on_death` is given its exit status before each restart, and `on_look` is called several times a second.
        """
        watch = partial(self._watch, on_death, on_look)
        self._thread = threading.Thread(target=watch, name="hearts-supervisor", daemon=True)
        self._thread.start()

    def end_with(self, signal_number: int) -> None:
        """This method passes a signal on to the child, which is not started again. A signal handler may call it."""
        with self._lock:
            self._was_signalled = True
            self.child.send_signal(signal_number)

    def wait(self) -> None:
        """This method returns once `end_with` has been called and the child has ended."""
        while not self._was_signalled or self.child.poll() is None:
            time.sleep(_WATCH_SECONDS)

    def _watch(self, on_death: Callable[[int], None], on_look: Callable[[], None]) -> None:
        while not self._stopping.wait(_WATCH_SECONDS):
            on_look()
            with self._lock:
                may_restart = not self._was_signalled and time.monotonic() - self._started_at >= self._pause
                if may_restart and (status := self.child.poll()) is not None:
                    on_death(status)
                    self._started_at = time.monotonic()
                    self.child = self._start()
        # A child is tied to the thread that started it, so this thread must not end first.
        self.child.stop(self._patience)
