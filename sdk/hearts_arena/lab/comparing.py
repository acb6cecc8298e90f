"""This module says which of two bots is stronger, for `lab.compare` and `hearts compare`."""

import math
import os
from collections.abc import Sequence
from contextlib import closing
from dataclasses import asdict, dataclass, field

from hearts_arena.errors import as_value_errors
from hearts_arena.lab.games import Row
from hearts_arena.lab.running import Settings, at_least, logged, terms_of
from hearts_arena.local.comparison import Comparison, Interval, Pairing, Total, Verdict
from hearts_arena.local.entries import Entry, NamedBot, find_entries, listed
from hearts_arena.local.paired_games import Match, games_by_deal, pairing_of
from hearts_arena.local.plan import FILLER
from hearts_arena.records import GameRecord
from hearts_arena.rules.variants import MOON, STANDARD, Rules

DEFAULT_MARGIN = 0.1
DEFAULT_MOST_GAMES = 20_000
_DIFFERENCES = 5


@dataclass(frozen=True)
class Gap:
    """A `Gap` is the new bot's figure less the old one's, with its 95% interval. That is None after too few games."""

    difference: float
    low: float | None
    high: float | None


def worded(gap: Gap, digits: int) -> str:
    if gap.low is None or gap.high is None:
        return f"{gap.difference:+z.{digits}f} (too few games to say)"
    return f"{gap.difference:+z.{digits}f} (95%: {gap.low:+z.{digits}f} to {gap.high:+z.{digits}f})"


@dataclass(frozen=True)
class ComparedBot:
    bot: str
    version: str
    params: dict[str, str]
    points_per_round: float | None
    faults: int
    forfeits: int


@dataclass(frozen=True)
class DealDifference:
    """A `DealDifference` has the new bot's `points` less the old one's on one deal, and the round that differed most.

    `new_game` and `old_game` are numbers in the record file, and count from 1 as `round` does.
    """

    deal: int
    points: int
    seat: int
    round: int
    new_game: int
    new_points: int
    old_game: int
    old_points: int


@dataclass(frozen=True)
class CompareResult:
    """A `CompareResult` has the keys of `hearts compare --json`. `differences` are the largest, largest first."""

    verdict: str
    games: int
    seed: int
    margin: float
    points_per_round: Gap
    elo: Gap
    new: ComparedBot
    old: ComparedBot
    against: list[str]
    interrupted: bool
    differences: list[DealDifference] = field(repr=False)
    _pairings: list[Pairing] = field(repr=False)

    def rows(self) -> list[Row]:
        """This method returns one flat dict for each deal."""
        return [
            {"deal": number, "rounds": pairing.rounds}
            | {f"new_{key}": value for key, value in asdict(pairing.new).items()}
            | {f"old_{key}": value for key, value in asdict(pairing.old).items()}
            for number, pairing in enumerate(self._pairings)
        ]


def compare(
    new: NamedBot,
    old: NamedBot,
    *,
    against: NamedBot | Sequence[NamedBot] = FILLER,
    margin: float = DEFAULT_MARGIN,
    max_games: int = DEFAULT_MOST_GAMES,
    seed: int | None = None,
    rules: Rules = STANDARD,
    allowance: float | None = 1.0,
    bank: float = 10.0,
    jobs: int | None = None,
    record: str | os.PathLike[str] | None = None,
    progress: bool = True,
) -> CompareResult:
    """This function plays both bots on the same deals, in every seat, until it is clear which takes fewer points."""
    settings = Settings.of(terms_of(rules, allowance, bank), seed, jobs, record, progress)
    opponents, max_games = listed(against) or [FILLER], at_least(2 * rules.players, max_games, "max_games")
    if not 0 <= margin <= MOON:
        raise ValueError(f"margin must be from 0 to {MOON} points, not {margin}")
    if len(opponents) >= rules.players:
        raise ValueError(f"a table of {rules.players} has room for {rules.players - 1} opponents")
    with as_value_errors():
        return compare_entries(find_entries([new, old, *opponents]), margin, max_games, settings)


def compare_entries(entries: Sequence[Entry], margin: float, max_games: int, settings: Settings) -> CompareResult:
    """This function takes the new bot, the old one, and then the opponents."""
    new, old, *opponents = entries
    match = Match(new.source, old.source, [each.source for each in opponents], settings.terms, settings.seed)
    comparison, differences = Comparison(margin), list[DealDifference]()
    with (
        logged(settings, max_games, "games at most") as log,
        closing(games_by_deal(match, max_games // match.games_per_deal, settings.jobs, log.reporter)) as deals,
    ):
        for deal, games in enumerate(deals):
            comparison.add(pairing := pairing_of(games))
            if points := pairing.new.points - pairing.old.points:
                differences.append(_difference(deal, points, games, log.earlier + log.games + 1))
                differences = sorted(differences, key=lambda each: -abs(each.points))[:_DIFFERENCES]
            log.add(*games, words=f"| gap {worded(_gap(comparison.points), 2)}")
            if comparison.verdict is not Verdict.UNDECIDED:
                break
    new_total, old_total = comparison.totals
    return CompareResult(
        verdict=comparison.verdict.value,
        games=len(comparison.pairings) * match.games_per_deal,
        seed=settings.seed,
        margin=margin,
        points_per_round=_gap(comparison.points),
        elo=_gap(comparison.elo),
        new=_compared(new, new_total),
        old=_compared(old, old_total),
        against=[opponents[seat % len(opponents)].label for seat in range(len(match.opponents))],
        interrupted=log.interrupted,
        differences=differences,
        _pairings=comparison.pairings,
    )


def _difference(deal: int, points: int, games: Sequence[GameRecord], first_number: int) -> DealDifference:
    """This function finds the round that did most to give a deal's difference its sign."""
    rounds = [
        DealDifference(deal, points, seat, number, first, ours.points[seat], first + 1, theirs.points[seat])
        for seat, first in enumerate(range(first_number, first_number + len(games), 2))
        for number, (ours, theirs) in enumerate(
            zip(games[2 * seat].rounds, games[2 * seat + 1].rounds, strict=False), 1
        )
    ]
    return max(rounds, key=lambda each: points * (each.new_points - each.old_points))


def _gap(interval: Interval) -> Gap:
    low, high = (round(end, 4) if math.isfinite(end) else None for end in (interval.low, interval.high))
    return Gap(round(interval.value, 4), low, high)


def _compared(entry: Entry, total: Total) -> ComparedBot:
    source = entry.source
    return ComparedBot(entry.label, source.version, dict(source.params), **asdict(total))
