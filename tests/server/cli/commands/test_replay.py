"""These tests cover `hearts replay`."""

import os
import pty
import subprocess
import urllib.request

import pytest

from hearts_arena import read_records
from hearts_server.system.installation import HEARTS
from tests.support.commands import hearts, hearts_json, refusal, write_bot


def test_replay_opens_a_file_in_the_web_viewer(processes):
    hearts("play", "--record", "games")
    viewer = processes.start("replay", "games", "--web", "--json")
    with urllib.request.urlopen(viewer.ready()["web"]) as page:
        assert next(read_records("games")).id in page.read().decode()
    viewer.signal()
    viewer.ends()


@pytest.mark.slow
def test_replay_tells_what_play_showed_and_steps_on_a_terminal():
    shown = hearts("play", "house:low", "--seed", 1, "--show", "--record", "games").stdout
    assert shown[shown.index("Round 1") : shown.index("Game 1:")] in hearts("replay", "games").stdout
    (record,) = read_records("games")
    assert hearts("replay", "games", "--list").stdout.startswith(f"Game 1 ({record.id}): 1. ")
    assert hearts("replay", "games", "--seat", 1, "--round", 3).stdout.count("passes") < len(record.rounds) - 1
    ours, terminal = pty.openpty()
    os.write(ours, b"\n\n\nq\n")
    subprocess.run([*HEARTS, "replay", "games"], stdin=terminal, stdout=terminal, stderr=terminal, check=True)
    os.close(terminal)
    screen = b""
    while screen.count(b"q: quit") < 4:
        screen += os.read(ours, 1 << 16)
    os.close(ours)
    assert b" 2. " in screen and b" 3. " not in screen


@pytest.mark.slow
def test_all_three_commands_take_a_ladder_games_id(processes):
    hearts("join", "ada", "--server", processes.serve("--no-uploads").grpc)
    bot = write_bot("bot.py")
    game = hearts_json("connect", bot, "--games", 1)
    assert hearts_json("verify", game["game_id"])["failures"] == []
    assert hearts_json("replay", game["game_id"])["games"][0]["totals"] == game["totals"]
    assert (
        hearts_json("debug", bot, game["game_id"], "--round", 1, "--trick", 0, "--samples", 5)["seat"] == game["seat"]
    )
    assert "no record" in refusal("verify", "0" * 16)


def test_an_id_that_two_games_share_is_pointed_out():
    for target in (20, 80):
        game = hearts_json("play", "--seed", 7, "--target", target, "--record", "games.jsonl")["games"][0]
    assert "give --game 2" in hearts("replay", "games.jsonl", "--list", "--game", game["game_id"]).stderr
