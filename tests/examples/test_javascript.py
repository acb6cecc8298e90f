"""These tests cover the JavaScript example, whose bot.toml must work wherever a Python bot does."""

import shutil
from pathlib import Path

import pytest

from hearts_arena import read_records
from tests.support.commands import EXAMPLES, descendants, hearts, hearts_json, is_alive, refusal
from tests.support.waiting import until


@pytest.mark.slow
def test_it_plays_against_the_python_examples_and_can_be_debugged(javascript_bot):
    bots = (javascript_bot, EXAMPLES / "ducker.py", EXAMPLES / "counter.py", EXAMPLES / "learner")
    result = hearts_json("play", *bots, "--games", 20, "--seed", 1, "--record", "games")
    assert [game["faults"] for game in result["games"]] == [[0] * 4] * 20
    assert sorted(result["games"][0]["seats"]) == ["counter", "ducker", "js bot", "learner"]
    hearts("play", *bots, "--games", 2, "--seed", 1, "--record", "again")
    assert list(read_records("again")) == list(read_records("games"))[:2]
    position = hearts_json("debug", javascript_bot, "games", "--round", 2, "--trick", 3, "--samples", 10)
    assert position["choice"] == position["recorded"]


def test_it_runs_from_the_repository_too(javascript_bot):
    packages = {"NODE_PATH": str(javascript_bot / "node_modules")}
    (game,) = hearts_json("play", EXAMPLES / "javascript", "--target", 1, env=packages)["games"]
    assert "javascript" in game["seats"] and game["faults"] == [0] * 4


@pytest.mark.slow
def test_it_passes_the_check(javascript_bot):
    assert {case["outcome"] for case in hearts_json("check", javascript_bot)["cases"]} == {"passed"}


@pytest.mark.slow
def test_it_can_be_compared(javascript_bot):
    done = hearts("compare", javascript_bot, "house:low", "--target", 30, "--seed", 1, "--jobs", 2)
    assert done.stdout.startswith("Better") and not done.stderr


@pytest.mark.slow
def test_it_plays_on_a_ladder_and_leaves_on_ctrl_c(javascript_bot, processes):
    hearts("join", "ada", "--server", processes.serve().grpc)
    client = processes.start("connect", javascript_bot, "--version", "v7")
    client.expect(lambda: "Elo" in client.stdout)
    children = descendants(client.pid)
    client.signal()
    client.ends()
    row = until(lambda: [row for row in hearts_json("ladder")["standings"] if row["owner"] == "ada" and row["games"]])[
        0
    ]
    assert (row["bot"], row["version"]) == ("js bot", "v7") and children and not any(map(is_alive, children))


@pytest.mark.slow
def test_a_command_that_cannot_start_says_why():
    hearts("new", "js", "--language", "js", "--no-install")
    if shutil.which("node"):
        message = refusal("play", "js", env={"NODE_PATH": ""})
        assert 'run "npm install"' in message and "ended with status 1" in message
    for run, cause in [("no-such-program", "neither in its folder nor on PATH"), ("./bot.js", "not executable")]:
        Path("js/bot.toml").write_text(f'run = ["{run}"]')
        assert cause in refusal("play", "js")
