"""These tests cover how the program of a bot.toml is found, here and on a simulated Windows."""

import os
import sys
from pathlib import Path

import pytest

from hearts_arena.errors import UserError
from hearts_arena.local.bots import programs
from hearts_arena.local.bots.programs import find_program
from tests.support.commands import ROOT, hearts_json
from tests.support.real_bots import write_line_bot


def write_program(path, text=""):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(0o755)  # On Windows, every file counts as executable.


def found(name, files):
    for file in files.split():
        write_program(Path(file))
    return find_program(name, Path("bot"), f"first{os.pathsep}second", "mine").relative_to(Path.cwd()).as_posix()


@pytest.mark.parametrize(
    ("name", "wanted", "others"),
    [
        ("./bot", "bot/bot.exe", ""),
        ("./bot", "bot/bot.exe", "bot/bot bot/bot.js bot/bot.cmd first/bot.exe"),
        ("./bot.exe", "bot/bot.exe", "bot/bot.exe.cmd"),
        ("build/bot", "bot/build/bot.exe", "bot/build/bot"),
        ("build/bot-1.2", "bot/build/bot-1.2.exe", ""),
        ("build/bot.bin", "bot/build/bot.bin", ""),
        ("./gradlew", "bot/gradlew.bat", "bot/gradlew"),
        ("make", "bot/make.cmd", "make.exe bot/make.exe/file"),
        ("npm", "first/npm.cmd", "first/npm second/npm.exe bot/npm.exe"),
    ],
)
def test_windows_needs_no_ending(monkeypatch, name, wanted, others):
    monkeypatch.setattr(programs, "_IS_WINDOWS", True)
    assert found(name, f"{wanted} {others}") == wanted


def test_windows_refuses_a_program_that_was_built_elsewhere(monkeypatch):
    monkeypatch.setattr(programs, "_IS_WINDOWS", True)
    with pytest.raises(UserError, match=r"mine cannot start: '\./bot'.*no program for Windows"):
        found("./bot", "bot/bot")


def test_other_systems_prefer_the_name_as_it_is_written():
    assert found("./bot", "bot/bot.exe bot/bot.cmd") == "bot/bot.exe"
    assert found("./bot", "bot/bot") == "bot/bot"
    with pytest.raises(UserError, match="neither in its folder nor on PATH"):
        found("make", "bot/make.cmd first/make.exe")


def test_a_bot_is_built_and_plays_on_windows():
    bot = write_line_bot("lines")
    (script,) = bot.glob("*.py")
    (bot / "bot.toml").write_text('protocol = "lines"\nbuild = ["./make"]\nrun = ["build/bot"]')
    write_program(bot / "start", f'#!/bin/sh\nexec "{sys.executable}" {script.name}')
    write_program(bot / "make.cmd", "#!/bin/sh\ncp start build/bot.exe")
    for for_linux in ("make", "build/bot"):
        write_program(bot / for_linux, "#!/bin/sh\nexit 1")
    played = hearts_json("play", bot, "--target", 1, env={"PYTHONPATH": str(ROOT / "tests/support/like_windows")})
    assert played["games"][0]["faults"] == [0] * 4
