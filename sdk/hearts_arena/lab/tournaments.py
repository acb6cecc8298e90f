"""This module rates any number of bots as a ladder would, for `lab.tournament` and `hearts tournament`."""

import os
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from hearts_arena.errors import Remark, UserError, as_value_errors
from hearts_arena.lab.games import GameSummary, Row, rows_of, summary_of
from hearts_arena.lab.running import Settings, at_least, logged, terms_of
from hearts_arena.lab.schedule import groups
from hearts_arena.loading.source import find_bot
from hearts_arena.local.entries import Entry, NamedBot, find_entries, listed
from hearts_arena.local.plan import FILLER, Contestant, PlayedGame
from hearts_arena.local.runner import GameRunner
from hearts_arena.local.summary import BotSummary
from hearts_arena.rating.pairs import PairCounter
from hearts_arena.rules.variants import STANDARD, Rules

GAMES_EACH = 500
MAX_BOTS = 10_000


@dataclass(frozen=True)
class Standing:
    """A `Standing` is one bot's row, with the keys of `hearts ladder --json` that have a meaning at home."""

    rank: int
    best_rank: int
    worst_rank: int
    bot: str
    version: str
    params: dict[str, str]
    elo: float
    low: float
    high: float
    games: int
    win_rate: float
    points_per_round: float
    faults: int
    forfeits: int


@dataclass(frozen=True)
class HeadToHead:
    """A `HeadToHead` has the share of its `meetings` in which a bot placed above an opponent. A draw counts half."""

    bot: str
    opponent: str
    meetings: int
    score: float


@dataclass(frozen=True)
class TournamentResult:
    """A `TournamentResult` counts its `games`, and has the `standings` with the best first."""

    games: int
    seed: int
    standings: list[Standing]
    interrupted: bool
    head_to_head: list[HeadToHead] = field(repr=False)
    _games: list[GameSummary] = field(default_factory=list, repr=False)

    def rows(self) -> list[Row]:
        """This method returns one flat dict for each seat of each game."""
        return rows_of(self._games)


def tournament(
    bots: Sequence[NamedBot],
    games: int | None = None,
    seed: int | None = None,
    rules: Rules = STANDARD,
    *,
    allowance: float | None = 1.0,
    bank: float = 10.0,
    jobs: int | None = None,
    record: str | os.PathLike[str] | None = None,
    progress: bool = True,
) -> TournamentResult:
    """This function rates bots on balanced tables and shared deals. `games` is in all, rounded up to whole deals."""
    settings = Settings.of(terms_of(rules, allowance, bank), seed, jobs, record, progress)
    games, kept = None if games is None else at_least(1, games, "games"), list[GameSummary]()
    with as_value_errors():
        result = rate_entries(
            find_entries(listed(bots)), games, settings, lambda game, labels: kept.append(summary_of(game, labels))
        )
    return replace(result, _games=kept)


def rate_entries(
    entries: Sequence[Entry],
    games: int | None,
    settings: Settings,
    on_game: Callable[[PlayedGame, list[str]], None] = lambda game, labels: None,
) -> TournamentResult:
    """This function plays a tournament. `on_game` is given each game, with its seats' labels."""
    players = settings.terms.rules.players
    entries = _field(entries, players)
    deals = -(-GAMES_EACH // players) if games is None else -(-games // len(entries))
    tally = _Tally(entries, players)
    with logged(settings, deals * len(entries)) as log:
        for members, planned in groups(len(entries), players, deals, settings.seed):
            contestants = [Contestant.of(entries[member].source) for member in members]
            jobs = min(settings.jobs, deals * len(members))
            with GameRunner(contestants, settings.terms, log.reporter, jobs=jobs, mixed=True) as runner:
                for game, played in runner.play(planned):
                    labels = [entries[members[position]].label for position in game.lineup]
                    tally.add(played, labels)
                    on_game(played, labels)
                    log.add(played.record)
    standings = tally.standings()
    return TournamentResult(log.games, settings.seed, standings, log.interrupted, tally.head_to_head(standings))


def _field(entries: Sequence[Entry], players: int) -> list[Entry]:
    """This function returns each bot once, and `house:steady` as often as is needed to fill a table."""
    distinct = {(entry.source.name, entry.source.version): entry for entry in entries}
    if not 1 <= len(distinct) <= MAX_BOTS:
        raise UserError(f"a tournament takes from 1 to {MAX_BOTS:,} bots, not {len(distinct):,}")
    for entry in entries if len(distinct) < len(entries) else ():
        if (kept := distinct[entry.source.name, entry.source.version]) is not entry:
            warnings.warn(Remark(f"the same bot is given twice, and plays once as {kept.label}"), stacklevel=4)
    return [*distinct.values(), *[Entry(FILLER, find_bot(FILLER))] * (players - len(distinct))]


class _Seat(NamedTuple):
    version: str  # This is a label, since two bots can have one version.
    place: int


class _Tally:
    """A `_Tally` holds a tournament's sums, by the bots' labels."""

    def __init__(self, entries: Sequence[Entry], players: int) -> None:
        self._sources = {entry.label: entry.source for entry in entries}
        self._players = players
        self._summaries = {label: BotSummary() for label in self._sources}
        self._pairs = PairCounter()

    def add(self, game: PlayedGame, labels: list[str]) -> None:
        for label in dict.fromkeys(labels):
            self._summaries[label].add(game, [seat for seat, other in enumerate(labels) if other == label])
        self._pairs.add(list(map(_Seat, labels, game.record.places)))

    def standings(self) -> list[Standing]:
        """This method ranks the bots that have played. Without `house:steady`, their mean is at 1500."""
        from hearts_arena.rating.fit import RankRanges, fit  # `hearts play` does without numpy.

        labels, estimates = self._pairs.counts.versions, fit(self._pairs.counts, {}, FILLER, self._players)
        intervals = {label: (elo - margin, elo + margin) for label, (elo, margin) in estimates.items()}
        ranges, standings = RankRanges([intervals[label] for label in labels]), []
        for rank, label in enumerate(sorted(labels, key=lambda label: (-round(estimates[label].elo, 1), label)), 1):
            source, summary, (low, high) = self._sources[label], self._summaries[label], intervals[label]
            best, worst = ranges.ranks(low, high)
            standing = Standing(
                rank=rank,
                best_rank=min(best, rank),
                worst_rank=max(worst, rank),
                bot=label,
                version=source.version,
                params=dict(source.params),
                elo=round(estimates[label].elo, 1),
                low=round(low, 1),
                high=round(high, 1),
                games=summary.points.games,
                win_rate=round(summary.wins / summary.seats, 4),
                points_per_round=round(summary.points.value, 2),
                faults=summary.faults,
                forfeits=summary.forfeits,
            )
            standings.append(standing)
        return standings

    def head_to_head(self, standings: Sequence[Standing]) -> list[HeadToHead]:
        """This method lists each pair that has met from both sides, in the order of the standings."""
        found, ranks, counts = [], {row.bot: row.rank for row in standings}, self._pairs.counts
        for first, second, meetings, score in zip(counts.first, counts.second, counts.games, counts.score, strict=True):
            bot, opponent, share = counts.versions[first], counts.versions[second], score / meetings
            found.append(HeadToHead(bot, opponent, int(meetings), round(share, 4)))
            found.append(HeadToHead(opponent, bot, int(meetings), round(1 - share, 4)))
        return sorted(found, key=lambda each: (ranks[each.bot], ranks[each.opponent]))
