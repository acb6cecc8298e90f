"""This module estimates how long finals take, from what their entrants have been measured to cost."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean

from hearts_arena.loading.source import COSTLY_HOUSE_BOTS
from hearts_arena.table.table import Terms
from hearts_server.core.directory import Directory
from hearts_server.core.model import VersionKind
from hearts_server.rating.tally import Totals

# These stand in for what has not been measured.
_USUAL_TABLES = 8  # As `hearts connect` takes.
_USUAL_START_SECONDS = 0.5
_SEARCH_SECONDS = 0.02  # For a decision.
_DECISIONS_PER_POINT = 1.6  # Of the target, for one seat.

# The platform itself adds these. docs/performance.md says how well the estimate fits.
_REFEREE_SECONDS = 35e-6  # For each decision, where many share a message.
_TURN_SECONDS = 6e-4  # For each decision of an upload that has a turn on its core to itself.
_STOP_SECONDS = 0.1
_FIXED_SECONDS = 2.0
_BUSY_SHARE = 0.85  # Of the cores' time, since all the loaded uploads may be waiting for one of them.


@dataclass(frozen=True)
class Cost:
    """A cost is one entrant's means for a game. An upload also takes `start_seconds`, and a remote bot has `tables`."""

    kind: VersionKind
    seconds: float
    decisions: float
    start_seconds: float = 0.0
    tables: int = 1


@dataclass(frozen=True)
class Machines:
    """These figures cover all the nodes that host uploads. `places` is what the one with the fewest loads at once."""

    cores: int
    places: int


def costs_of(
    versions: Sequence[str],
    terms: Terms,
    directory: Directory,
    totals: Mapping[str, Totals],
    start_seconds: Mapping[str, float],
    tables: Mapping[str, int],
) -> list[Cost]:
    """This function gives each version's cost, from its `totals` and from the `tables` that it takes if connected.

    A version that has not played is taken to be like the others. If none has, each is taken to use its whole allowance.
    """
    played = {version: totals[version] for version in versions if version in totals}
    decisions = fmean([each.decisions / each.seats for each in played.values()] or [0]) or (
        _DECISIONS_PER_POINT * terms.rules.target
    )
    kinds = {version: directory.versions[version].kind for version in versions}
    thinking = {version: each.milliseconds / 1000 / each.seats for version, each in played.items()}
    measured = [seconds for version, seconds in thinking.items() if kinds[version] is not VersionKind.HOUSE]
    usual = fmean(measured or [decisions * (terms.clock.allowance if terms.clock else 0)])
    usual_start = fmean(list(start_seconds.values()) or [_USUAL_START_SECONDS])

    def guess(version: str) -> float:
        if kinds[version] is not VersionKind.HOUSE:
            return usual
        return decisions * _SEARCH_SECONDS if directory.seat_of(version).bot in COSTLY_HOUSE_BOTS else 0.0

    return [
        Cost(
            kinds[version],
            thinking[version] if version in thinking else guess(version),
            decisions,
            start_seconds.get(version, usual_start),
            tables.get(version, _USUAL_TABLES),
        )
        for version in versions
    ]


def finals_seconds(games_each: int, costs: Sequence[Cost], players: int, machines: Machines) -> float:
    """This function assumes that uploads share the cores, the house has one more, and remote bots have their own."""
    uploads = [cost for cost in costs if cost.kind is VersionKind.UPLOADED]
    churn = _starts_per_game(games_each, 1 - max(0, len(uploads) - machines.places) / len(costs), players)
    hosted = sum(
        games_each * (cost.seconds + cost.decisions * _TURN_SECONDS * min(1.0, 0.15 + 2 * churn))
        + max(1.0, games_each * churn) * (cost.start_seconds + _STOP_SECONDS)
        for cost in uploads
    )
    referee = games_each * sum(cost.decisions for cost in costs) * _REFEREE_SECONDS
    house = games_each * sum(cost.seconds for cost in costs if cost.kind is VersionKind.HOUSE)
    game = players * sum(cost.seconds for cost in costs) / len(costs)
    remote = [games_each * max(game, cost.seconds) / cost.tables for cost in costs if cost.kind is VersionKind.REMOTE]
    shared = (hosted + referee + house) / (max(1, machines.cores) * _BUSY_SHARE)
    return _FIXED_SECONDS + max(shared, referee, house, *remote)


def _starts_per_game(games_each: int, share_loaded: float, players: int) -> float:
    """This function gives the share of an upload's games that need a fresh start, by a curve through simulations."""
    if share_loaded >= 1:
        return 0.0
    games_loaded = games_each * share_loaded ** (players - 1)  # Of its own, with nobody else to load.
    return float(0.5 / (1 + games_loaded**0.7))
