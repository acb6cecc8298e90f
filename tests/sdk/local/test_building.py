"""These tests cover the `build` of a bot.toml, with a script in place of a compiler."""

import io
import os
import platform
import shutil
import zipfile
from pathlib import Path

import pytest

from hearts_arena.errors import UserError
from hearts_arena.loading.source import find_bot, from_archive
from hearts_arena.local.building import build
from hearts_server.cli.support.packing import pack_bot
from tests.support.commands import hearts, refusal
from tests.support.real_bots import write_files, write_line_bot

HERE = platform.machine()
MANIFEST = """
    protocol = "lines"
    build = ["python", "make.py", "out/home"]
    run = ["out/home"]
    [hosted]
    build = ["python", "make.py", "out/server"]
    run = ["out/server"]
"""
MAKE = """
    import os, sys
    open(sys.argv[1], "wb").write(bytes.fromhex(os.environ.get("MAGIC", "")) + b"\\0" + os.urandom(8))
    open("notes.txt", "a").write(os.environ.get("GOOS", "home") + " ")
"""


@pytest.fixture
def bot():
    return write_files("compiled", {"bot.toml": MANIFEST, "make.py": MAKE, "source.txt": "1"})


def builds(bot):
    told = []
    build(find_bot(str(bot)), told.append)
    return bool(told)


def packed(bot, architecture=HERE):
    pack_bot(find_bot(str(bot)), architecture, archive := io.BytesIO())
    return archive


def test_it_builds_only_when_a_source_has_changed_or_a_product_is_gone(bot):
    assert builds(bot) and not builds(bot) and not builds(f"{bot}?depth=3")
    (bot / "source.txt").write_text("2")
    assert builds(bot) and not builds(bot)
    shutil.rmtree(bot / "out")
    assert builds(bot) and not builds(bot)
    (bot / ".hearts-build.json").write_text("damaged")
    assert builds(bot)


def test_products_make_no_new_version_and_only_the_one_that_runs_is_uploaded(bot, tmp_path):
    version = find_bot(str(bot)).version
    builds(bot)
    Path("upload.zip").write_bytes(packed(bot).getvalue())
    assert (bot / "notes.txt").read_text() == "home linux "
    names = set(zipfile.ZipFile("upload.zip").namelist())
    assert names == {"bot.toml", "make.py", "source.txt", "out/server", ".hearts-build.json"}
    (tmp_path / "server").mkdir()
    assert (
        from_archive(Path("upload.zip"), tmp_path / "server", "b", {}).version == find_bot(str(bot)).version == version
    )
    assert not builds(bot)


def test_what_was_built_by_hand_makes_no_new_version(bot):
    version = find_bot(str(bot)).version
    write_files(bot, {"out/home": b"\0", "a.o": b"", "Bot.class": b"", "target/CACHEDIR.TAG": b"", "target/x/y": b""})
    assert find_bot(str(bot)).version == version


def test_a_source_that_the_build_reformats_stays_a_source(bot):
    (bot / "make.py").write_text("open('source.txt', 'w').write('tidy'); open('out/home', 'w')")
    assert builds(bot) and not builds(bot) and "source.txt" in find_bot(str(bot)).named_files()


def test_tools_that_cannot_build_for_the_server_bring_the_command_and_its_result_is_taken(bot, monkeypatch):
    monkeypatch.setenv("MAGIC", "cffaedfe")
    with pytest.raises(UserError, match=r"(?s)built server for macOS.*Linux on other.*\n +python make.py out/server"):
        packed(bot, "other")
    (bot / "out/server").write_bytes(b"\0built elsewhere")
    assert zipfile.ZipFile(packed(bot, "other")).read("out/server") == b"\0built elsewhere"
    os.utime(bot / "out/server", (0, 0))
    (bot / "source.txt").write_text("2")
    with pytest.raises(UserError, match="macOS"):
        packed(bot, "other")


def test_play_shows_the_errors_of_a_build_and_tries_it_again():
    bot = write_line_bot("lines", toml='build = ["python", "make.py"]')
    (bot / "make.py").write_text("import os\nopen('litter', 'w')\nassert os.environ.get('MENDED'), 'a missing brace'")
    version = find_bot("lines").version
    message = refusal("play", bot)
    assert "a missing brace" in message and "the build of lines failed" in message
    assert "Building lines" in hearts("play", bot, "--target", 1, env={"MENDED": "1"}).stderr
    assert find_bot("lines").version == version
