"""This module writes all that a command has to say, for a person or as JSON.

A command returns a `Report`, which holds its result in both forms, and `write` picks the form that was asked for. A
command that has several results, or more to do after its result, calls `write` itself.

Results go to standard output, and the rest to standard error. Users' text is never taken for markup or a control code.
"""

from __future__ import annotations

import io
import json
import os
import sys
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, TextIO, TypeAlias

from hearts_arena.errors import Remark
from hearts_arena.terminal import console as console
from hearts_arena.terminal import note as note
from hearts_arena.terminal import progress as progress
from hearts_arena.text import printable, sentence

if TYPE_CHECKING:
    import rich.table
    from rich.console import RenderableType

Json: TypeAlias = dict[str, object]
Text: TypeAlias = "RenderableType | bytes | Iterable[RenderableType]"
"""A `Text` is a line, a table, a series of those, or the bytes of a file."""


_json_stream: TextIO | None = None


@dataclass(frozen=True)
class Report:
    """A `Report` is a result in two forms: `json` for a program, and `text` for a person. Either may be missing.

    A form that is costly to make, or that talks with the person, is given as a function. That function is called only
    if its form is the one to be written.
    """

    json: Json | Callable[[], Json] | None = None
    text: Text | Callable[[], Text | None] | None = None


class JsonItems:
    """A `JsonItems` gathers a long list for a report's JSON form. It stays empty when a person reads the report."""

    def __init__(self) -> None:
        self.items: list[Json] = []

    def add(self, make_item: Callable[[], Json]) -> None:
        if _json_stream is not None:
            self.items.append(make_item())


@dataclass(frozen=True)
class Table:
    """A `Table` sets its numbers to the right. Where the terminal is narrow, only its `text_columns` give way."""

    columns: Sequence[str]
    rows: Iterable[Sequence[object]]
    text_columns: Sequence[str]

    def __rich__(self) -> rich.table.Table:
        import rich.table
        import rich.text

        table = rich.table.Table(box=None, pad_edge=False, header_style="bold")
        for title in self.columns:
            is_text = title in self.text_columns
            table.add_column(title, justify="left" if is_text else "right", no_wrap=not is_text, overflow="fold")
        for row in self.rows:
            table.add_row(*(c if isinstance(c, rich.text.Text) else rich.text.Text(printable(str(c))) for c in row))
        return table


def prepare_streams() -> None:
    """This function has each line shown whole and at once, and spells out any character that the encoding lacks."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace", line_buffering=True, write_through=False)


def show_remarks_as_notes() -> None:
    """This function has each `Remark` of the SDK shown as a note, once. Other warnings are shown as Python does."""
    show_other, shown = warnings.showwarning, set[str]()

    def show(
        message: Warning | str,
        category: type[Warning],
        filename: str,
        lineno: int,
        file: TextIO | None = None,
        line: str | None = None,
    ) -> None:
        if not issubclass(category, Remark):
            show_other(message, category, filename, lineno, file, line)
        elif str(message) not in shown:
            shown.add(str(message))
            note(f"Note: {sentence(str(message))}")

    warnings.simplefilter("always", Remark)
    warnings.showwarning = show


def switch_to_json() -> None:
    """This function keeps standard output for the JSON form of reports.

    From then on all other output goes to standard error, even that of C code and child processes.
    """
    global _json_stream
    sys.stdout.flush()
    _json_stream = os.fdopen(os.dup(1), "w", encoding="ascii")
    os.dup2(2, 1)
    sys.stdout = sys.stderr


def write(report: Report) -> None:
    """This function writes a report, as one line of JSON after `switch_to_json` and otherwise as text."""
    if _json_stream is not None:
        if (data := report.json() if callable(report.json) else report.json) is not None:
            print(json.dumps(data), file=_json_stream, flush=True)
    elif (text := report.text() if callable(report.text) else report.text) is not None:
        _write_text(text)


def _write_text(text: Text) -> None:
    if isinstance(text, str):
        say(text)
    elif isinstance(text, bytes):
        sys.stdout.buffer.write(text)
    elif isinstance(text, Iterable):
        for part in text:
            _write_text(part)
    else:
        console().print(text)


def say(text: str = "") -> None:
    """This function writes a line that a person sees in any case. Beside JSON, it goes to standard error."""
    print(printable(text, keep="\n\t"))


def is_terminal() -> bool:
    """This function says whether reports go as text to a terminal, where they can be redrawn."""
    return _json_stream is None and sys.stdout.isatty()


def can_show(text: str) -> bool:
    return text.encode(sys.stdout.encoding or "ascii", "ignore") != b""


def titled_lines(rows: Mapping[str, str]) -> list[str]:
    """This function puts a title and its text on each line, and leaves out the titles that have no text."""
    width = max(map(len, rows)) + 2
    return [f"{title:<{width}}{text}" for title, text in rows.items() if text]


def listed(names: Sequence[str], most: int = 8) -> str:
    more = len(names) - most
    return ", ".join(names[:most]) + (f" and {more:,} more" if more > 0 else "")


def open_in_browser(url: str, text: str) -> None:
    """This function reports a page's address, and opens it if a person is there. A browser may wait for the page."""
    import threading
    import webbrowser

    write(Report({"web": url}, text))
    if is_terminal():
        threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()
