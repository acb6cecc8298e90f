"""This module has what every experiment shares: its settings, its record file, its progress and Ctrl-C."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from operator import index
from pathlib import Path

from hearts_arena.local.faults import FaultReporter
from hearts_arena.local.plan import fresh_seed
from hearts_arena.local.record_file import games_in, recorder
from hearts_arena.processes.cores import MAX_JOBS, usable_cores
from hearts_arena.records import GameRecord
from hearts_arena.rules.variants import Rules, checked_rules
from hearts_arena.table.clock import TimeControl
from hearts_arena.table.table import Terms
from hearts_arena.terminal import note, progress
from hearts_arena.text import count


@dataclass(frozen=True)
class Settings:
    terms: Terms
    seed: int
    jobs: int
    record: Path | None
    shows_progress: bool

    @classmethod
    def of(
        cls,
        terms: Terms,
        seed: int | None,
        jobs: int | None,
        record: str | os.PathLike[str] | None,
        shows_progress: bool = True,
    ) -> "Settings":
        """This method draws a seed if there is none. With no `jobs`, all cores are used."""
        if jobs is not None and not 1 <= _whole(jobs, "jobs") <= MAX_JOBS:
            raise ValueError(f"jobs must be from 1 to {MAX_JOBS}, not {jobs}")
        seed, jobs = fresh_seed() if seed is None else _whole(seed, "seed"), index(jobs or usable_cores())
        return cls(terms, seed, jobs, None if record is None else Path(record), shows_progress)


def terms_of(rules: Rules, allowance: float | None, bank: float) -> Terms:
    return Terms(checked_rules(rules), None if allowance is None else TimeControl(float(allowance), float(bank)))


def at_least(least: int, number: int, name: str) -> int:
    if _whole(number, name) < least:
        raise ValueError(f"{name} must be {least} or more, not {number}")
    return index(number)


def _whole(number: int, name: str) -> int:
    try:
        return index(number)
    except TypeError:
        raise TypeError(f"{name} must be a whole number, not {number!r:.80}") from None


class Log:
    """A `Log` keeps the `games` of an experiment that count. Its record file held `earlier` games before."""

    def __init__(self, keep: Callable[[GameRecord], None], show: Callable[[int, str], None], earlier: int) -> None:
        self.games = 0
        self.earlier = earlier
        self.interrupted = False
        self.reporter = FaultReporter(note)
        self._keep = keep
        self._show = show

    def add(self, *records: GameRecord, words: str = "") -> None:
        """This method shows `words` beside the progress."""
        for record in records:
            self._keep(record)
        self.games += len(records)
        self._show(self.games, words)


@contextmanager
def logged(settings: Settings, games: int, noun: str = "games") -> Iterator[Log]:
    """This context manager opens the record file and shows progress. Ctrl-C ends its block, and nothing more."""
    with recorder(settings.record) as keep, progress(games, noun, settings.shows_progress) as show:
        log = Log(keep, show, games_in(settings.record))
        try:
            yield log
        except KeyboardInterrupt:
            log.interrupted = True
    if log.interrupted:
        note(f"\nStopped after {count(log.games, 'game')}.")
