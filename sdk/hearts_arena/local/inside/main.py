"""This module is the process of a Python bot at home: `python -m hearts_arena.local.inside.main HANDLE...`.

The handles are those of its pipe's two ends, of the file for a crash's traceback, and of its journal. It loads the bot,
and then either answers prompts or runs tables itself, as its supervisor asks.
"""

import atexit
import faulthandler
import io
import signal
import sys
import threading
from contextlib import suppress

from hearts_arena.driver import Driver
from hearts_arena.errors import UserError
from hearts_arena.loading.python import load_bot
from hearts_arena.local.inside.prompts import answer_prompts
from hearts_arena.local.inside.spelling import SpellingCheck
from hearts_arena.local.inside.supervisor import Supervisor
from hearts_arena.local.inside.tables import run_tables
from hearts_arena.local.inside.watchdog import Watchdog, interrupt_main_thread
from hearts_arena.local.messages import Ended, Load, Note, OpenTables, Quit, Ready
from hearts_arena.processes.tree import descriptor_of

_THREADS_SECONDS = 0.5


def main(reads: int, writes: int, crash_file: int, journal_file: int) -> None:
    # Several bots share these streams, so each writes whole lines, even under PYTHONUNBUFFERED.
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace", line_buffering=True, write_through=False)
    faulthandler.enable(crash_file)
    # The supervisor's interrupt may come at any moment of the exit, and is no fault of the bot's.
    sys.excepthook = lambda kind, *more: None if kind is KeyboardInterrupt else sys.__excepthook__(kind, *more)
    supervisor = Supervisor(reads, writes)
    try:
        with suppress(EOFError, BrokenPipeError):
            try:
                _serve(supervisor, crash_file, journal_file)
            except UserError as error:
                supervisor.send(Ended(str(error), never_worked=True))
            except KeyboardInterrupt:
                supervisor.send(Quit())
    finally:
        _stop_waiting_for_threads_soon()


def _serve(supervisor: Supervisor, crash_file: int, journal_file: int) -> None:
    load: Load = supervisor.receive()
    spelling = SpellingCheck(lambda text: supervisor.send(Note(text, text)))
    driver = _loaded(load, spelling)
    supervisor.send(Ready() if driver is None else _traits_of(driver))
    watchdog = Watchdog(load.source.name if load.source else "", crash_file)
    with watchdog.watching():
        if isinstance(supervisor.peek(), OpenTables):
            run_tables(supervisor, driver, watchdog, journal_file, spelling.game_over)
        else:
            assert driver is not None
            answer_prompts(supervisor, driver, watchdog, spelling.game_over)


def _traits_of(driver: Driver) -> Ready:
    return Ready(driver.bot_class.__name__, driver.batches_passes, driver.batches_plays, driver.wants_round_results)


def _loaded(load: Load, spelling: SpellingCheck) -> Driver | None:
    if load.source is None:
        return None
    if load.focus is not None:
        from hearts_arena.local.inside.focus import focused
    if load.checks_spelling and load.source.folder is not None:
        spelling.begin(load.source.folder)
    driver = load_bot(load.source)
    return driver if load.focus is None else focused(driver, load.focus)


def _stop_waiting_for_threads_soon() -> None:
    """This function lets Python exit as usual, with `atexit` and flushed files, though a thread of the bot's lives on.

    Python waits for such threads first. If that takes long, the wait is broken into, as Ctrl-C would do.
    """

    def give_up() -> None:
        if not waited.wait(_THREADS_SECONDS):
            interrupt_main_thread(signal.SIGINT)

    def on_interrupt(number: int, frame: object) -> None:
        if not waited.is_set():
            raise KeyboardInterrupt

    waited = threading.Event()
    sys.unraisablehook = lambda failure: failure.exc_type is KeyboardInterrupt or sys.__unraisablehook__(failure)
    signal.signal(signal.SIGINT, on_interrupt)
    atexit.register(waited.set)
    if any(not thread.daemon for thread in threading.enumerate() if thread is not threading.main_thread()):
        threading.Thread(target=give_up, daemon=True).start()


if __name__ == "__main__":
    main(*(descriptor_of(int(handle)) for handle in sys.argv[1:]))
