"""These tests cover how standings are ranked and marked."""

from dataclasses import replace

from hearts_arena.rating.fit import Estimate
from hearts_server.core.directory import Directory
from hearts_server.core.model import Bot, Ladder, Owner, Version, VersionKind
from hearts_server.rating.results import Result, SeatResult
from hearts_server.rating.standings import ABSENT_SECONDS, rank
from hearts_server.rating.tally import Tally, Totals

LADDER = Ladder("L", "main")
NOW = 2 * ABSENT_SECONDS


def standings(ladder=LADDER, **bots):
    """This function ranks bots. Each is its Elo and margin, then optionally its games and when it last played."""
    directory, tally = Directory(owners={"o": Owner("o", "ada")}), Tally()
    tally.last_played = NOW
    for name, (_, _, *more) in bots.items():
        directory.bots[name] = Bot(name, "o", name, name, 1)
        directory.versions[name] = Version(name, name, 1, "1", VersionKind.REMOTE, 0)
        tally.totals[name] = Totals(games=more[0] if more else 100, last_played=more[1] if more[1:] else NOW)
    return rank(ladder, directory, tally, {name: Estimate(*bot[:2]) for name, bot in bots.items()}).rows


def ranges(rows):
    return [(row.bot, row.best_rank, row.worst_rank) for row in rows]


def test_neighbours_whose_intervals_overlap_share_a_range():
    rows = standings(a=(1700, 10), b=(1530, 10), c=(1515, 10), d=(1500, 10), e=(1300, 10))
    assert ranges(rows) == [("a", 1, 1), ("b", 2, 3), ("c", 2, 4), ("d", 3, 4), ("e", 5, 5)]


def test_the_provisional_and_absent_come_last_and_leave_the_others_ranges_alone():
    rows = standings(lucky=(1900, 300, 99), gone=(1650, 10, 500, 0), a=(1700, 10), b=(1500, 10))
    assert ranges(rows) == [("a", 1, 1), ("b", 2, 2), ("lucky", 1, 3), ("gone", 2, 4)]
    assert [(row.provisional, row.absent) for row in rows[1:]] == [(False, False), (True, False), (False, True)]


def test_a_version_rests_once_it_has_had_its_games():
    bots = {"a": (1600, 5, 5000), "b": (1500, 5, 4999)}
    assert [row.resting for row in standings(**bots)] == [True, False]
    assert not any(row.resting for row in standings(replace(LADDER, full_speed_games=6000), **bots))


def test_a_forfeited_game_counts_as_the_most_points():
    tally, seats = Tally(), (SeatResult("a", 1, 30), SeatResult("b", 2, 10, forfeited=True))
    tally.add(Result(1, "game", NOW, 5, seats, (1500, 1500), (0, 0)))
    assert [totals.points_per_round for totals in tally.totals.values()] == [6, 26]
