"""This module plays planned games on this machine, and decides in which process each table runs."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import islice
from time import monotonic
from types import TracebackType

from hearts_arena.local.bots.poller import Poller
from hearts_arena.local.bots.process import CHECK_SECONDS
from hearts_arena.local.faults import FaultReporter
from hearts_arena.local.messages import Ready
from hearts_arena.local.own_tables import OwnTables
from hearts_arena.local.plan import Contestant, PlannedGame, PlayedGame
from hearts_arena.local.shared_tables import SharedTables
from hearts_arena.local.tables import Run, TableGroup, Watching
from hearts_arena.table.table import Terms

# A kind of game is the position of its only author's bot, or one of these.
_SHARED, _HOUSE_ONLY = -1, -2
_FEWEST_PLANNED = 16  # For each job. A job changes from one bot's process to another's about this seldom.
# Until then, no game starts before the last one's result is out, so that what a bot prints stays beside its game.
_GAMES_IN_STEP = 10
_PROCESSES_PER_CORE = 6
_ONE_CORE = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}


class GameRunner:
    """A `GameRunner` plays games between its contestants, and ends their processes when its `with` block ends.

    Each of its `jobs` keeps one core busy. By default a job plays one game at a time, unless a bot takes batches.

    Where the lineups are `mixed`, a process for each bot in each job would be too many, so jobs share them.
    """

    def __init__(
        self,
        contestants: Sequence[Contestant],
        terms: Terms,
        reporter: FaultReporter,
        *,
        tables: int | None = None,
        jobs: int = 1,
        watching: Watching | None = None,
        mixed: bool = False,
    ) -> None:
        self._played: dict[int, PlayedGame] = {}
        environment = _ONE_CORE if jobs > 1 else {}
        self._run = Run(
            contestants, terms, tables, jobs > 1, watching, environment, Poller(), reporter, self._played.__setitem__
        )
        authors = sum(each.is_authors for each in contestants)
        self._is_pooled = mixed and authors > 1
        groups = max(1, min(jobs, _PROCESSES_PER_CORE * jobs // authors)) if self._is_pooled else jobs
        self._cores = [len(range(group, jobs, groups)) * self._is_pooled for group in range(groups)]
        self._jobs: list[dict[int, TableGroup]] = [{} for _ in range(groups)]
        self._shared: list[SharedTables] = []
        self._waiting: dict[int, deque[tuple[int, PlannedGame]]] = {}
        self._kind_of = cache(self._prepare)

    def __enter__(self) -> GameRunner:
        return self

    def __exit__(self, kind: type[BaseException] | None, error: object, trace: TracebackType | None) -> None:
        self._run.poller.close(at_once=kind is not None or any(group.games for group in self._groups))

    def play(self, games: Iterable[PlannedGame]) -> Iterator[tuple[PlannedGame, PlayedGame]]:
        """This method yields each game once it is over, in the order planned."""
        upcoming, planned = enumerate(games), deque[tuple[int, PlannedGame]]()
        while True:
            most = len(self._jobs) * max([_FEWEST_PLANNED, *(4 * group.depth for group in self._groups)])
            for number, game in islice(upcoming, max(0, most - len(planned))):
                planned.append((number, game))
                self._waiting[self._kind_of(frozenset(game.lineup))].append((number, game))
            if not planned:
                return
            if planned[0][0] in self._played:
                while planned and planned[0][0] in self._played:
                    number, game = planned.popleft()
                    yield game, self._played.pop(number)
                continue
            if all(group.tables for group in self._groups):  # No clock runs while another bot is still loading.
                for job in self._jobs:
                    self._start_games(job, may_queue=planned[0][0] >= _GAMES_IN_STEP)
            self._play_a_while()

    def traits_of(self, position: int) -> Ready | None:
        """This method describes the class of a Python bot that has played in a watched game."""
        return self._shared[0].traits_of(position)

    @property
    def _groups(self) -> list[TableGroup]:
        return [group for job in self._jobs for group in job.values()]

    def _prepare(self, lineup: frozenset[int]) -> int:
        """This method returns the kind of a lineup's games, and has every job start what it needs for them."""
        run = self._run
        lineup = frozenset(range(len(run.contestants))) if self._is_pooled else lineup
        sources = [each.source for each in run.contestants]
        authors = {sources.index(sources[position]) for position in lineup if run.contestants[position].is_authors}
        source = sources[min(authors)] if authors else None
        if run.watching or None in sources or len(authors) > 1 or (source and source.is_command):
            kind = _SHARED
        else:
            kind = min(authors, default=_HOUSE_ONLY if run.is_parallel else _SHARED)
        self._waiting.setdefault(kind, deque())
        for job, cores in zip(self._jobs, self._cores, strict=True):
            if kind not in job and kind == _SHARED:
                self._shared.append(SharedTables(run, cores))
                job[kind] = self._shared[-1]
            elif kind not in job:
                job[kind] = OwnTables(run, source)
            job[kind].prepare(sorted(lineup))
        return kind

    def _start_games(self, job: dict[int, TableGroup], may_queue: bool) -> None:
        """This method keeps one group of a job busy. When that has no games left, it takes the earliest that waits."""
        kind = next((kind for kind, group in job.items() if group.games), None)
        if kind is None and (kinds := [kind for kind, waiting in self._waiting.items() if waiting]):
            kind = min(kinds, key=lambda kind: self._waiting[kind][0][0])
        if kind is not None:
            group, waiting = job[kind], self._waiting[kind]
            while waiting and group.has_room(waiting[0][1], may_queue):
                group.start(*waiting.popleft())

    def _play_a_while(self) -> None:
        """This method returns when a game has ended, or after a moment in which a bot may have become ready."""
        played, wait, until = len(self._played), self._run.poller.wait, monotonic() + CHECK_SECONDS
        groups = self._groups
        is_idle = not any(group.games for group in groups)
        while True:
            for group in groups:
                group.step()
            if len(self._played) > played:
                return
            wait()
            if is_idle or monotonic() > until:
                return
