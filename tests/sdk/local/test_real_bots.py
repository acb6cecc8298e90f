"""A program that works when it is run alone works as a bot, in every way of playing."""

import json
import os
import signal
import sys
import time
from pathlib import Path

import pytest

from hearts_arena import read_records
from tests.support.commands import descendants, hearts, hearts_json, is_alive, write_bot
from tests.support.real_bots import REAL_BOTS, own_faults, write_files, write_line_bot, write_real_bot
from tests.support.waiting import until

SHORT = ("--target", 15, "--seed", 1)
POOL = "a pool of processes"


@pytest.mark.parametrize("kind", REAL_BOTS)
def test_it_plays_among_house_bots(kind):
    assert own_faults(hearts_json("play", write_real_bot("real", kind), *SHORT), "real") == (0, 0)


@pytest.mark.slow
@pytest.mark.parametrize("kind", REAL_BOTS)
def test_it_plays_beside_other_bots_and_in_compare_debug_and_connect(kind, processes):
    bot, other = write_real_bot("real", kind), write_line_bot("other")
    assert own_faults(hearts_json("play", bot, other, *SHORT, "--record", "games"), "real") == (0, 0)
    compared = hearts_json("compare", bot, "house:low", *SHORT, "--jobs", 2, "--max-games", 16)
    assert (compared["games"], compared["new"]["faults"]) == (16, 0)
    position = hearts_json("debug", bot, "games", "--round", 1, "--trick", 3, "--samples", 5)
    assert position["choice"] == position["recorded"]
    game = hearts_json("connect", bot, "--server", processes.referee(*SHORT).grpc, "--games", 1)
    assert game["faults"] == [0] * 4 and not any(game["forfeited"])


@pytest.mark.slow
@pytest.mark.sandbox
@pytest.mark.parametrize("kind", [kind for kind in REAL_BOTS if kind != POOL])
def test_it_passes_a_servers_trial(kind):
    assert hearts_json("check", write_real_bot("real", kind), "--hosted")["passed"]


@pytest.mark.slow
@pytest.mark.parametrize("start", ["spawn", "forkserver"])
@pytest.mark.parametrize("script", ["bot.py", "my bot v1.2.py"])
def test_workers_that_import_the_script_find_its_functions(start, script):
    (write_real_bot("real", POOL) / "bot.py").rename(Path("real", script))
    result = hearts_json("play", f"real/{script}?start={start}", *SHORT)
    assert own_faults(result, Path(script).stem) == (0, 0)


@pytest.mark.parametrize("command", [("play",), ("compare", "--max-games", 8, "--jobs", 1)])
def test_two_bots_with_modules_and_data_of_the_same_names_each_get_their_own(command):
    top = """
        import importlib, os, sys
        sys.path.append(os.path.dirname(__file__) + "/extra")
        import added, helpers
        print("got", importlib.import_module("lib.tactics").WHO, helpers.WHO, added.WHO, open("data").read())
    """
    for name in "ab":
        write_bot(f"{name}/bot.py", top=top)
        modules = dict.fromkeys(["lib/tactics.py", "helpers.py", "extra/added.py"], f"WHO = '{name}'")
        write_files(name, modules | {"lib/__init__.py": "", "data": name})
    said = hearts(command[0], "a", "b", *command[1:], *SHORT).stdout
    assert "got a a a a" in said and "got b b b b" in said


@pytest.mark.parametrize("stream", ["stdout", "stderr"])
def test_a_bots_line_stays_whole_though_another_bot_prints_in_the_middle_of_it(stream):
    start = f"print('first', end=' ', file=sys.{stream})\nreturn view.hand[-3:]"
    write_bot(
        "a.py", top="import sys", pass_cards=start, play=f"print('half', file=sys.{stream}); return view.legal[0]"
    )
    write_bot("b.py", top="import sys", play=f"print('other', file=sys.{stream}); return view.legal[0]")
    done = hearts("play", "a.py", "b.py", "--target", 1, "--seed", 1, "--games", 8, env={"PYTHONUNBUFFERED": "1"})
    assert {line.split()[-1] for line in getattr(done, stream).splitlines() if "first" in line} == {"half"}


