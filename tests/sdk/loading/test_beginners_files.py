"""These tests load bots as beginners really write and save them."""

import os
import pickle
import sys
from pathlib import Path
from random import Random

import pytest

from hearts_arena.loading.source import find_bot
from hearts_arena.rules.dealing import seat_seed, secret_from_seed
from tests.support.commands import hearts, hearts_json, refusal, write_bot
from tests.support.real_bots import write_files


def saying(expression):
    """This function returns the body of a `play` that prints an expression."""
    return f"print('says', {expression})\nreturn view.legal[0]"


def said(*bots):
    """This function plays a round, and returns the different things that the bots have printed."""
    done = hearts("play", *bots, "--target", 1, "--seed", 1)
    return {line.removeprefix("says ") for line in done.stdout.splitlines() if line.startswith("says ")} or done.stderr


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\r"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")])
def test_any_way_of_saving_it(tmp_path, encoding, newline):
    text = write_bot("clean.py", top="import helper", play=saying("'Q♠', helper.WHO")).read_text(encoding="utf-8")
    path = tmp_path / "my bots (é)" / "Zoë's bot v1.2.PY"
    path.parent.mkdir()
    path.write_text(text, encoding=encoding, newline=newline)
    path.with_name("helper.py").write_text("\nWHO = 'é'\n", encoding=encoding, newline=newline)
    assert said(path) == {"Q♠ é"} and find_bot(str(path)).name == "Zoë's bot v1.2"
    assert len(list(path.parent.iterdir())) == 2


def test_pickles_of_its_own_classes_load_whatever_saved_them():
    top = "import pickle\nclass Net:\n    WHO = 'script'\nMODELS = [pickle.load(open(name, 'rb')) for name in 'abc']"
    write_bot("mine/bot.py", top=top, play=saying("[model.WHO for model in MODELS]"))
    modules = {"a": b"network", "b": b"__main__", "c": b"bot"}
    write_files("mine", {name: b"c%b\nNet\n" % module + pickle.STOP for name, module in modules.items()})
    write_files("mine", {"network.py": "class Net:\n    WHO = 'helper'"})
    assert said("mine") == {"['helper', 'script', 'script']"}


def test_relative_imports_give_the_same_modules_as_plain_ones():
    top = "import helpers\nfrom . import helpers as again\nfrom .parts.deep import up, near"
    write_bot("mine/bot.py", top=top, play=saying("helpers is again is up, near.WHO"))
    deep = "from .. import helpers as up\nfrom . import near"
    write_files("mine", {"helpers.py": "", "parts/__init__.py": "", "parts/deep.py": deep, "parts/near.py": "WHO = 1"})
    assert said("mine") == {"True 1"}


@pytest.mark.slow
def test_an_edit_within_the_same_second_is_seen(monkeypatch):
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    write_bot("mine/bot.py", top="import helper", play=saying("helper.WHO"))
    for who in "12":
        Path("mine/helper.py").write_text(f"WHO = {who}")
        os.utime("mine/helper.py", (0, 0))
        assert said("mine") == {who}


@pytest.mark.slow
def test_a_script_inside_its_folder_brings_a_note():
    write_bot("bot.py")
    assert "hearts play ." in hearts("play", "bot.py", "--target", 1).stderr
    assert not hearts("play", ".", "--target", 1).stderr


@pytest.mark.slow
def test_files_named_like_standard_modules_just_play():
    choose = "return str(random.choice(view.legal)).lower()"
    write_bot("random.py", top="import random", play=choose)
    write_bot(
        "json.py", top="import json, random\nfrom statistics import mine, mean\nassert json.loads('1')", play=choose
    )
    Path("statistics.py").write_text("mine = 1")
    assert hearts_json("play", "random.py", "json.py")["games"][0]["faults"] == [0] * 4
    assert hearts_json("compare", "random.py", "json.py", "--jobs", 2, "--max-games", 16)["new"]["faults"] == 0


@pytest.mark.parametrize(
    "passed", ["' '.join(view.hand[:3])", "(c.lower() for c in view.hand[:3])", "set(view.hand[:3])"]
)
def test_an_answer_may_be_text(passed):
    bot = write_bot(
        "bot.py", pass_cards=f"return {passed}", play="return view.legal[0].replace('T', '10').replace('S', '♠')"
    )
    assert hearts_json("play", bot)["games"][0]["faults"] == [0] * 4


