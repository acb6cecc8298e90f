from collections import Counter
from dataclasses import asdict
from itertools import combinations
from pathlib import Path

import pandas as pd
import pytest

from hearts_arena import Rules, lab, read_records
from hearts_arena.house import Low
from hearts_arena.lab import schedule
from hearts_arena.rating.fit import fit
from hearts_server.rating.results import Result, SeatResult
from hearts_server.rating.tally import Tally
from tests.support.commands import EXAMPLES, hearts_json, write_bot

SHORT = Rules(target=20)
INDEXED = """
    @classmethod
    def setup(cls, params):
        cls.index = int(params.get("index", 0))
"""


@pytest.fixture
def indexed():
    return write_bot("indexed.py", play="return view.legal[self.index % len(view.legal)]", members=INDEXED)


def test_play_gives_the_commands_games_and_rows_for_pandas(indexed):
    bots = [f"{indexed}?index=1", f"{indexed}?index=2", "house:random"]
    result = lab.play(bots, 6, 5, SHORT, record="games.jsonl")
    said = hearts_json("play", *bots, "--games", 6, "--seed", 5, "--target", 20)
    assert [(game.game_id, list(game.totals)) for game in result.games] == [
        (game["game_id"], game["totals"]) for game in said["games"]
    ]
    assert [(bot.params, bot.low) for bot in result.bots] == [(bot["params"], bot["low"]) for bot in said["bots"]]
    frame = pd.DataFrame(result.rows())
    assert len(frame) == 24 and set(frame.bot) == {"indexed?index=1", "indexed?index=2", "house:random", "house:steady"}
    assert frame.groupby("param_index").total.sum().to_dict() == {
        index: sum(game.totals[game.seats.index(f"indexed?index={index}")] for game in result.games) for index in "12"
    }
    assert [tuple(seat.params for seat in game.seats) for game in read_records("games.jsonl")] == [
        game.params for game in result.games
    ]


@pytest.mark.slow
def test_compare_has_the_commands_figures_and_finds_the_deals_that_differ():
    result = lab.compare("house:random", "house:steady", seed=2, rules=SHORT, record="games.jsonl")
    said = hearts_json("compare", "house:random", "house:steady", "--seed", 2, "--target", 20, "--jobs", 1)
    assert {key: value for key, value in asdict(result).items() if key[0] != "_"} == said
    records, deals = list(read_records("games.jsonl")), pd.DataFrame(result.rows())
    assert result.verdict == "worse" and result.games == len(records) == 8 * len(deals)
    gaps = (deals.new_points - deals.old_points).abs()
    assert [abs(each.points) for each in result.differences] == gaps.nlargest(5).tolist()
    for each in result.differences:
        new, old = records[each.new_game - 1], records[each.old_game - 1]
        assert (new.seats[each.seat].bot, old.seats[each.seat].bot) == ("house:random", "house:steady")
        assert new.secret == old.secret and new.rounds[each.round - 1].points[each.seat] == each.new_points


@pytest.mark.slow
def test_a_tournament_is_the_same_with_any_jobs_and_is_rated_as_a_ladder_is(indexed):
    bots = [*lab.sweep(indexed, index=[0, -1]), EXAMPLES / "ducker.py", "house:steady", "house:random"]
    result = lab.tournament(bots, 38, 3, SHORT, jobs=1, record="games.jsonl")
    assert result == lab.tournament(bots, 38, 3, SHORT, jobs=3)
    assert result.games == 40 and {row.games for row in result.standings} == {32}
    assert set(pd.DataFrame(result.rows()).groupby(["bot", "seat"]).size()) == {8}

    tally = Tally()
    for number, game in enumerate(read_records("games.jsonl"), 1):
        seats = tuple(SeatResult(seat.bot + seat.version, at) for seat, at in zip(game.seats, game.places, strict=True))
        tally.add(Result(number, game.id, 0, 1, seats, (0,) * 4, (0,) * 4))
    estimates = fit(tally.pairs, {}, "house:steady1", 4)
    for row in result.standings:
        elo, margin = estimates[row.bot.partition("?")[0] + row.version]
        assert (row.elo, row.low, row.high) == pytest.approx((elo, elo - margin, elo + margin), abs=0.06)
    assert [row.elo for row in result.standings] == sorted((row.elo for row in result.standings), reverse=True)
    scores = pd.DataFrame(result.head_to_head).pivot(index="bot", columns="opponent", values="score")
    assert (scores + scores.T).stack().dropna().tolist() == pytest.approx([1] * 20)
    assert scores.loc["house:steady", "house:random"] > 0.6


def test_the_house_fills_a_small_field_and_a_repeated_bot_plays_once():
    with pytest.warns(UserWarning, match="given twice"):
        result = lab.tournament(["house:low", Low, "house:random"], 8, 1, SHORT, jobs=1)
    assert {row.bot: row.games for row in result.standings} == {"house:low": 8, "house:random": 8, "house:steady": 8}


def test_without_the_anchor_the_mean_is_1500(indexed):
    result = lab.tournament(lab.sweep(indexed, index=range(3)), 30, 1, Rules(3, target=20))
    assert sum(row.elo for row in result.standings) / 3 == pytest.approx(1500, abs=0.1)


