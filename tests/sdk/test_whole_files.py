import signal
import subprocess
import sys
from pathlib import Path

import pytest

from hearts_arena import read_records
from hearts_arena.whole_files import whole_file
from tests.support.commands import hearts, refusal
from tests.support.small_disk import SmallDisk

WRITER = """
import pathlib, time
from hearts_arena import whole_files
{before}
with whole_files.whole_file(pathlib.Path("out/file")) as file:
    file.write(b"new" * 100_000)
    print(flush=True)
    while True:
        time.sleep(0.01)
"""
WITH_NAMES_ONLY = "whole_files._O_TMPFILE = 0"  # The open then fails, as it does on a network's disk.


@pytest.mark.parametrize(
    ("before", "ending"),
    [
        *(
            (before, each)
            for before in ("", WITH_NAMES_ONLY)
            for each in (signal.SIGTERM, signal.SIGHUP, signal.SIGINT)
        ),
        pytest.param("", signal.SIGKILL, marks=pytest.mark.skipif(sys.platform != "linux", reason="needs O_TMPFILE")),
    ],
)
def test_a_writer_that_is_stopped_leaves_the_old_file_and_nothing_else(before, ending):
    Path("out").mkdir()
    Path("out/file").write_text("old")
    command = [sys.executable, "-c", WRITER.format(before=before)]
    with subprocess.Popen(command, stdout=-1, stderr=-1) as writer:
        writer.stdout.readline()
        writer.send_signal(ending)
        assert writer.wait() == -ending
    assert {path.name: path.read_text() for path in Path("out").iterdir()} == {"file": "old"}


@pytest.mark.parametrize("has_nameless_files", [True, False])
def test_a_whole_file_has_the_usual_rights_unless_it_is_private(monkeypatch, has_nameless_files):
    if not has_nameless_files:
        monkeypatch.setattr("hearts_arena.whole_files._O_TMPFILE", 0)
    Path("usual").touch()
    for name, is_private in (("shared", False), ("secret", True)):
        with whole_file(Path(name), is_private=is_private) as file:
            file.write(b"text")
    assert Path("shared").stat().st_mode == Path("usual").stat().st_mode
    assert Path("secret").stat().st_mode & 0o777 == 0o600 and Path("secret").read_text() == "text"


@pytest.mark.slow
@pytest.mark.sandbox
def test_a_full_disk_leaves_no_part_of_a_file_or_of_a_game(processes):
    node = processes.serve("--no-uploads")
    hearts("join", "ada", "--server", node.grpc)
    hearts("connect", "house:low", "--games", 10)
    with SmallDisk("disk", 1) as disk:
        disk.fill(leaving=12_000)
        for command in (("records", "--output"), ("admin", "backup", "--data", "data")):
            assert "No space left" in refusal(*command, "disk/file", within=disk.enter)
            assert [path.name for path in disk.outside.iterdir()] == ["filler"]
        assert "No space left" in refusal("play", "--games", 9, "--record", "disk/games", within=disk.enter)
        assert 0 < len(list(read_records(disk.outside / "games"))) < 9
        Path("class.csv").write_text("Name,Student id\n" + "".join(f"Person {n},{1000 + n}\n" for n in range(100)))
        load = ("admin", "roster", "class.csv", "--data", "data", "--output", "disk/invites.csv")
        assert "No space left" in refusal(*load, within=disk.enter)
        disk.make_room()
        hearts(*load, within=disk.enter)
        assert (invites := (disk.outside / "invites.csv").read_text()).count("#hearts1_") == 100 and "\0" not in invites
        hearts("records", "--output", "disk/file", within=disk.enter)
        assert len(list(read_records(disk.outside / "file"))) == 10
