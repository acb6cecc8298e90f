"""These tests give `lab` classes, from the places where researchers write them."""

import importlib
import os
import signal
import subprocess
import sys
import threading
from functools import cache, cached_property
from pathlib import Path

import pytest

from hearts_arena import Bot, Rules, lab
from hearts_arena.house import Low
from hearts_arena.loading.classes import send
from tests.support.commands import ROOT, own_descendants
from tests.test_docs import blocks

SCRIPT = """
import functools, os, time
from hearts_arena import Bot, Rules, lab

@functools.cache
def position(depth):
    return position(depth - 1) if depth else -1

class Highest(Bot):
    def pass_cards(self, view):
        return view.hand[-3:]
    def play(self, view):
        return view.legal[position(2)] if "2C" not in {"3C", "4C"} else None

class Slow(Highest):
    def game_over(self, result):
        time.sleep(0.1)
        open("has played", "a").write(".")
"""


@cache
def position(depth):
    return position(depth - 1) if depth else 0


class Lowest(Bot):
    def pass_cards(self, view):
        return view.hand[:3]

    def play(self, view):
        return view.legal[position(2)]


def totals(bot, **options):
    return [game.totals for game in lab.play([bot], 2, 1, Rules(target=20), **options).games]


def test_a_class_of_a_test_plays_with_its_modules_functions():
    assert totals(Lowest) == totals("house:low")


def test_a_class_plays_as_it_stands_and_its_version_follows_its_code():
    class Indexed(Lowest):
        index = 0

        def play(self, view):
            return view.legal[self.index]

    before = lab.play([Indexed], seed=1).games[0]
    Indexed.index = -1
    after = lab.play([Indexed], seed=1).games[0]
    assert before.totals != after.totals and before.versions != after.versions


def test_what_a_program_has_changed_in_its_own_modules_goes_along(monkeypatch):
    Path("trained_net.py").write_text("import numpy\nW = numpy.zeros(1, int)\ndef choose(legal): return legal[W[0]]")
    monkeypatch.syspath_prepend(Path.cwd())
    monkeypatch.setitem(sys.modules, "trained_net", net := importlib.import_module("trained_net"))

    class Trained(Lowest):
        @cached_property
        def choose(self):
            return net.choose

        def play(self, view):
            return self.choose(view.legal)

    before = lab.play([Trained], seed=1).games[0]
    net.W[0] = -1
    after = lab.play([Trained], seed=1).games[0]
    assert before.totals != after.totals and before.game_id != after.game_id and not any(after.faults)


def test_classes_of_one_name_are_told_apart_and_a_house_class_is_the_house_bot():
    def made(index):
        return type("Made", (Lowest,), {"play": lambda self, view: view.legal[index]})

    (game,) = lab.play([made(0), made(-1), Low], rules=Rules(target=1)).games
    assert sorted(game.seats) == ["Made", "Made#2", "house:low", "house:steady"]


def test_what_is_no_bot_or_cannot_be_sent_is_explained():
    with pytest.raises(TypeError, match="give its class"):
        lab.play([Lowest()])
    with pytest.raises(ValueError, match=r"Locked cannot be sent .*lock.*`setup`"):
        lab.play([type("Locked", (Lowest,), {"lock": threading.Lock()})])
    with pytest.raises(ValueError, match=r"class Idle needs a method `def pass_cards"):
        lab.play([type("Idle", (Bot,), {})])


def test_a_class_that_ends_its_process_does_not_end_the_caller():
    class Crasher(Lowest):
        def play(self, view):
            os._exit(1)

    before = own_descendants()
    assert {each.bot: each.forfeits for each in lab.play([Crasher], 2).bots} == {"Crasher": 2, "house:steady": 0}
    assert own_descendants() == before


def test_a_script_needs_no_main_guard_and_gives_the_same_rows_in_every_run():
    Path("study.py").write_text(
        f"{SCRIPT}\nimport sys\nprint('once')\n"
        "print(lab.play([Highest], 4, 1, Rules(target=20), jobs=int(sys.argv[1])).rows())"
    )
    one, two = (subprocess.check_output([sys.executable, "study.py", jobs], text=True) for jobs in "12")
    assert one == two and one.count("once") == 1 and "'faults': 1" not in one and "'bot': 'Highest'" in one


@pytest.mark.parametrize(
    "call",
    [
        "len((result := lab.play([Slow], 10**6)).games)",
        pytest.param("(result := lab.compare(Slow, Highest, margin=0)).games", marks=pytest.mark.slow),
        pytest.param("(result := lab.tournament([Slow, Highest], 10**6)).games", marks=pytest.mark.slow),
    ],
)
@pytest.mark.slow
def test_ctrl_c_keeps_the_games_so_far(processes, call):
    Path("study.py").write_text(f"{SCRIPT}\nprint({call} > 0, result.interrupted, len(result.rows()) > 0)")
    processes.hearts = [sys.executable]
    study = processes.start("study.py")
    study.expect(lambda: Path("has played").exists() and len(Path("has played").read_text()) > 30)
    study.signal(signal.SIGINT)
    assert study.ends().stdout == "True True True\n" and "Stopped after" in study.stderr


@pytest.mark.slow
def test_in_a_notebook(tmp_path, monkeypatch):
    from jupyter_client.manager import start_new_kernel

    for name in ("JUPYTER_RUNTIME_DIR", "JUPYTER_DATA_DIR", "IPYTHONDIR"):
        monkeypatch.setenv(name, str(tmp_path / "jupyter"))
    kernel, client = start_new_kernel()

    def run(cell, stop_at=None):
        said = []

        def hear(message):
            said.append(message["content"].get("text") or "".join(message["content"].get("traceback", [])))
            if stop_at and stop_at in said[-1] and "".join(said).count(stop_at) == said[-1].count(stop_at):
                kernel.interrupt_kernel()

        client.execute_interactive(cell, output_hook=hear, timeout=120)
        return "".join(said)

    try:
        assert run(SCRIPT) == ""
        assert "True" in run("import asyncio; print(asyncio.get_running_loop().is_running())")
        assert "worse" in run("print(lab.compare(Highest, 'house:steady').verdict)")
        failing = (
            "class Failing(Highest):\n    def play(self, view):\n        return 1 / 0  # Here.\nlab.play([Failing])"
        )
        assert "return 1 / 0  # Here." in run(failing)
        said = run(
            "result = lab.tournament([Slow, Highest], 10**6); print(len(result.standings))", "of 1,000,000 games"
        )
        assert "Stopped after" in said and "3\n" in said and "Traceback" not in said
    finally:
        client.stop_channels()
        kernel.shutdown_kernel(now=True)


def test_values_that_run_together_are_told_apart():
    versions = {send(type("Tuned", (Lowest,), {"weights": each})).digest for each in ([1, 11], [11, 1], [1, 1, 1])}
    assert len(versions) == 3


@pytest.mark.slow
def test_a_class_can_use_a_compiled_policy_of_its_own_script():
    (example,) = [text for _, text in blocks(ROOT / "docs/search.md") if "@fast.policy" in text]
    play = "from hearts_arena import Rules, lab\nprint(lab.play([Searcher], rules=Rules(target=1)).games[0].faults)"
    Path("script.py").write_text(example + play)
    done = subprocess.run([sys.executable, "script.py"], capture_output=True, text=True, check=False)
    assert done.stdout.strip("[]()\n") == "0, 0, 0, 0", done.stderr
