"""This module plays games between one set of bots, for `lab.play` and `hearts play`."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from hearts_arena.errors import as_value_errors
from hearts_arena.lab.games import GameSummary, Row, rows_of, summary_of
from hearts_arena.lab.running import Settings, at_least, logged, terms_of
from hearts_arena.local.entries import NamedBot, find_entries, listed
from hearts_arena.local.plan import FILLER, Contestant, PlayedGame, seeded_games
from hearts_arena.local.runner import GameRunner
from hearts_arena.local.summary import BotSummary
from hearts_arena.local.tables import Watching
from hearts_arena.records import SeatRecord
from hearts_arena.rules.variants import STANDARD, Rules


@dataclass(frozen=True)
class BotResult:
    """A `BotResult` sums up one bot's `seats` in all games. `low` and `high` bound its points a round, at 95%."""

    bot: str
    version: str
    params: dict[str, str]
    seats: int
    wins: int
    queens: int
    moons: int
    faults: int
    forfeits: int
    rounds: int
    points_per_round: float
    low: float | None
    high: float | None
    decisions: int
    seconds: float = field(compare=False)


@dataclass(frozen=True)
class PlayResult:
    """A `PlayResult` has each game in the order planned, and the `bots` with the fewest points a round first."""

    seed: int
    bots: list[BotResult]
    interrupted: bool
    games: list[GameSummary] = field(repr=False)

    def rows(self) -> list[Row]:
        """This method returns one flat dict for each seat of each game."""
        return rows_of(self.games)


def play(
    bots: Sequence[NamedBot],
    games: int = 1,
    seed: int | None = None,
    rules: Rules = STANDARD,
    *,
    allowance: float | None = 1.0,
    bank: float = 10.0,
    jobs: int | None = None,
    record: str | os.PathLike[str] | None = None,
    progress: bool = True,
) -> PlayResult:
    """This function plays games between bots, in seats that change. `house:steady` takes the empty ones."""
    settings = Settings.of(terms_of(rules, allowance, bank), seed, jobs, record, progress)
    bots, games, kept = listed(bots), at_least(1, games, "games"), list[GameSummary]()
    if len(bots) > rules.players:
        raise ValueError(f"{len(bots)} bots cannot sit in {rules.players} seats: lab.tournament takes any number")
    with as_value_errors():
        entries = find_entries([*bots, *[FILLER] * (rules.players - len(bots))])
        seats = [(entry.label, Contestant.of(entry.source)) for entry in entries]
        results, interrupted = play_games(
            seats, games, settings, lambda number, game, labels: kept.append(summary_of(game, labels))
        )
    return PlayResult(settings.seed, results, interrupted, kept)


def play_games(
    seats: Sequence[tuple[str, Contestant]],
    games: int,
    settings: Settings,
    on_game: Callable[[int, PlayedGame, list[str]], None],
    tables: int | None = None,
    watching: Watching | None = None,
) -> tuple[list[BotResult], bool]:
    """This function plays labelled contestants, and returns their sums and whether Ctrl-C stopped it.

    `on_game` is given each game with its number in the record file, and its seats' labels.
    """
    contestants, labels = [each for _, each in seats], {each.identity: label for label, each in seats}
    summaries = {identity: BotSummary() for identity in labels}
    jobs = min(settings.jobs, games)
    with (
        logged(settings, games) as log,
        GameRunner(contestants, settings.terms, log.reporter, tables=tables, jobs=jobs, watching=watching) as runner,
    ):
        for _, played in runner.play(seeded_games(settings.seed, games, range(len(seats)))):
            log.add(played.record)
            for identity, summary in summaries.items():
                summary.add(played, [index for index, seat in enumerate(played.record.seats) if seat == identity])
            on_game(log.earlier + log.games, played, [labels[seat] for seat in played.record.seats])
    ranked = sorted((item for item in summaries.items() if item[1].seats), key=lambda item: item[1].points.value)
    return [_result(labels[identity], identity, summary) for identity, summary in ranked], log.interrupted


def _result(label: str, identity: SeatRecord, summary: BotSummary) -> BotResult:
    points, low, high = summary.points.rounded()
    return BotResult(
        bot=label,
        version=identity.version,
        params=identity.params,
        seats=summary.seats,
        wins=summary.wins,
        queens=summary.queens,
        moons=summary.moons,
        faults=summary.faults,
        forfeits=summary.forfeits,
        rounds=int(summary.points.rounds),
        points_per_round=points,
        low=low,
        high=high,
        decisions=summary.decisions,
        seconds=round(summary.seconds, 6),
    )