@pytest.mark.slow
def test_a_bot_with_no_batch_method_has_one_game_at_a_time_wherever_its_table_runs():
    members = """
        running = 0
        def __init__(self):
            type(self).running += 1
        def game_over(self, result):
            type(self).running -= 1
    """
    bot = write_bot("single/bot.py", members=members, play="assert self.running == 1\nreturn view.legal[0]").parent
    for others in ([], [write_line_bot("other")]):
        assert own_faults(hearts_json("play", bot, *others, "--games", 40, "--target", 1), "single") == (0, 0)


def test_a_seed_gives_the_same_game_whether_or_not_prompts_cross_a_pipe():
    members = "def round_over(self, result):\n    self.rng.seed(repr(result))"
    facts = "(view, view.tricks, view.trick, view.passed, view.received, view.hearts_broken, view.voids)"
    play = f"self.rng.seed(repr(({facts}, self.rng.random())))\nreturn self.rng.choice(view.legal)"
    bot = write_bot("real/bot.py", members=members, play=play).parent
    for name, flags in (("own", []), ("piped", ["--show"])):
        hearts("play", bot, bot, "--games", 2, "--seed", 3, "--jack-of-diamonds", "--record", name, *flags)
    assert list(read_records("own")) == list(read_records("piped")) and not next(read_records("own")).faults


def test_a_batching_bot_gets_batches_across_a_pipe():
    members = (
        "def play_batch(cls, bots, views):\n    print('batch', len(views))\n    return [v.legal[0] for v in views]"
    )
    done = hearts("play", write_bot("a.py", members=members), write_bot("b.py"), "--games", 30, "--target", 1)
    assert max(int(line.split()[1]) for line in done.stdout.splitlines() if line.startswith("batch")) >= 5


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux binds a thread to cores")
def test_bots_that_wait_on_one_core_may_use_them_all_when_they_think():
    play = "print('cores', sorted(os.sched_getaffinity(0))); return view.legal[0]"
    done = hearts("play", write_bot("a.py", play, top="import os"), write_bot("b.py"), "--target", 1)
    seen = {line for line in done.stdout.splitlines() if line.startswith("cores")}
    assert seen == {f"cores {sorted(os.sched_getaffinity(0))}"}


def test_a_bot_exits_in_order_though_its_thread_lives_on():
    top = "import atexit, threading\nlog = open('log', 'w')\natexit.register(log.write, ' saved')\n"
    top += "threading.Thread(target=threading.Event().wait).start()"
    done = hearts("play", write_bot("a.py", top=top, members="def game_over(self, result): log.write('played')"))
    assert Path("log").read_text() == "played saved" and not done.stderr


def test_an_interrupt_that_comes_just_as_a_bot_exits_prints_no_traceback():
    top = "import atexit, signal, threading\natexit.register(print, 'saved')\n"
    members = "def game_over(self, result): threading.enumerate = lambda: signal.raise_signal(signal.SIGINT)"
    done = hearts("play", write_bot("a.py", top=top, members=members))
    assert "saved" in done.stdout and not done.stderr


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM, signal.SIGINT])
@pytest.mark.slow
def test_nothing_outlives_a_command(processes, number):
    top = "import subprocess, time\nsubprocess.Popen(['sleep', '77'], start_new_session=True)\nprint('python is up')"
    stubborn = "while True:\n    try: time.sleep(1)\n    except BaseException: pass"
    write_bot("a.py", top=top, pass_cards=f"print('stuck')\n{stubborn}")
    write_files("b", {"bot.toml": 'protocol = "lines"\nrun = ["sh", "-c", "sleep 77 & cat >input; true"]'})
    command = processes.start("play", "a.py", "b", "--no-clock")
    command.expect(lambda: "stuck" in command.stdout)
    family, began = descendants(command.pid), time.monotonic()
    assert len(family) >= 7
    command.signal(number)
    command.ends(0 if number == signal.SIGINT else -number)
    until(lambda: not any(map(is_alive, family)))
    assert time.monotonic() - began < 60, "they only ended by themselves"


def test_a_bot_that_saves_as_it_exits_has_heard_its_last_game(processes):
    top = "import atexit\nheard = []\natexit.register(lambda: print('heard', len(heard)))"
    bot = write_bot("a.py", top=top, members="def game_over(self, result): heard.append(result)")
    assert "heard 2" in hearts("play", bot, write_bot("b.py"), "--games", 2, *SHORT).stdout
    done = hearts("connect", bot, "--server", processes.referee(*SHORT).grpc, "--games", 2, "--json")
    assert "heard 2" in done.stderr and len([json.loads(line) for line in done.stdout.splitlines()]) == 2
