"""These tests cover `hearts compare`."""

import json
import signal

import pytest

from tests.support.commands import EXAMPLES, descendants, hearts, hearts_json, is_alive, refusal, write_bot
from tests.support.waiting import until


@pytest.mark.slow
def test_the_verdicts_and_that_the_number_of_workers_changes_nothing():
    ducker = EXAMPLES / "ducker.py"
    better = hearts_json("compare", ducker, "house:random", "--seed", 1, "--jobs", 1)
    assert better == hearts_json("compare", ducker, "house:random", "--seed", 1, "--jobs", 3)
    assert better["verdict"] == "better" and better["points_per_round"]["high"] < 0 < better["elo"]["difference"]
    worse = hearts_json("compare", "house:random", ducker, "--seed", 1)
    assert (worse["verdict"], worse["games"], worse["new"]) == ("worse", better["games"], better["old"])
    same = hearts_json("compare", "house:random", "house:random", "--against", "house:low", "--against", ducker)
    assert (same["verdict"], same["points_per_round"]["difference"]) == ("no difference", 0)
    assert same["against"] == ["house:low", "ducker", "house:low"]
    short = hearts_json("compare", ducker, "house:random", "--max-games", 25, "--players", 5)
    assert (short["verdict"], short["games"], short["points_per_round"]["low"]) == ("undecided", 20, None)


def test_a_bot_that_crashes_gets_no_credit_for_its_stand_in():
    done = hearts("compare", write_bot("bot.py", play="1 / 0"), "house:low", "--jobs", 2, "--target", 30, "--seed", 1)
    assert done.stdout.startswith("Worse") and "forfeits" in done.stdout and done.stderr.count("ZeroDivision") == 1


@pytest.mark.slow
def test_the_learner_beats_random_and_two_checkpoints_compare_through_parameters():
    learner = EXAMPLES / "learner"
    assert hearts_json("compare", learner, "house:random", "--target", 30, "--seed", 1)["verdict"] == "better"
    both = hearts_json("compare", f"{learner}?weights=weights.npz", learner, "--max-games", 16, "--target", 1)
    assert both["new"]["version"] != both["old"]["version"] and both["points_per_round"]["difference"] == 0


@pytest.mark.slow
def test_a_workers_failure_is_reported():
    assert "SyntaxError" in refusal("compare", write_bot("a.py", play="def"), "house:low", "--jobs", 2)
    done = hearts("compare", write_bot("b.py", top="import os", play="os._exit(7)"), "house:low", "--jobs", 2)
    assert "Worse" in done.stdout and "status 7" in done.stderr and "Traceback" not in done.stderr
    assert "cannot be less" in refusal("compare", "house:low", "house:low", "--max-games", 7, status=2)


def test_ctrl_c_reports_what_is_known_and_leaves_no_worker(processes):
    bot = write_bot("bot.py", pass_cards="print('playing'); return view.hand[:3]")
    running = processes.start("compare", bot, bot, "--margin", 0, "--jobs", 2, "--json")
    running.expect(lambda: "playing" in running.stderr)
    workers = descendants(running.pid)
    running.signal(signal.SIGINT)
    assert json.loads(running.ends().stdout)["verdict"] == "undecided" and "Traceback" not in running.stderr
    until(lambda: not any(map(is_alive, workers)))