def test_init_needs_no_super_and_has_the_seeded_rng():
    bot = write_bot("b.py", members="def __init__(self):\n    self.n = self.rng.random()", play=saying("self.n"))
    assert said(bot) in [{str(Random(seat_seed(secret_from_seed(1), seat)).random())} for seat in range(4)]


def test_parameters_reach_setup_and_two_loads_keep_apart():
    members = "@classmethod\ndef setup(cls, params):\n    cls.params = params"
    bot = write_bot("b.py", members=members, play=saying("self.params"))
    assert said(f"{bot}?depth=3&file=a%26b.npz", bot) == {"{'depth': '3', 'file': 'a&b.npz'}", "{}"}


def test_a_base_class_and_an_imported_bot_are_not_rivals():
    top = "from hearts_arena.house import Steady\nclass Base(Bot): pass\nBot = Base"
    assert said(write_bot("b.py", top=top, play=saying("type(self).__name__"))) == {"MyBot"}
    Path("only_imports.py").write_text("from hearts_arena.house import Low\nfrom b import MyBot")
    assert said("only_imports.py") == {"MyBot"}


@pytest.mark.parametrize(
    ("text", "told"),
    [
        ("x = 1\ndef f(:\n", ['bot.py", line 2', "SyntaxError"]),
        ("import os\nimport no_such_module\n", ['bot.py", line 2', "no_such_module", f"{sys.executable} -m pip"]),
        ("import helper\n", ['helper.py", line 1', "ZeroDivisionError"]),
        ("class Mine: pass\n", ["bot.py has no bot", "class MyBot(Bot)"]),
        ("from hearts_arena import Bot\nclass A(Bot): pass\nclass B(Bot): pass\n", ["A (line 2) and B (line 3)"]),
        ("from hearts_arena import Bot\nclass A(Bot):\n def play(s, v): 1\n", ["A (line 2)", "def pass_cards"]),
        ("raise SystemExit\n", ['bot.py", line 1']),
        ("x = '\xe9'\n", ['bot.py", line 1', "utf-8"]),
    ],
)
def test_a_mistake_points_into_the_authors_file(tmp_path, text, told):
    (tmp_path / "bot.py").write_text(text, encoding="cp1252")
    (tmp_path / "helper.py").write_text("1 / 0")
    message = refusal("play", tmp_path).replace("UTF-8", "utf-8")  # Python's own spelling depends on its version.
    assert all(part in message for part in told), message
    assert "importlib" not in message and "loading/" not in message


@pytest.mark.slow
def test_what_is_no_bot_is_refused_with_the_cause():
    Path("notes.txt").touch()
    Path("empty").mkdir()
    write_bot("bot.py")
    for argument, cause in [
        ("missing.py", "no file or folder"),
        ("steady", "Did you mean house:steady"),
        ("house:best", "choose from house:random"),
        ("house:search?samples=lots", "whole number"),
        ("notes.txt", "is no bot"),
        ("empty", "has no bot.py"),
        ("bot.py?depth", "bot.py?depth=3"),
        ("bot.py?depth=3", "has no `setup"),
    ]:
        assert cause in refusal("play", argument)


def test_the_version_follows_the_files_data_and_parameters_and_nothing_else(tmp_path):
    for folder in ("here", "there"):
        write_bot(tmp_path / folder / "bot.py", top="import helper")
        (tmp_path / folder / "helper.py").write_text("FILE = 'weights.txt'")
        (tmp_path / folder / "weights.txt").write_text("1")

    def versions(folder="here", query=""):
        return [find_bot(f"{tmp_path / folder / name}{query}").version for name in ("", "bot.py")]

    first = versions()
    for clutter in (".git/HEAD", "__pycache__/x.pyc", ".env", "env/pyvenv.cfg"):
        (tmp_path / "here" / clutter).parent.mkdir(exist_ok=True)
        (tmp_path / "here" / clutter).touch()
    assert versions() == versions("there") == first and not set(versions(query="?a=1")) & set(first)
    (tmp_path / "here/unrelated.txt").touch()
    assert versions()[0] != first[0] and versions()[1] == first[1]
    (tmp_path / "there/weights.txt").write_text("2")
    assert not set(versions("there")) & set(first)
