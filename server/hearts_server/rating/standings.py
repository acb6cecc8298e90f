"""This module turns a ladder's tally and fit into ranked rows."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from hearts_arena.rating.fit import ANCHOR_ELO, FIELD_SPREAD, Estimate, RankRanges
from hearts_server.core.directory import Directory
from hearts_server.core.model import HOUSE_OWNER, Bot, Ladder
from hearts_server.rating.tally import Tally, Totals

PROVISIONAL_GAMES = 100
ABSENT_SECONDS = 7 * 24 * 3600
_NOT_YET_FITTED = Estimate(ANCHOR_ELO, 2 * FIELD_SPREAD)


@dataclass
class Standing:
    """A standing is one bot's row. Its fields are those of the protocol's `Standing`."""

    rank: int
    best_rank: int
    worst_rank: int
    bot: str
    owner: str
    version: str
    elo: float
    low: float
    high: float
    games: int
    win_rate: float
    points_per_round: float
    running_elo: float
    provisional: bool
    absent: bool
    resting: bool
    bot_id: str
    version_id: str
    version_number: int


@dataclass(frozen=True, eq=False)
class Standings:
    games: int
    rows: tuple[Standing, ...]

    @cached_property
    def by_bot(self) -> dict[str, Standing]:
        return {row.bot_id: row for row in self.rows}


class Rating(NamedTuple):
    """A rating is a fitted Elo and its interval, rounded as they are shown."""

    elo: float
    low: float
    high: float


class _Entry(NamedTuple):
    bot: Bot
    totals: Totals
    rating: Rating
    provisional: bool
    absent: bool

    @property
    def is_established(self) -> bool:
        return not (self.provisional or self.absent)


def rating_of(estimate: Estimate | None) -> Rating:
    elo, margin = estimate or _NOT_YET_FITTED
    return Rating(round(elo, 1), round(elo - margin, 1), round(elo + margin, 1))


def is_resting(ladder: Ladder, games: int) -> bool:
    """This function returns whether a version with so many games now plays only now and then."""
    return games >= ladder.full_speed_games and ladder.finals is None


def rank(ladder: Ladder, directory: Directory, tally: Tally, estimates: Mapping[str, Estimate]) -> Standings:
    """This function ranks each bot's active version by fitted Elo.

    A lucky start must not win a high place, so provisional and absent bots come last, and do not widen the others'
    ranges of ranks.
    """
    entries = [_entry(ladder, bot, tally, estimates) for bot in directory.listed]
    entries.sort(key=lambda e: (not e.is_established, not e.totals.games, -e.rating.elo, e.bot.name, e.bot.id))
    established = RankRanges([(entry.rating.low, entry.rating.high) for entry in entries if entry.is_established])
    everyone = RankRanges([(entry.rating.low, entry.rating.high) for entry in entries])
    rows = []
    for position, entry in enumerate(entries, 1):
        bot, totals, (elo, low, high), provisional, absent = entry
        best, worst = (established if entry.is_established else everyone).ranks(low, high)
        seat = directory.seat_of(bot.active)
        row = Standing(
            rank=position,
            best_rank=min(best, position),
            worst_rank=max(worst, position),
            bot=seat.bot,
            owner=seat.owner,
            version=seat.version,
            elo=elo,
            low=low,
            high=high,
            games=totals.games,
            win_rate=totals.win_rate,
            points_per_round=totals.points_per_round,
            running_elo=round(totals.running, 1),
            provisional=provisional,
            absent=absent,
            resting=bot.owner != HOUSE_OWNER and is_resting(ladder, totals.games),
            bot_id=bot.id,
            version_id=bot.active,
            version_number=directory.versions[bot.active].number,
        )
        rows.append(row)
    return Standings(tally.games, tuple(rows))


def _entry(ladder: Ladder, bot: Bot, tally: Tally, estimates: Mapping[str, Estimate]) -> _Entry:
    totals, rating = tally.totals.get(bot.active) or Totals(), rating_of(estimates.get(bot.active))
    if ladder.finals is not None:
        return _Entry(bot, totals, rating, provisional=False, absent=0 < totals.games <= totals.missed)
    # Measured against the ladder's last game, so that one at rest keeps its order.
    absent = totals.games > 0 and tally.last_played - totals.last_played > ABSENT_SECONDS
    return _Entry(bot, totals, rating, totals.games < PROVISIONAL_GAMES, absent)
