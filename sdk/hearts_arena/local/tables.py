"""This module defines what the two ways of running tables at home have in common."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from hearts_arena.local.bots.poller import Poller
from hearts_arena.local.faults import FaultReporter
from hearts_arena.local.messages import Focus
from hearts_arena.local.plan import Contestant, PlannedGame, PlayedGame
from hearts_arena.table.table import Replayer, Spectator, Terms

BATCH_TABLES = 64
GRPC_TABLES = 16


@dataclass(frozen=True)
class Watching:
    """`Watching` says how games are followed: by a spectator each, or along a record with a bot in `focus`.

    `on_step` is called again and again while games run, for a player whose moves come from elsewhere.
    """

    spectate: Callable[[PlannedGame], Spectator] | None = None
    replayer: Replayer | None = None
    focus: Focus | None = None
    on_step: Callable[[], None] | None = None


@dataclass(frozen=True)
class Run:
    """A `Run` is what all the tables of one command share. With no `tables`, each group chooses for its bots.

    `environment` has defaults for Python bots' variables, and `on_played` is given each game with its number.
    """

    contestants: Sequence[Contestant]
    terms: Terms
    tables: int | None
    is_parallel: bool
    watching: Watching | None
    environment: Mapping[str, str]
    poller: Poller
    reporter: FaultReporter
    on_played: Callable[[int, PlayedGame], None]


class TableGroup(Protocol):
    """A `TableGroup` plays games on one core's worth of processes. `tables` is 0 until its bots have started."""

    @property
    def tables(self) -> int: ...

    @property
    def depth(self) -> int:
        """This property is how many games it would like to have at once, running or queued."""

    @property
    def games(self) -> int:
        """This property counts the games that it has been given and has not finished."""

    def prepare(self, lineup: Sequence[int]) -> None:
        """This method starts the processes that games with this lineup need."""

    def has_room(self, game: PlannedGame, may_queue: bool) -> bool:
        """This method tells whether it can start the game, or with `may_queue` keep it for when a table is free."""

    def start(self, number: int, game: PlannedGame) -> None: ...

    def step(self) -> None:
        """This method does all that can be done before waiting for the bots' processes."""
