"""These tests cover `hearts play`."""

import json
import os
import pty
import re
import subprocess
from pathlib import Path

import pytest

from hearts_arena import read_records
from hearts_server.system.installation import HEARTS
from tests.support.commands import EXAMPLES, hearts, hearts_json, refusal, write_bot


def test_the_same_seed_gives_the_same_moves_in_any_process():
    for name, seed, hash_seed in (("a", 7, "1"), ("b", 7, "2"), ("c", 8, "1")):
        bots = ("house:random", EXAMPLES / "counter.py")
        hearts("play", *bots, "--games", 3, "--seed", seed, "--record", name, env={"PYTHONHASHSEED": hash_seed})
    assert Path("a").read_bytes() == Path("b").read_bytes() != Path("c").read_bytes()


def test_the_json_and_the_summary_agree_with_the_record():
    result = hearts_json("play", "house:random", EXAMPLES / "ducker.py", "--games", 12, "--record", "games.jsonl")
    records = list(read_records("games.jsonl"))
    for game, record in zip(result["games"], records, strict=True):
        assert (game["totals"], game["places"]) == (list(record.totals), list(record.places))
        assert game["seats"] == [seat.bot for seat in record.seats] and game["faults"] == [0] * 4
    assert len({tuple(game["seats"]) for game in result["games"]}) > 3
    (ducker,) = [bot for bot in result["bots"] if bot["bot"] == "ducker"]
    seats = [game["seats"].index("ducker") for game in result["games"]]
    points = [played.points[seat] for seat, record in zip(seats, records, strict=True) for played in record.rounds]
    assert ducker["low"] < ducker["points_per_round"] == round(sum(points) / len(points), 4) < ducker["high"]
    assert ducker["wins"] == sum(record.places[seat] == 1 for seat, record in zip(seats, records, strict=True))
    assert sum(bot["queens"] for bot in result["bots"]) == len(points)


def test_a_forfeiter_gets_no_credit_for_its_stand_in():
    result = hearts_json("play", write_bot("broken.py", "return [view.legal[0]]"), "house:low", "--games", 3)
    last = result["bots"][-1]
    assert (last["bot"], last["points_per_round"], last["forfeits"], last["moons"]) == ("broken", 26, 3, 0)


def test_a_record_file_is_added_to_and_no_other_file_is_touched():
    for _ in range(2):
        hearts("play", "--record", "games")
    assert len(list(read_records("games"))) == 2
    source = write_bot("bot.py").read_text()
    assert "choose another name" in refusal("play", "--record", "bot.py")
    assert Path("bot.py").read_text() == source
    assert "cannot write" in refusal("play", "--record", "no/such/folder")


@pytest.mark.parametrize(
    "arguments", [["house:low"] * 5, ["--players", 7], ["--games", 0], ["--allowance", "nan"], ["me", "me"], ["--web"]]
)
def test_wrong_usage_exits_with_2(arguments):
    assert "Error" in refusal("play", *arguments, status=2)


def test_what_a_bot_prints_is_shown_and_never_spoils_json():
    noise = "print('python'); os.write(1, b'raw'); return view.hand[:3]"
    bot = write_bot(
        "bot.py", top="import atexit, os\nprint('loading')\natexit.register(print, 'bye')", pass_cards=noise
    )
    done = hearts("play", bot, "--json")
    assert len(json.loads(done.stdout)["games"]) == 1
    assert all(word in done.stderr for word in ("loading", "python", "raw", "bye"))
    assert "python" in hearts("play", bot).stdout


def test_breakpoint_works_and_stops_the_clock():
    bot = write_bot("bot.py", play="if not (view.tricks or view.round_number): breakpoint()\nreturn view.legal[0]")
    typed = "p len(view.hand)\nimport time; time.sleep(1.8)\nc\n"
    done = hearts("play", bot, "--allowance", 0.2, "--bank", 0, "--json", input=typed)
    assert "(Pdb) 13" in done.stderr and json.loads(done.stdout)["games"][0]["faults"] == [0] * 4
    assert "Stopped after 0 games" in hearts("play", bot, input="q\n").stderr


