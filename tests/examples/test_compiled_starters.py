"""These tests cover the starters in Go, Java, C++ and Rust, and the Go client of the gRPC protocol."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from hearts_arena import read_records
from hearts_arena.loading.executables import foreign_system
from hearts_arena.loading.source import find_bot
from hearts_arena.local.building import build_for_server
from tests.support.commands import EXAMPLES, hearts, hearts_json, refusal, write_bot
from tests.support.real_bots import own_faults
from tests.support.tools import need
from tests.support.waiting import until

COMPILERS = {"go": "go", "java": "javac", "cpp": "g++", "rust": "rustc"}
STARTERS_PLAY = """
    legal, trick = view.legal, view.trick
    if trick and legal[0].suit != trick.led:
        return "QS" if "QS" in legal else legal[-1]
    winning = max((card.rank for card in trick if card.suit == trick.led), default=0)
    return max((card for card in legal if card.rank < winning), default=legal[0])
"""
DEBIAN_GO_LIBRARIES = Path("/usr/share/gocode")


def source_of(folder):
    (source,) = [path for path in Path(folder).glob("[bB]ot.*") if path.suffix != ".toml"]
    return source


@pytest.mark.parametrize("language", COMPILERS)
def test_a_starter_is_short_and_says_what_it_needs(language):
    assert COMPILERS[language] in hearts("new", "short", "--language", language, env={"PATH": ""}).stderr
    assert len(source_of("short").read_text().splitlines()) < 100
    assert "already holds a bot" in refusal("new", "short")


@pytest.mark.slow
@pytest.mark.parametrize("language", COMPILERS)
def test_a_starter_plays_at_home_as_the_same_python_bot_does(language):
    need(COMPILERS[language])
    hearts("new", language, "--language", language)
    version, games = find_bot(language).version, ("--games", 5, "--seed", 1, "--players", 5)
    assert "Building" in hearts("play", language, *games, "--record", "compiled").stderr
    hearts("play", write_bot("same.py", play=STARTERS_PLAY), *games, "--record", "python")
    assert [game.rounds for game in read_records("compiled")] == [game.rounds for game in read_records("python")]
    assert not hearts("play", language).stderr and find_bot(language).version == version
    with source_of(language).open("a") as source:
        source.write("this is no code\n")
    message = refusal("play", language)
    assert f"{source_of(language).name}:" in message and "failed" in message


@pytest.mark.slow
@pytest.mark.sandbox
@pytest.mark.parametrize("language", COMPILERS)
def test_a_starter_plays_as_an_upload(language, processes):
    need(COMPILERS[language])
    hearts("new", language, "--language", language)
    hearts("join", "ada", "--server", processes.serve().grpc)
    assert hearts_json("submit", language)["version"] == find_bot(language).version
    (version,) = until(lambda: [each for each in hearts_json("versions")["versions"] if each["games"] >= 30])
    assert version["faults"] == 0 and not hearts_json("logs")["entries"]
    shutil.rmtree(Path(language, "build"))
    assert "No new version" in hearts("submit", language).stdout


@pytest.mark.slow
def test_go_builds_for_another_architecture():
    need("go")
    hearts("new", "go", "--language", "go")
    other = "aarch64" if os.uname().machine == "x86_64" else "x86_64"
    (program,) = build_for_server(find_bot("go"), other, print).values()
    assert foreign_system(program, os.uname().machine) == other


@pytest.mark.slow
def test_the_go_client_of_the_grpc_protocol_passes_the_check(tmp_path):
    """Debian's packages of gRPC for Go stand in for `go mod tidy`, so the test needs no proxy for modules."""
    need("go", "protoc", "protoc-gen-go", "protoc-gen-go-grpc", DEBIAN_GO_LIBRARIES / "src/google.golang.org/grpc")
    bot = shutil.copytree(EXAMPLES / "go-grpc", tmp_path / "src/bot")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    env = {"GO111MODULE": "off", "GOFLAGS": "", "GOPATH": f"{tmp_path}:{DEBIAN_GO_LIBRARIES}", "PATH": path}
    subprocess.run(["./generate.sh"], cwd=bot, env={**os.environ, **env}, check=True)
    assert {case["outcome"] for case in hearts_json("check", bot, env=env)["cases"]} == {"passed"}
    assert own_faults(hearts_json("play", bot, "--games", 20, env=env), "bot") == (0, 0)
