"""This module shows notes and progress on standard error, for the commands and for `hearts_arena.lab`."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from time import monotonic
from typing import TYPE_CHECKING, TextIO

from hearts_arena.text import printable

if TYPE_CHECKING:
    from rich.console import Console

_PROGRESS_AFTER_SECONDS = 1.0
_REDRAW_SECONDS = 0.25
_PIPED_WIDTH = 10_000


def note(text: str) -> None:
    """This function writes a line to standard error."""
    print(printable(text, keep="\n\t"), file=sys.stderr)


def console(stream: TextIO | None = None) -> Console:
    """This function returns a console that never cuts or wraps what is piped."""
    from rich.console import Console

    stream = stream or sys.stdout
    width = None if stream.isatty() else _PIPED_WIDTH
    return Console(file=stream, width=width, markup=False, emoji=False, highlight=False)


@contextmanager
def progress(total: int, noun: str, enabled: bool = True) -> Iterator[Callable[[int, str], None]]:
    """This context manager gives a function that takes the count so far and a few words to show beside it.

    They appear in a terminal or a notebook once the run proves long.
    """
    started, is_notebook = monotonic(), "ipykernel" in sys.modules
    display: _Bar | _NotebookLine | None = None

    def update(done: int, words: str) -> None:
        nonlocal display
        is_due = display is None and enabled and monotonic() - started > _PROGRESS_AFTER_SECONDS
        if is_due and (is_notebook or sys.stderr.isatty()):
            display = _NotebookLine(total) if is_notebook else _Bar(total, done)
        if display is not None:
            display.show(done, f"{noun} {words}".strip())

    try:
        yield update
    finally:
        if display is not None:
            display.close()


class _Bar:
    def __init__(self, total: int, done: int) -> None:
        from rich import progress as parts

        self._bar = parts.Progress(
            parts.BarColumn(10),
            parts.MofNCompleteColumn(),
            parts.TextColumn("{task.description}", markup=False),
            parts.TimeRemainingColumn(),
            console=console(sys.stderr),
            transient=True,
            redirect_stdout=sys.stdout.isatty(),
        )
        self._task = self._bar.add_task("", total=total, completed=done)
        self._bar.start()

    def show(self, done: int, words: str) -> None:
        self._bar.update(self._task, completed=done, description=words)

    def close(self) -> None:
        self._bar.stop()


class _NotebookLine:
    """A `_NotebookLine` is plain text that is written over, since rich's bar would need widgets in a notebook."""

    def __init__(self, total: int) -> None:
        self._total = total
        self._width = 0
        self._drawn_at = 0.0

    def show(self, done: int, words: str) -> None:
        if monotonic() - self._drawn_at > _REDRAW_SECONDS:
            self._draw(f"{done:,} of {self._total:,} {words}")

    def close(self) -> None:
        self._draw("")

    def _draw(self, line: str) -> None:
        self._drawn_at, self._width = monotonic(), max(self._width, len(line))
        print(f"\r{line:{self._width}}", end="" if line else "\r", file=sys.stderr, flush=True)