def test_no_more_bots_think_at_once_than_there_are_jobs():
    play = """
        with open("thinking", "x"):
            time.sleep(0.0005)
        os.remove("thinking")
        return view.legal[0]
    """
    bot = write_bot("careful.py", top="import os, time", play=play, members=INDEXED)
    result = lab.tournament(lab.sweep(bot, index=range(5)), 20, 1, Rules(target=1), jobs=1)
    assert [row.faults for row in result.standings] == [0] * 5


@pytest.mark.slow
def test_a_tournament_outlasts_bots_that_crash_and_hang(indexed):
    crasher = write_bot("crasher.py", top="import os", play="return view.legal[0] if view.tricks else os._exit(1)")
    swallow = (
        "while len(view.tricks) == 12 and view.seat == 0:\n  try: time.sleep(9)\n  except: pass\nreturn view.legal[0]"
    )
    hanger = write_bot("hanger.py", top="import time", play=swallow)
    bots = [crasher, hanger, indexed, EXAMPLES / "ducker.py", "house:steady"]
    rows = {row.bot: row for row in lab.tournament(bots, 10, 1, Rules(target=1), allowance=0.5, bank=0).standings}
    assert (rows["crasher"].forfeits, rows["crasher"].rank) == (8, 5)
    assert rows["hanger"].faults >= 2 and rows["indexed"].faults == rows["ducker"].faults == 0


@pytest.mark.parametrize(("bots", "players"), [(4, 4), (5, 4), (7, 3), (13, 6), (24, 4), (25, 6), (100, 4)])
def test_on_each_deal_every_bot_has_every_seat_once(bots, players):
    seats, meetings = Counter(), Counter()
    for members, games in schedule.groups(bots, players, 40, 1):
        assert len(members) <= schedule.MOST_AT_ONCE
        for game in games:
            seats.update((game.secret, members[position], seat) for seat, position in enumerate(game.lineup))
            meetings.update(combinations(sorted(members[position] for position in game.lineup), 2))
    assert len(seats) == 40 * bots * players and set(seats.values()) == {1}
    assert bots > schedule.MOST_AT_ONCE or max(meetings.values()) - min(meetings.values()) <= 2


@pytest.mark.slow
def test_a_large_field_plays_in_groups(monkeypatch):
    monkeypatch.setattr(schedule, "MOST_AT_ONCE", 5)
    bots = lab.sweep("house:search", samples=range(1, 9))
    result = lab.tournament(bots, 16, 1, Rules(3, passing=False, target=1), jobs=1)
    assert {row.bot: row.games for row in result.standings} == dict.fromkeys(bots, 6)


def test_a_sweep_is_a_grid_that_keeps_the_bots_own_parameters():
    assert lab.sweep("bot?layers=64,64", rate=[0.1, "a&b"], depth=range(1, 3)) == [
        f"bot?layers=64,64&rate={rate}&depth={depth}" for rate in ("0.1", "a%26b") for depth in (1, 2)
    ]

    class Indexed(Low):
        @classmethod
        def setup(cls, params):
            cls.index = int(params["index"])

        def play(self, view):
            return view.legal[self.index]

    (game,) = lab.play(lab.sweep(Indexed, index=[0, -1]), rules=SHORT).games
    assert {"Indexed?index=0", "Indexed?index=-1"} < set(game.seats) and not any(game.faults)


def test_a_sweep_over_a_folder_takes_its_files_in_the_order_of_their_numbers(tmp_path):
    write_bot("mybot/bot.py")
    for folder in ("mybot/saved", "elsewhere"):
        Path(folder).mkdir()
        for name in ("step-10.npz", "step-9.npz", ".DS_Store"):
            Path(folder, name).touch()
    inside = ["mybot?weights=saved/step-9.npz", "mybot?weights=saved/step-10.npz"]
    assert lab.sweep("mybot", weights="saved") == lab.sweep("mybot", weights=Path("mybot/saved")) == inside
    assert lab.sweep("mybot", weights=[Path("mybot/saved/step-9.npz")]) == inside[:1]
    assert lab.sweep("mybot", weights="elsewhere")[0] == f"mybot?weights={tmp_path / 'elsewhere' / 'step-9.npz'}"


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: lab.play(["house:low"] * 5), "5 bots cannot sit in 4 seats"),
        (lambda: lab.play(["absent.py"]), "no file or folder 'absent.py'"),
        (lambda: lab.play([], 0), "games must be 1 or more"),
        (lambda: lab.play([], jobs=0), "jobs must be from 1"),
        (lambda: lab.compare(Low, Low, max_games=7), "max_games must be 8 or more"),
        (lambda: lab.compare(Low, Low, against=[Low] * 4), "room for 3 opponents"),
        (lambda: lab.tournament([]), "from 1 to 10,000 bots, not 0"),
        (lambda: lab.sweep("bot", depth=[]), "needs a list of values"),
        (lambda: lab.sweep("bot", depth="123"), "there is no folder '123'"),
        (lambda: lab.sweep("bot?depth=1", depth=[2]), "both given and swept"),
        (lambda: lab.sweep("bot", a=range(999), b=range(999)), "the limit is 10,000"),
    ],
)
def test_wrong_arguments_are_explained(call, words):
    with pytest.raises(ValueError, match=words):
        call()
