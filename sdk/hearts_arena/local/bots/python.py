"""This module is the supervisor's side of a Python bot's process, whose own side is `local/inside/`."""

import os
import re
import sys
import tempfile
import traceback
from collections.abc import Mapping
from typing import Any

from hearts_arena.driver import is_machinery
from hearts_arena.local.bots.process import BotProcess, ended
from hearts_arena.local.bots.seats import PythonSeatWriter
from hearts_arena.local.inside.watchdog import HUNG_MARK
from hearts_arena.local.messages import Ended, Load, Message, Ready, WaitOn, pack, unpack
from hearts_arena.processes.pipe import FrameReader, Pipe
from hearts_arena.processes.tree import ProcessTree, handle_of
from hearts_arena.table.table import Terms

_FRAME = re.compile(r'^  File "(.*)", line (\d+) in (.*)$', re.MULTILINE)
_CRASH_BYTES = 1 << 16
_EXIT_SECONDS = 1.0


class PythonProcess(BotProcess):
    """A `PythonProcess` has the terminal, so `print` and `breakpoint()` work in it. It keeps its own clocks."""

    seat_writer = PythonSeatWriter
    check_seconds = 0.5
    leaving_seconds = 30.0  # A bot may save what it has learned as it exits.

    def __init__(self, load: Load, environment: Mapping[str, str] | None = None) -> None:
        self._name = load.source.name if load.source else "house bots"
        self._pipe, self._frames = Pipe(), FrameReader()
        self._crash_file = tempfile.TemporaryFile()  # noqa: SIM115 - `kill` closes these.
        self.journal_file = tempfile.TemporaryFile()  # noqa: SIM115
        self._is_ready = False
        self._core: int | None = None
        shared = self._pipe.child_reads, self._pipe.child_writes, self._crash_file.fileno(), self.journal_file.fileno()
        # -P keeps the command's working folder out of the imports.
        command = [sys.executable, "-P", "-m", "hearts_arena.local.inside.main", *map(str, map(handle_of, shared))]
        self.tree = ProcessTree(command, shared, env={**(environment or {}), **os.environ})
        self._pipe.handed_over()
        self.tell(load)

    def fileno(self) -> int:
        return self._pipe.fileno()

    def tell(self, message: object) -> None:
        self._pipe.write(pack(message))

    def welcome(self, terms: Terms, tables: int) -> None:
        self.tell(terms)

    def tell_seats(self, items: list[Any]) -> None:
        self._pipe.write(pack(items))

    def wait_on(self, core: int | None) -> None:
        if core != self._core:
            self._core = core
            self.tell([WaitOn(core)])

    def send(self, response: bytes, clocks_started: float) -> None:
        self._pipe.write(pack((response, clocks_started)))

    def read(self) -> list[Message]:
        if not (data := self._pipe.read()):
            return [self._ending()]
        messages = list(map(unpack, self._frames.feed(data)))
        self._is_ready = self._is_ready or any(isinstance(message, Ready) for message in messages)
        return messages

    def check(self, now: float) -> list[Message]:
        if sys.platform == "win32" and self.tree.status() is not None:
            self.tree.kill()  # Its workers may hold the pipe open.
        return []

    def dismiss(self, at_once: bool) -> None:
        self._pipe.close_output()
        if at_once and self._is_ready:
            self.tree.interrupt()
        elif at_once:  # An import would answer an interrupt with a traceback.
            self.tree.kill()

    def kill(self) -> None:
        super().kill()
        self._pipe.close()
        self._crash_file.close()
        self.journal_file.close()

    def _ending(self) -> Ended:
        self.tree.status(_EXIT_SECONDS)
        status = self.tree.kill()
        self._crash_file.seek(0)
        report = self._crash_file.read(_CRASH_BYTES)
        place = _authors_frames(report.decode(errors="replace"))
        if report.startswith(HUNG_MARK):
            return Ended(f"{self._name} ran out of time and could not be interrupted{place}", True, has_traceback=True)
        moment = "" if self._is_ready else " while it was being loaded"
        ending = ended(f"the process of {self._name}", status, moment + place, never_worked=not self._is_ready)
        return ending._replace(has_traceback=bool(place))


def _authors_frames(report: str) -> str:
    """This function turns faulthandler's report into a traceback of the main thread, without the SDK's frames."""
    threads = [_FRAME.findall(thread) for thread in report.split("\n\n")]
    main: list[tuple[str, str, str]] = next((frames for frames in reversed(threads) if frames), [])
    own = [(file, int(line), name, None) for file, line, name in reversed(main) if not is_machinery(file)]
    return f". It was here:\n{''.join(traceback.format_list(own)).rstrip()}" if own else ""
