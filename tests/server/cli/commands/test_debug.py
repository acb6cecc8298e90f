"""These tests cover `hearts debug`, from a lost game to a failing test."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from hearts_arena import read_records
from tests.support.commands import hearts, hearts_json, refusal, write_bot

FORGETFUL = {
    "members": "def __init__(self):\n    self.calls = 0\ndef round_over(self, result):\n    self.calls += 100",
    "play": "self.calls += 1\nprint('saw', self.calls, view)\nreturn self.rng.choice(view.legal)",
}


def pytest_on(path):
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", "--rootdir", ".", path]
    return subprocess.run(command, capture_output=True, text=True, check=False).stdout.splitlines()[-1]


@pytest.mark.slow
def test_the_bot_meets_the_very_same_view_in_the_very_same_state():
    bot = write_bot("forgetful.py", **FORGETFUL)
    seen = [line for line in hearts("play", bot, "--seed", 3, "--record", "games").stdout.splitlines() if "saw" in line]
    done = hearts("debug", bot, "games", "--round", 2, "--trick", 4, "--samples", 20, "--json")
    position = json.loads(done.stdout)
    assert done.stderr.splitlines() == [seen[13 + 3]] and position["choice"] == position["recorded"]
    assert sorted(each["cards"][0] for each in position["estimates"]) == sorted(position["view"]["legal"])
    paused = hearts(
        "debug", bot, "games", "--round", 2, "--trick", 4, "--samples", 1, "--pdb", input="p self.calls\nc\n"
    )
    assert "forgetful.py" in paused.stdout and "(Pdb) 116" in paused.stdout


@pytest.mark.slow
def test_the_costliest_decision_becomes_a_test_that_fails_until_the_bot_is_mended():
    bot = write_bot("my bot/bot.py", top="import helper", play="return min(view.legal)")
    Path("my bot/helper.py").touch()
    hearts("play", "my bot", "--seed", 1, "--target", 30, "--record", "games")
    listed = hearts_json("debug", "my bot", "games", "--samples", 40)["decisions"]
    assert [each["cost"] for each in listed] == sorted((each["cost"] for each in listed), reverse=True)
    worst = next(each for each in listed if each["trick"])
    assert worst["cost"] > 2
    for trick, test in ((worst["trick"], "tests/test_play.py"), (0, "tests/test_pass.py")):
        hearts(
            "debug",
            "my bot",
            "games",
            "--round",
            worst["round"] if trick else 1,
            "--trick",
            trick,
            "--write-test",
            test,
        )
    assert re.findall(r"hearts_\S+", Path("tests/test_play.py").read_text()) == ["hearts_arena"]
    assert pytest_on("tests/test_play.py").startswith("1 failed")
    Path(bot).write_text("from hearts_arena.house import Search\nclass MyBot(Search): pass")
    assert pytest_on("tests").startswith("2 passed")
    assert "already exists" in refusal("debug", bot, "games", "--round", 1, "--trick", 1, "--write-test", bot)


@pytest.mark.slow
def test_a_file_of_several_runs_is_numbered_throughout_and_the_latest_version_is_debugged():
    for play in ("return view.legal[0]", "return view.legal[-1]"):
        shown = hearts("play", write_bot("bot.py", play), "--seed", 1, "--games", 2, "--record", "games").stdout
    ids = [record.id for record in read_records("games")]
    assert "Game 3: " in shown and len(set(ids)) == 4
    position = ("debug", write_bot("bot.py", "return min(view.legal)"), "games", "--round", 1, "--trick", 1)
    assert hearts_json(*position, "--samples", 1)["game_id"] == ids[2]
    assert "fails" not in hearts(*position, "--pdb", input="q\n").stdout


@pytest.mark.slow
def test_a_position_that_does_not_exist_is_explained():
    hearts("play", "--seed", 1, "--record", "games")
    for arguments, cause in [
        (["house:low", "games"], "choose a --seat"),
        (["house:low", "games", "--seat", 4], "no seat 4"),
        (["house:steady", "games", "--round", 99], "no round 99"),
        (["house:steady", "games", "--round", 4, "--trick", 0], "no pass"),
        (["house:steady", "games", "--round", 1, "--trick", 14], "only 13 tricks"),
    ]:
        assert cause in refusal("debug", *arguments)


@pytest.mark.slow
def test_the_costliest_decisions_of_a_round_are_listed_and_one_is_saved_as_a_test():
    hearts("play", write_bot("bot.py", "return min(view.legal)"), "--seed", 1, "--target", 1, "--record", "games")
    debug = ("debug", "bot.py", "games", "--samples", 8)
    position = hearts(*debug).stdout.partition("To see the first, add: ")[2].split()
    assert "search's best" in hearts(*debug, *position, "--write-test", "test_it.py").stdout
    assert f"def test_round_{position[1]}_" in Path("test_it.py").read_text()


@pytest.mark.slow
def test_either_searching_house_bot_judges_and_is_named():
    hearts("play", write_bot("bot.py"), "--seed", 1, "--target", 1, "--record", "games")
    position = ("debug", "bot.py", "games", "--round", 1, "--trick", 0, "--samples", 30)
    by_search, by_expert = hearts_json(*position), hearts_json(*position, "--judge", "house:expert")
    assert (by_search["judge"], by_expert["judge"]) == ("house:search", "house:expert")
    assert by_search["estimates"] != by_expert["estimates"]
    assert "house:expert's best" in hearts(*position, "--judge", "expert", "--write-test", "test_it.py").stdout
    assert "house:expert's pass" in Path("test_it.py").read_text()
    assert "by house:expert's estimate" in hearts("debug", "bot.py", "games", "--judge", "house:expert").stdout
    assert "choose house:search or house:expert" in refusal(*position, "--judge", "house:low")
