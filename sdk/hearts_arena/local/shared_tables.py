"""This module runs tables in the command's own process, where several authors' bots can meet and be watched."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from time import monotonic

from hearts_arena.loading.python import load_bot
from hearts_arena.loading.source import COSTLY_HOUSE_BOTS
from hearts_arena.local.bots.starting import start_bot
from hearts_arena.local.messages import Load, Ready
from hearts_arena.local.piped import PipedPlayer
from hearts_arena.local.plan import Contestant, PlannedGame, PlayedGame
from hearts_arena.local.tables import BATCH_TABLES, GRPC_TABLES, Run, Watching
from hearts_arena.processes.cores import free_core
from hearts_arena.stopwatch import PlainStopwatch
from hearts_arena.table.inline import InlineQueue
from hearts_arena.table.table import Player, Table

_CALLS_PER_STEP = 256
# More games at once make larger batches, but each then takes longer, and Ctrl-C loses them all.
_QUICK_GAME_SECONDS = 4.0


class SharedTables:
    """`SharedTables` call house bots directly. Each other bot has a process for each of its places in a lineup.

    With `cores`, they keep many games going, and let only so many bots think at once. The rest are not on the clock.
    """

    def __init__(self, run: Run, cores: int = 0) -> None:
        self._run = run
        self._cores = self._wanted_tables = cores
        self._watching = run.watching or Watching()
        self._queue = InlineQueue(PlainStopwatch(), run.reporter)
        self._players: dict[int, Player] = {}
        self._piped: dict[int, PipedPlayer] = {}
        self._unflushed: dict[PipedPlayer, None] = {}
        self._running: dict[Table, tuple[int, float]] = {}  # A game has its number, and the time of its start.

    @property
    def tables(self) -> int:
        traits = [player.traits for player in self._piped.values()]
        if None in traits:
            return 0
        if self._run.watching or self._run.tables:
            return 1 if self._run.watching else self._run.tables or 1
        if self._cores:
            return self._wanted_tables
        if any(each and (each.batches_passes or each.batches_plays) for each in traits):
            return BATCH_TABLES
        # Only a gRPC client says for itself whether it can keep several games apart.
        authors = [self._run.contestants[position].source for position in self._piped]
        clients = [source.is_grpc_client for source in authors if source and source.folder]
        return GRPC_TABLES if clients and all(clients) else 1

    @property
    def depth(self) -> int:
        return self.tables

    @property
    def games(self) -> int:
        return len(self._running)

    def traits_of(self, position: int) -> Ready | None:
        return self._piped[position].traits if position in self._piped else None

    def prepare(self, lineup: Sequence[int]) -> None:
        for position in lineup:
            if position not in self._players:
                self._players[position] = self._player(position)

    def has_room(self, game: PlannedGame, may_queue: bool) -> bool:
        piped = [self._piped[position] for position in game.lineup if position in self._piped]
        return self.games < self.tables and all([player.has_room() for player in piped])  # noqa: C419

    def start(self, number: int, game: PlannedGame) -> None:
        players, spectate = [self._players[position] for position in game.lineup], self._watching.spectate
        if self._piped and self.tables == 1 and not self._run.is_parallel:  # Only one process works at a time.
            self._run.poller.core = free_core()
        spectator = spectate(game) if spectate else None
        table = Table(game.game_id(players), self._run.terms, game.secret, players, self._finish, spectator)
        table.replayer, self._running[table] = self._watching.replayer, (number, monotonic())

    def step(self) -> None:
        """This method lets the house bots move, and only then sends prompts, so no bot is charged for their time."""
        queue, unflushed = self._queue, self._unflushed
        if self._watching.on_step is not None:
            self._watching.on_step()
        while True:
            if queue.singles or queue.batches:
                queue.run(_CALLS_PER_STEP)
            elif unflushed and not self._cores:
                unflushed.popitem()[0].flush()
            elif unflushed and (player := self._next_to_think()):
                del unflushed[player]
                player.flush()
            else:
                break
        if self._watching.replayer is not None:
            for table in [table for table in self._running if table.over]:  # A replayer may abandon its table.
                self._finish(table)

    def _next_to_think(self) -> PipedPlayer | None:
        has_core = sum(player.is_thinking for player in self._piped.values()) < self._cores
        return next((player for player in self._unflushed if has_core and not player.is_thinking), None)

    def _finish(self, table: Table) -> None:
        number, started = self._running.pop(table)
        change = 1 if monotonic() - started < _QUICK_GAME_SECONDS else -1
        self._wanted_tables = min(max(self._wanted_tables + change, self._cores), BATCH_TABLES * self._cores)
        self._run.on_played(number, PlayedGame.of(table))

    def _player(self, position: int) -> Player:
        run, contestant = self._run, self._run.contestants[position]
        if contestant.player is not None:
            return contestant.player
        if contestant.source is None or not self._needs_process(contestant):
            driver = load_bot(contestant.source) if contestant.source else contestant.driver
            assert driver is not None
            return self._queue.player(contestant.identity, driver)
        load = Load(contestant.source, checks_spelling=True, focus=self._watching.focus)
        start = partial(start_bot, load, run.tables or GRPC_TABLES, run.environment)
        self._piped[position] = PipedPlayer(contestant.identity, start, run, self._unflushed)
        return self._piped[position]

    def _needs_process(self, contestant: Contestant) -> bool:
        """A house bot that thinks would keep this process from other cores' games, and from timing a command."""
        run = self._run
        if contestant.is_authors or (self._watching.focus and contestant is run.contestants[0]):
            return True
        has_commands = any(each.source and each.source.is_command for each in run.contestants)
        return contestant.identity.bot in COSTLY_HOUSE_BOTS and (run.is_parallel or has_commands)
