"""Turns a ladder's tally and fit into ranked rows."""

from collections.abc import Mapping
from dataclasses import dataclass

from hearts_server.model import Directory
from hearts_server.rating.fit import ANCHOR_ELO, FIELD_SPREAD, Estimate
from hearts_server.rating.tally import Tally, Totals

PROVISIONAL_GAMES = 100
ABSENT_SECONDS = 7 * 24 * 3600
_NOT_YET_FITTED = Estimate(ANCHOR_ELO, 2 * FIELD_SPREAD)


@dataclass(frozen=True, slots=True, kw_only=True)
class Standing:
    """The fields are those of the protocol's `Standing`."""

    rank: int
    bot: str
    owner: str
    version: str
    elo: float
    low: float
    high: float
    games: int
    running_elo: float
    provisional: bool
    absent: bool
    bot_id: str
    version_id: str
    version_number: int


@dataclass(frozen=True)
class Standings:
    games: int
    rows: tuple[Standing, ...]


def rank(directory: Directory, tally: Tally, estimates: Mapping[str, Estimate]) -> Standings:
    """Each bot's active version by fitted Elo. Luck is not for sale, so the provisional and absent come last."""
    entries = []
    for bot in (bot for bot in directory.bots.values() if not bot.retired):
        totals, estimate = tally.totals.get(bot.active, Totals()), estimates.get(bot.active, _NOT_YET_FITTED)
        provisional = totals.games < PROVISIONAL_GAMES
        # Measured against the ladder's last game, so that one at rest keeps its order.
        absent = totals.games > 0 and tally.last_played - totals.last_played > ABSENT_SECONDS
        order = (provisional or absent, not totals.games, -round(estimate.elo, 1), bot.name, bot.id)
        entries.append((order, bot, totals, estimate, provisional, absent))
    entries.sort(key=lambda entry: entry[0])
    rows = [
        Standing(
            rank=position,
            bot=bot.name,
            owner=directory.owners[bot.owner].name,
            version=directory.versions[bot.active].label,
            elo=round(elo, 1),
            low=round(elo - margin, 1),
            high=round(elo + margin, 1),
            games=totals.games,
            running_elo=round(totals.running, 1),
            provisional=provisional,
            absent=absent,
            bot_id=bot.id,
            version_id=bot.active,
            version_number=directory.versions[bot.active].number,
        )
        for position, (_, bot, totals, (elo, margin), provisional, absent) in enumerate(entries, 1)
    ]
    return Standings(tally.games, tuple(rows))
