"""This module times a Python bot, and breaks into one that hangs, so that a traceback shows where."""

import _thread
import faulthandler
import math
import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from time import perf_counter
from typing import Any

SLACK_SECONDS = 1.0  # A bot that is merely late is left to finish.
HUNG_MARK = b"Timeout"  # It starts the crash file of a process that hung, as it does faulthandler's own report.
_POLL_SECONDS = 0.25
_SIGNAL: int = getattr(signal, "SIGUSR1", None) or getattr(signal, "SIGBREAK", signal.SIGTERM)


class OutOfTime(BaseException):
    """`OutOfTime` is raised inside a bot that hangs. It is no `Exception`, so that most handlers let it through."""


class Watchdog:
    """A `Watchdog` is a stopwatch for the main thread. Once a debugger has been used, it charges nothing more.

    If `OutOfTime` does not bring a bot back, the watchdog writes a traceback to `crash_file` and ends the process.
    """

    def __init__(self, own_bot: str, crash_file: int) -> None:
        self._own_bot = own_bot
        self._crash_file = crash_file
        self._bot: str | None = None
        self._started = self._limit = 0.0
        self._longest_call = math.inf
        self._debugged = False

    def start(self, bot: str, limit: float) -> None:
        self._started = perf_counter()
        self._limit = limit
        self._bot = bot

    def stop(self) -> float:
        self._bot = None
        return 0.0 if self._debugged else perf_counter() - self._started

    def expect(self, longest_call: float) -> None:
        """This method says how many seconds any call may take at most."""
        self._longest_call = longest_call
        self._put_off_last_resort()

    @contextmanager
    def watching(self) -> Iterator[None]:
        done = threading.Event()
        signal.signal(_SIGNAL, self._interrupt)
        self._debugged = "pydevd" in sys.modules  # That is the debugger of PyCharm and VS Code.
        if sys.breakpointhook is sys.__breakpointhook__:
            sys.breakpointhook = self._breakpoint
        thread = threading.Thread(target=self._watch, args=[done], name="hearts-watchdog", daemon=True)
        thread.start()
        try:
            yield
        finally:
            done.set()
            thread.join()
            faulthandler.cancel_dump_traceback_later()

    def _breakpoint(self, *args: Any, **kwargs: Any) -> None:
        import pdb

        if os.environ.get("PYTHONBREAKPOINT") == "0":
            return
        self._debugged = True
        if os.environ.get("PYTHONBREAKPOINT"):
            sys.__breakpointhook__(*args, **kwargs)
        else:
            pdb.Pdb().set_trace(sys._getframe(1))

    def _overdue(self) -> float:
        """This method returns how many seconds ago the running call should have ended."""
        started, limit = self._started, self._limit
        is_timed = self._bot is not None and not self._debugged and started == self._started
        return perf_counter() - started - limit if is_timed else 0.0

    def _put_off_last_resort(self) -> None:
        """C code that holds the interpreter's lock stops this class's thread too, but not faulthandler's."""
        if self._debugged or self._longest_call == math.inf:
            faulthandler.cancel_dump_traceback_later()
        else:
            faulthandler.dump_traceback_later(self._longest_call + 3 * SLACK_SECONDS, file=self._crash_file, exit=True)

    def _watch(self, done: threading.Event) -> None:
        main = threading.main_thread().ident or 0
        while not done.wait(_POLL_SECONDS):
            frame = sys._current_frames().get(main)
            while frame is not None and not self._debugged:  # This is for `pdb.set_trace()`, which skips the hook.
                self._debugged, frame = frame.f_globals.get("__name__") == "bdb", frame.f_back
            self._put_off_last_resort()
            if (overdue := self._overdue()) > 2 * SLACK_SECONDS:
                os.write(self._crash_file, HUNG_MARK + b"\n")
                faulthandler.dump_traceback(self._crash_file)
                os._exit(1)
            if overdue > SLACK_SECONDS:
                interrupt_main_thread(_SIGNAL)

    def _interrupt(self, number: int, frame: Any) -> None:
        while frame is not None and frame.f_globals.get("__name__") != "hearts_arena.driver":
            frame = frame.f_back
        if self._overdue() > SLACK_SECONDS and frame is not None:  # Only within the driver is the exception contained.
            bot, took = self._bot or self._own_bot, perf_counter() - self._started
            raise OutOfTime(
                f"{bot} was still thinking after {took:.0f} s (--no-clock would let it, or in lab allowance=None)"
            )


def interrupt_main_thread(number: int) -> None:
    """This function has the main thread run the handler of a signal."""
    if hasattr(signal, "pthread_kill"):
        signal.pthread_kill(threading.main_thread().ident or 0, number)  # This also ends a sleep or a blocked read.
    else:
        _thread.interrupt_main(signal.Signals(number))
