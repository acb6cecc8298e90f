"""This module waits on any number of bots' processes, and ends them all in order."""

import os
import select
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from hearts_arena.local.bots.process import CHECK_SECONDS, BotProcess
from hearts_arena.local.messages import Ended, Failed, Message, Note, Quit
from hearts_arena.processes.cores import wait_on

_HURRIED_SECONDS = 2.0
_CHECK_MILLISECONDS = 1000 * CHECK_SECONDS
_READABLE = getattr(select, "POLLIN", 0)


class Poller:
    """A `Poller` gives each process's messages to its handler. After `Ended`, the process is killed and forgotten.

    If it has a `core`, it waits there.
    """

    def __init__(self) -> None:
        self.core: int | None = None
        self._poll = select.poll() if hasattr(select, "poll") else _SocketPoll()
        self._processes: dict[int, BotProcess] = {}
        self._handlers: dict[BotProcess, Callable[[Message], None]] = {}
        self._before_kill: dict[BotProcess, Callable[[], object]] = {}
        self._checked_at = 0.0
        self._is_closing = self._is_hurried = False
        self._terminal = _terminal_modes()

    def add(
        self, process: BotProcess, handler: Callable[[Message], None], before_kill: Callable[[], object] | None = None
    ) -> None:
        self._handlers[process] = handler
        self._processes[process.fileno()] = process
        self._poll.register(process.fileno(), _READABLE)
        if before_kill is not None:
            self._before_kill[process] = before_kill

    def wait(self) -> None:
        """This method waits a moment at most for messages, and hands them on. A user with an event loop needs none."""
        if self._processes:
            self._read_each(wait_on(self.core, self._poll.poll, _CHECK_MILLISECONDS))
        if time.monotonic() - self._checked_at >= CHECK_SECONDS:
            self.check()

    def read(self, milliseconds: int = 0) -> None:
        """This method hands on the messages that have come. It looks anew, since `check` may just have taken them."""
        if self._processes:
            self._read_each(self._poll.poll(milliseconds))

    def check(self) -> None:
        self._checked_at = now = time.monotonic()
        self.read()  # An answer that came while this process was busy is not late.
        for process in list(self._handlers):
            self._hand_on(process, process.check(now))

    def close(self, at_once: bool) -> None:
        """This method gives the processes a while to end by themselves, and kills them. Ctrl-C cuts that short."""
        self._is_closing, self._is_hurried, began = True, at_once, time.monotonic()
        try:
            for process in self._handlers:
                process.dismiss(at_once)
            while (waited := time.monotonic() - began) < (_HURRIED_SECONDS if at_once else float("inf")):
                if not any(waited < process.leaving_seconds for process in self._handlers):
                    break
                self.wait()
        finally:
            for process in list(self._handlers):
                self._remove(process)
            _restore_terminal(self._terminal if at_once else None)

    def _read_each(self, readable: list[tuple[int, int]]) -> None:
        for descriptor, _ in readable:
            process = self._processes[descriptor]
            self._hand_on(process, process.read())

    def _hand_on(self, process: BotProcess, messages: list[Message]) -> None:
        handler = self._handlers[process]
        for message in messages:
            if is_last := type(message) is Ended:
                self._remove(process)
            if type(message) is Quit and not self._is_closing:
                raise KeyboardInterrupt
            if not self._is_closing or isinstance(message, Failed | Note):
                handler(message)
            elif isinstance(message, Ended) and message.has_traceback and not self._is_hurried:
                handler(Note(message.text, f"Note: {message.text}"))
            if is_last:
                return

    def _remove(self, process: BotProcess) -> None:
        del self._handlers[process]
        if (before_kill := self._before_kill.pop(process, None)) and not self._is_closing:
            before_kill()
        del self._processes[process.fileno()]
        self._poll.unregister(process.fileno())
        process.kill()


class _SocketPoll:
    """A `_SocketPoll` stands in for `select.poll` on Windows. `selectors` would too, but is slower."""

    def __init__(self) -> None:
        self._sockets: set[int] = set()

    def register(self, descriptor: int, events: int) -> None:
        self._sockets.add(descriptor)

    def unregister(self, descriptor: int) -> None:
        self._sockets.remove(descriptor)

    def poll(self, milliseconds: float) -> list[tuple[int, int]]:
        return [(ready, _READABLE) for ready in select.select(self._sockets, [], [], milliseconds / 1000)[0]]


def _terminal_modes() -> list[Any] | None:
    if sys.platform == "win32" or not (os.isatty(0) and os.isatty(1)):
        return None
    import termios

    return termios.tcgetattr(0)


def _restore_terminal(modes: list[Any] | None) -> None:
    """A bot that is killed at its debugger's prompt leaves the terminal with no echo."""
    if sys.platform != "win32" and modes is not None:
        import termios

        with suppress(termios.error, OSError):
            if os.tcgetpgrp(0) == os.getpgrp() and termios.tcgetattr(0) != modes:
                termios.tcsetattr(0, termios.TCSANOW, modes)
