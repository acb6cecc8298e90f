"""This module supervises tables that run in a Python bot's own process, where no prompt has to cross a pipe."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from time import monotonic

from hearts_arena.errors import UserError
from hearts_arena.loading.python import load_bot
from hearts_arena.loading.source import BotSource
from hearts_arena.local.bots.python import PythonProcess
from hearts_arena.local.journal import SLOT_BYTES, Absent, Journal, Progress, restore
from hearts_arena.local.messages import Ended, Faulted, Load, Message, Note, OpenTables, Play, Played, Ready
from hearts_arena.local.plan import PlannedGame, PlayedGame
from hearts_arena.local.tables import BATCH_TABLES, Run
from hearts_arena.records import Incident
from hearts_arena.stopwatch import PlainStopwatch
from hearts_arena.table.inline import InlineQueue
from hearts_arena.table.table import ForfeitKind, Player

# A process is given games ahead, so that it never waits. A slow one gets few, or other jobs would wait for it.
_MOST_QUEUED = 24
_QUICK_SECONDS = 0.02


@dataclass
class _Given:
    """A `_Given` is a game that the process has been given. It has `moves` if an earlier process began it."""

    number: int
    game: PlannedGame
    moves: bytes | None = None
    faults: list[Incident] = field(default_factory=list)

    @property
    def progress(self) -> Progress | None:
        return None if self.moves is None else Progress(self.moves, tuple(self.faults))


class OwnTables:
    """`OwnTables` seat one author's bot among house bots, or with no `source` only house bots.

    If the process dies, the bot forfeits the games that had begun. If it hangs, that is a time-out, and the games go
    on in a new process.
    """

    def __init__(self, run: Run, source: BotSource | None) -> None:
        self.tables = 0
        self._run = run
        self._source = source
        self._given: dict[int, _Given] = {}  # The keys are slots of the journal.
        self._free_slots: list[int] = []
        self._process: PythonProcess | None = None
        self._journal: Journal | None = None
        self._unsent: list[Play] = []
        self._queued = 1
        self._heard_at = 0.0
        self._has_played = False
        self._launch()

    @property
    def depth(self) -> int:
        return self.tables + self._queued

    @property
    def games(self) -> int:
        return len(self._given)

    def prepare(self, lineup: Sequence[int]) -> None:
        """The one process serves every lineup."""

    def has_room(self, game: PlannedGame, may_queue: bool) -> bool:
        return self.games < (self.depth if may_queue else self.tables)

    def start(self, number: int, game: PlannedGame) -> None:
        self._given[slot := self._free_slots.pop()] = _Given(number, game)
        if self._process is None:
            self._launch()
        elif self._journal is not None:
            self._journal.clear(slot)
            self._unsent.append(Play(slot, game))

    def step(self) -> None:
        if self._unsent and self._process is not None:
            self._process.tell(self._unsent)
            self._unsent = []

    def _launch(self) -> None:
        self._process = PythonProcess(Load(self._source, checks_spelling=True), self._run.environment)
        self._has_played = False
        self._run.poller.add(self._process, self._hear)

    def _hear(self, message: Message) -> None:
        if isinstance(message, Played):
            self._has_played = True
            now = monotonic()
            is_quick = now - self._heard_at < _QUICK_SECONDS * len(message.games)
            self._heard_at, self._queued = now, _MOST_QUEUED if is_quick else 1
            for slot, game in message.games:
                self._finish(slot, game)
        elif isinstance(message, Faulted):
            self._given[message.slot].faults.append(message.fault)
        elif isinstance(message, Note):
            self._run.reporter.report(message.key, message.text)
        elif isinstance(message, Ready):
            self._open_tables(message)
        elif isinstance(message, Ended):
            self._lose_process(message)

    def _open_tables(self, traits: Ready) -> None:
        assert self._process is not None
        if not self.tables:
            self.tables = self._run.tables or (BATCH_TABLES if traits.batches_passes or traits.batches_plays else 1)
            self._free_slots = list(range(self.tables + _MOST_QUEUED))
        slots = self.tables + _MOST_QUEUED
        os.ftruncate(self._process.journal_file.fileno(), slots * SLOT_BYTES)
        self._journal = Journal(self._process.journal_file.fileno(), slots)
        self._process.tell(OpenTables(self._run.contestants, self._run.terms, self.tables, slots))
        self._unsent = [Play(slot, given.game, given.progress) for slot, given in self._given.items()]

    def _finish(self, slot: int, game: PlayedGame) -> None:
        self._free_slots.append(slot)
        self._run.on_played(self._given.pop(slot).number, game)

    def _lose_process(self, ending: Ended) -> None:
        if not self.tables or self._source is None or (ending.never_worked and self._journal is not None):
            raise UserError(ending.text)
        self._run.reporter.ended(ending)
        begun = []
        if self._journal is not None:
            for slot, given in self._given.items():
                if (moves := self._journal.moves(slot)) is not None:
                    given.moves = max(moves, given.moves or b"", key=len)
                    begun.append(slot)
            self._journal.close()
        self._process = self._journal = None
        self._unsent = []
        # A process that gets nowhere loses the games that wait for it, or it would be started for ever.
        for slot in list(self._given) if not (begun or self._has_played) else [] if ending.hung else begun:
            self._finish(slot, self._forfeited(self._given[slot]))
        if self._given:
            self._launch()

    def _forfeited(self, given: _Given) -> PlayedGame:
        """This method plays a game to its end without the author's bot."""
        queue, contestants = InlineQueue(PlainStopwatch(), self._run.reporter), self._run.contestants
        players: list[Player] = [
            Absent(each.identity)
            if each.is_authors or not each.source
            else queue.player(each.identity, load_bot(each.source))
            for each in (contestants[position] for position in given.game.lineup)
        ]
        table = restore(given.game, players, self._run.terms, given.progress or Progress(b"", ()))
        for seat, player in zip(table.seats, players, strict=True):
            if isinstance(player, Absent):
                table.forfeit(seat, ForfeitKind.DISCONNECTED, "the bot's process ended")
        while queue.busy:
            queue.run(1)
        return PlayedGame.of(table)
