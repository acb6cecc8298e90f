"""This module defines the games that are played at home: who plays, what is planned, and what comes back."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from hashlib import sha256
from random import Random, SystemRandom
from typing import NamedTuple, TypeVar

from hearts_arena.driver import Driver
from hearts_arena.loading.source import BotSource
from hearts_arena.records import GameRecord, SeatRecord
from hearts_arena.rules.dealing import secret_from_seed
from hearts_arena.table.table import Player, Table

FILLER = "house:steady"  # It takes the empty seats of local games.
_T = TypeVar("_T")


@dataclass(frozen=True)
class Contestant:
    """A `Contestant` is the bot of a `source`, a `driver` that is called in this process, or any other `player`."""

    identity: SeatRecord
    source: BotSource | None = None
    driver: Driver | None = None
    player: Player | None = None

    @classmethod
    def of(cls, source: BotSource) -> Contestant:
        return cls(SeatRecord(source.name, source.version, params=dict(source.params)), source)

    @property
    def is_authors(self) -> bool:
        """This property tells whether the bot is an author's, and so needs a process of its own."""
        return self.source is not None and not self.source.is_house


class PlannedGame(NamedTuple):
    """A `PlannedGame` has the secret of its deals, and for each seat a position in a list of contestants."""

    secret: bytes
    lineup: tuple[int, ...]

    def game_id(self, players: Sequence[Player]) -> str:
        """This method returns the same id whenever the same bots meet on the same deals, in every release."""
        text = f"(Fixture(secret={self.secret!r}, lineup={self.lineup!r}), {[each.identity for each in players]!r})"
        return sha256(text.encode()).hexdigest()[:16]


class SeatCounts(NamedTuple):
    """`SeatCounts` are what a table knows of a seat beyond the record."""

    decisions: int
    seconds: float
    queens: int
    moons: int
    faults: int
    forfeited: bool


class PlayedGame(NamedTuple):
    """A `PlayedGame` is what is kept of a table."""

    record: GameRecord
    seats: tuple[SeatCounts, ...]

    @classmethod
    def of(cls, table: Table) -> PlayedGame:
        counts = [SeatCounts(s.decisions, s.seconds, s.queens, s.moons, s.faults, s.forfeited) for s in table.seats]
        return cls(table.record(), tuple(counts))


def seated(players: Sequence[_T], secret: bytes) -> list[_T]:
    """This function returns the players in the order that a game's secret gives them."""
    return Random(b"seating" + secret).sample(players, len(players))


def seeded_games(seed: int, games: int, lineup: Sequence[int]) -> Iterator[PlannedGame]:
    for number in range(games):
        secret = secret_from_seed(seed, number)
        yield PlannedGame(secret, tuple(seated(lineup, secret)))


def fresh_seed() -> int:
    """This function returns a seed that is short enough to type again."""
    return SystemRandom().randrange(10**9)
