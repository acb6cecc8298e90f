"""This module makes the reports that watchers get of standings, bots and games.

The fields of each report are also its keys in the JSON routes, so they are public: add to them, and change none.
"""

import json
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from hearts_server.core.directory import Directory
from hearts_server.core.errors import NotFound
from hearts_server.core.model import Ladder, Membership, Version
from hearts_server.ladder.scoreboard import Scoreboard
from hearts_server.rating.results import Result
from hearts_server.rating.standings import Standing, rating_of

MOST_OPPONENTS = 100


@dataclass(frozen=True)
class LadderReport:
    """This report is of a ladder's settings. `parent` is the ladder itself, unless that holds finals.

    The caller has a `membership` if it is an owner, and a name as an `assistant` if it is one.
    """

    settings: Ladder
    parent: Ladder
    games: int
    membership: Membership | None = None
    assistant: str = ""


@dataclass
class StandingReport(Standing):
    """This report adds to a standing whether the bot is online, and its running Elo after each of its latest games."""

    online: bool
    form: list[int]


@dataclass
class SeatReport:
    bot: str
    owner: str
    bot_id: str
    version_id: str
    version_number: int
    place: int
    total: int
    faults: int
    forfeited: bool
    running_elo: float
    change: float


@dataclass
class GameReport:
    """This report has the fields of the protocol's `RatedGame`. A game with a barred bot `counts` for nobody."""

    game_id: str
    number: int
    ended_at: int
    rounds: int
    seats: list[SeatReport]
    counts: bool


@dataclass
class VersionReport:
    version: str
    version_id: str
    version_number: int
    kind: str
    created_at: int
    elo: float
    low: float
    high: float
    running_elo: float
    games: int
    win_rate: float
    points_per_round: float
    rounds: int
    queens: int
    moons: int
    faults: int
    forfeits: int
    seconds_per_decision: float


@dataclass
class OpponentReport:
    """This report covers all the versions of one opponent. `score` is the share of `meetings` won against it."""

    bot: str
    owner: str
    bot_id: str
    meetings: int
    score: float


@dataclass
class HistoryPoint:
    """A point is a bot's rating as the ladder once showed it. `games` counts those of all the bot's versions."""

    at: int
    games: int
    version_number: int
    elo: float
    low: float
    high: float


@dataclass
class BotReport:
    """In this report, `version` and `opponents` are of the one version that was asked for.

    A bot is `barred` if it is disqualified or its owner is banned.
    """

    ladder: str
    bot: str
    owner: str
    bot_id: str
    retired: bool
    barred: bool
    standing: StandingReport | None
    version: VersionReport
    versions: list[VersionReport]
    opponents: list[OpponentReport]
    history: list[HistoryPoint]


def numbered(versions: Sequence[Version], bot_name: str, number: int) -> Version:
    """This function picks one of a bot's `versions`, which are in order. Finals have only the one that was frozen."""
    first, last = versions[0].number, versions[-1].number
    if not first <= number <= last:
        known = f"its versions are numbered {first} to {last}" if last > first else f"it has only version {last} here"
        raise NotFound(f"{bot_name} has no version {number}: {known}")
    return versions[number - first]


def game_report(result: Result, directory: Directory) -> GameReport:
    seats = []
    for seat, running, change in zip(result.seats, result.running, result.changes, strict=True):
        version = directory.versions[seat.version]
        bot = directory.bots[version.bot]
        report = SeatReport(
            bot=directory.bot_name(bot),
            owner=directory.seat_of(bot.active).owner,
            bot_id=bot.id,
            version_id=version.id,
            version_number=version.number,
            place=seat.place,
            total=seat.total,
            faults=seat.faults,
            forfeited=bool(seat.forfeited),
            running_elo=running,
            change=change,
        )
        seats.append(report)
    counts = directory.excluded.isdisjoint(seat.version for seat in result.seats)
    return GameReport(result.game_id, result.number, result.at, result.rounds, seats, counts)


def with_public_names(record: str, directory: Directory) -> str:
    """This function gives the seats of a record, as JSON, the names that their owners and bots now go by."""
    data = json.loads(record)
    for seat in data.get("seats", ()):
        if seat["version_id"] in directory.versions:
            shown = directory.seat_of(seat["version_id"])
            seat.update(bot=shown.bot, version=shown.version, owner=shown.owner)
    return json.dumps(data, separators=(",", ":"))


def version_report(version: Version, board: Scoreboard) -> VersionReport:
    totals, rating = board.totals_of(version.id), rating_of(board.estimates.get(version.id))
    return VersionReport(
        version=board.directory.label(version),
        version_id=version.id,
        version_number=version.number,
        kind=str(version.kind),
        created_at=version.created,
        elo=rating.elo,
        low=rating.low,
        high=rating.high,
        running_elo=round(totals.running, 1),
        games=totals.games,
        win_rate=totals.win_rate,
        points_per_round=totals.points_per_round,
        rounds=totals.rounds,
        queens=totals.queens,
        moons=totals.moons,
        faults=totals.faults,
        forfeits=totals.forfeits,
        seconds_per_decision=round(totals.milliseconds / 1000 / max(1, totals.decisions), 6),
    )


def opponent_reports(version: Version, board: Scoreboard) -> list[OpponentReport]:
    """This function reports on the bots that a version has met most, in the order of the standings."""
    directory, rows = board.directory, board.standings.by_bot
    meetings: defaultdict[str, float] = defaultdict(float)
    scores: defaultdict[str, float] = defaultdict(float)
    for other, games, score in board.tally.head_to_head(version.id):
        if known := directory.versions.get(other):
            meetings[known.bot] += games
            scores[known.bot] += score
    most_met = sorted(meetings, key=meetings.__getitem__, reverse=True)[:MOST_OPPONENTS]
    most_met.sort(key=lambda bot_id: rows[bot_id].rank if bot_id in rows else len(rows) + 1)
    return [
        OpponentReport(
            bot=directory.bot_name(bot),
            owner=directory.seat_of(bot.active).owner,
            bot_id=bot.id,
            meetings=round(meetings[bot.id]),
            score=round(scores[bot.id] / meetings[bot.id], 4),
        )
        for bot in (directory.bots[bot_id] for bot_id in most_met)
    ]
