"""These tests cover fitted and running Elo, and the tally behind them."""

import math
from random import Random

import pytest

from hearts_arena.rating.fit import fit
from hearts_server.rating.results import Result, SeatResult, running_changes
from hearts_server.rating.tally import Tally


def tally_of(games):
    """This function adds up games, each of which is a list of (version, place)."""
    tally = Tally()
    for number, game in enumerate(games, 1):
        seats = tuple(SeatResult(*seat) for seat in game)
        tally.add(Result(number, "", 0, 1, seats, (1500.0,) * len(seats), (0.0,) * len(seats)))
    return tally


def race(strengths, rng):
    """This function draws places, so that each pair is won with the chance that its gap in Elo gives."""
    order = sorted(strengths, key=lambda v: -strengths[v] * math.log(10) / 400 + math.log(-math.log(rng.random())))
    return [(version, place) for place, version in enumerate(order, 1)]


def test_three_wins_in_four_is_191_elo_above_the_anchor():
    games = [[("a", 1), ("anchor", 2)]] * 3000 + [[("a", 2), ("anchor", 1)]] * 1000
    estimates = fit(tally_of(games).pairs, {}, "anchor", 2)
    assert estimates["anchor"].elo == 1500 and estimates["a"].elo == pytest.approx(1690.8, abs=0.2)


def test_a_shared_place_is_a_draw_and_one_version_never_plays_itself():
    tally = tally_of([[("a", 1), ("anchor", 1), ("anchor", 1), ("anchor", 1)]] * 50)
    assert (list(tally.pairs.games), list(tally.pairs.score)) == ([150], [75])
    assert (tally.totals["anchor"].games, tally.totals["anchor"].seats) == (50, 150)
    assert fit(tally.pairs, {}, "anchor", 4)["a"].elo == pytest.approx(1500)


@pytest.mark.parametrize("players", [3, 4, 6])
def test_the_intervals_cover_the_truth(players):
    rng, covered = Random(players), []
    for _ in range(60):
        truth = {f"v{number}": rng.uniform(-120, 120) for number in range(10)}
        tally = tally_of(race({v: truth[v] for v in rng.sample(sorted(truth), players)}, rng) for _ in range(200))
        estimates = fit(tally.pairs, {}, "v0", players)
        errors = {version: estimates[version].elo - truth[version] for version in truth}
        field = sum(errors[v] * tally.totals[v].games for v in truth) / (200 * players)
        covered += [abs(errors[version] - field) <= estimates[version].margin for version in truth]
    assert 0.93 <= sum(covered) / len(covered) <= 0.98


def test_a_new_version_starts_from_its_predecessor_and_then_goes_its_own_way():
    old = [[("old", 1), ("anchor", 2)]] * 300 + [[("old", 2), ("anchor", 1)]] * 100
    fresh = fit(tally_of(old).pairs, {"new": "old"}, "anchor", 2)
    assert fresh["new"].elo == pytest.approx(fresh["old"].elo) and fresh["new"].margin > 10 * fresh["old"].margin
    later = fit(tally_of(old + [[("new", 1), ("anchor", 1)]] * 400).pairs, {"new": "old"}, "anchor", 2)
    assert later["new"].elo == pytest.approx(1500, abs=3)


@pytest.mark.parametrize("games", [0, 1, 20_000])
def test_a_bot_that_never_lost_has_a_finite_rating(games):
    estimate = fit(tally_of([[("a", 1), ("anchor", 2)]] * games).pairs, {"a": None}, "anchor", 2)["a"]
    assert (estimate.elo > 1500) == bool(games) and estimate.elo < 4000 and 0 < estimate.margin < 1000


def test_running_elo_is_zero_sum():
    seats = [SeatResult("a", 1), SeatResult("b", 2), SeatResult("b", 2), SeatResult("c", 4)]
    assert running_changes({}, seats) == pytest.approx({"a": 16, "b": 0, "c": -16})
    assert sum(running_changes({"a": 1700, "c": 1234}, seats).values()) == pytest.approx(0)


def test_a_tally_goes_on_from_its_checkpoint():
    rng = Random(1)
    games = [race(dict.fromkeys(rng.sample("abcdefg", 4), 0), rng) for _ in range(60)]
    resumed = Tally.load(tally_of(games[:30]).dump())
    for number, game in enumerate(games[30:], 31):
        resumed.add(Result(number, "", 0, 1, tuple(SeatResult(*seat) for seat in game), (1500.0,) * 4, (0.0,) * 4))
    assert resumed.dump() == tally_of(games).dump()


@pytest.mark.parametrize("most_dense", [0, 1000])
def test_groups_that_never_met_keep_their_order_and_admit_their_doubt(most_dense, monkeypatch):
    monkeypatch.setattr("hearts_arena.rating.fit.MOST_DENSE", most_dense)
    games = [[(won, 1), (lost, 2)] for a, b in (("a", "anchor"), ("x", "y")) for won, lost in [(a, b)] * 3 + [(b, a)]]
    estimates = fit(tally_of(games * 500).pairs, {}, "anchor", 2)
    assert (
        estimates["x"].elo - estimates["y"].elo == pytest.approx(estimates["a"].elo - 1500) == pytest.approx(191, abs=1)
    )
    assert min(estimate.margin for estimate in estimates.values()) > 250
    assert fit(Tally().pairs, {}, "anchor", 4)["anchor"].elo == 1500


def test_the_sparse_fit_of_a_large_ladder_agrees_with_the_exact_one(monkeypatch):
    rng = Random(2)
    truth = {f"v{number}": rng.gauss(0, 100) for number in range(300)}
    eras = (rng.sample(list(truth)[game // 20 : game // 20 + 40], 4) for game in range(5000))
    counts = tally_of(race({version: truth[version] for version in seated}, rng) for seated in eras).pairs
    predecessors = {f"v{number}": f"v{number - 1}" for number in range(300) if number % 5}
    exact = fit(counts, predecessors, "v0", 4)
    monkeypatch.setattr("hearts_arena.rating.fit.MOST_DENSE", 0)
    sparse = fit(counts, predecessors, "v0", 4)
    assert sparse == fit(counts, predecessors, "v0", 4)
    assert [each.elo for each in sparse.values()] == pytest.approx([each.elo for each in exact.values()], abs=0.001)
    assert [each.margin for each in sparse.values()] == pytest.approx(
        [each.margin for each in exact.values()], rel=0.25
    )