@pytest.mark.parametrize(
    ("play", "told"),
    [
        ("view.legal[0]", "returned None: is a `return` missing?"),
        ("return [view.legal[0]]", "play must return one card"),
        ("return view.unseen[0]", "it is not in the hand"),
        ("raise SystemExit(3)", "SystemExit: 3"),
        ("return {}[view.seat]", 'bot.py", line 9, in play'),
    ],
)
def test_a_fault_is_explained_and_the_third_forfeits(play, told):
    done = hearts("play", write_bot("bot.py", play=play), "--json")
    (game,) = json.loads(done.stdout)["games"]
    seat = game["seats"].index("bot")
    assert told in done.stderr and (game["faults"][seat], game["places"][seat]) == (3, 4)


@pytest.mark.parametrize("hang", ["while True: pass", "time.sleep(1000)"])
def test_a_bot_that_hangs_is_named_and_the_game_goes_on(hang):
    play = f"if not (view.tricks or view.round_number):\n    {hang}\nreturn view.legal[0]"
    done = hearts(
        "play", write_bot("sleepy.py", top="import time", play=play), "--allowance", 0.3, "--bank", 0, "--json"
    )
    assert "sleepy was still thinking" in done.stderr and hang in done.stderr
    assert sum(json.loads(done.stdout)["games"][0]["faults"]) >= 1


@pytest.mark.slow
def test_a_hang_after_the_game_is_named_too():
    bot = write_bot("bot.py", members="def game_over(self, result):\n    while True: pass")
    assert "in game_over" in hearts("play", bot, "--allowance", 0.3, "--bank", 0).stderr


def test_a_batching_bot_gets_many_games_at_once_and_plays_the_same():
    members = """
        def play_batch(cls, bots, views):
            print("batch", len(views))
            return [bot.rng.choice(view.legal) for bot, view in zip(bots, views)]
    """
    batched = hearts("play", write_bot("a/bot.py", members=members), "--games", 20, "--seed", 1, "--json")
    plain = hearts_json("play", write_bot("b/bot.py", "return self.rng.choice(view.legal)"), "--games", 20, "--seed", 1)
    assert "batch 20" in batched.stderr
    assert [game["totals"] for game in json.loads(batched.stdout)["games"]] == [g["totals"] for g in plain["games"]]


def test_an_exception_in_a_batch_faults_each_game():
    bot = write_bot("bot.py", members="@classmethod\ndef pass_batch(cls, bots, views):\n    return []")
    done = hearts("play", bot, "--games", 5, "--target", 1, "--json")
    assert "given 5 views, and returned 0 answers" in done.stderr
    assert all(sum(game["faults"]) >= 1 for game in json.loads(done.stdout)["games"])


def test_show_prints_every_trick():
    shown = hearts("play", "--show", "--seed", 1, "--record", "game").stdout
    (record,) = read_records("game")
    tricks = "\n".join(re.findall(r"^ +\d+\. .*->", shown, re.MULTILINE)).translate(str.maketrans("♣♦♥♠", "CDHS"))
    assert re.findall(r" ([2-9TJQKA][CDHS])\b", tricks) == [card for played in record.rounds for card in played.plays]


def test_a_person_can_only_choose_legal_cards_and_sees_no_other_hand():
    typed = "1 1 2\nxx\n99\n1 2 3\n" + "2C 3C\n1\n" * 13 + "1 2 3\n" + "1\n" * 13
    done = hearts("play", "me", "--target", 1, "--seed", 2, "--record", "game", input=typed)
    (record,) = read_records("game")
    assert not record.faults and "three different cards" in done.stdout and "is not a card" in done.stdout
    assert "no choice 99" in done.stdout and not re.search(r"^  house:steady#\d +(passes|.[♣♦♥♠] )", done.stdout, re.M)
    assert "Stopped" in hearts("play", "me", input="q\n").stderr


def test_a_long_run_shows_a_progress_bar_on_a_terminal():
    bot = write_bot("bot.py", top="import time", members="def game_over(self, result):\n    time.sleep(0.11)")
    reader, terminal = pty.openpty()
    env = {**os.environ, "TERM": "xterm"}
    subprocess.run(
        [*HEARTS, "play", bot, "--games", "14"], stderr=terminal, stdout=subprocess.DEVNULL, env=env, check=True
    )
    assert b"14/14" in os.read(reader, 1 << 16)
    os.close(reader), os.close(terminal)


def test_a_question_mark_explains_the_prompt():
    said = hearts("play", "me", "--seed", 2, input="?\n1 2 3\n?\nq\n").stdout
    assert "by number as in `1 2 3`" in said and "The card that you play, by number as in `1`" in said
