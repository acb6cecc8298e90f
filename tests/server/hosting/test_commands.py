"""These tests use `submit` and its fellow commands as an author and an organiser do."""

import json
import os
import shutil
import signal
import subprocess
import sys
import zipfile
from pathlib import Path
from urllib.request import urlopen

import pytest

from hearts_arena.loading.source import find_bot
from hearts_arena.processes.child import Child
from hearts_server.system.installation import HEARTS
from tests.support.commands import ROOT, descendants, hearts, hearts_json, is_alive, refusal, write_bot
from tests.support.real_bots import write_grpc_bot
from tests.support.uploads import needs_sandbox
from tests.support.waiting import until

pytestmark = needs_sandbox


def games_played():
    return sum(version["games"] for version in hearts_json("versions")["versions"])


@pytest.mark.slow
@pytest.mark.main_job
def test_an_authors_day(processes):
    node = processes.serve("--upload-memory", 900)
    hearts("join", "Zoë", "--server", node.grpc)
    offer = hearts_json("hosting")
    assert offer["limits"]["memory_bytes"] == 900 << 20 and "numpy" in offer["libraries"]
    assert offer["architecture"] == os.uname().machine

    write_bot("mine/bot.py", play="view.tricks or print('\\x1b[2Jfirst trick'); return view.legal[0]")
    Path("mine/.env").write_text("KEY=1")
    first = hearts("submit", "mine")
    assert "Accepted: mine version 1" in first.stdout and "Left out: .env" in first.stderr
    assert "No new version" in hearts("submit", shutil.make_archive("mine", "gztar", ".", "mine")).stdout
    shown = until(lambda: "first trick" in (text := hearts("logs").stdout) and text)
    assert "mine version 1, game " in shown and "\n  \\x1b[2Jfirst trick" in shown

    Path("helper.py").write_text("def choose(view, at): return view.legal[int(at)]")
    members = "def setup(cls, params): cls.at = params['at']"
    write_bot("lone.py", top="import helper", members=members, play="return helper.choose(view, self.at)")
    message = refusal("submit", "lone.py?at=20", "--name", "mine")
    assert 'File "/bot/helper.py", line 1' in message and "mine is refused" in message
    second = hearts_json("submit", "lone.py?at=-1", "--name", "mine")
    assert (second["accepted"], second["version_number"]) == (True, 2)
    assert second["version"] == find_bot("lone.py?at=-1").version

    assert hearts_json("rollback", "./mine")["version_number"] == 1
    assert hearts("connect", "mine", "--games", 1).stderr.count("hearts rollback mine 1") == 2
    assert hearts_json("retire", "MINE")["retired"]
    assert hearts("versions").stdout.count("retired") == 3
    assert hearts_json("games", "mine/")["total"] > 0


@pytest.mark.slow
def test_a_trained_policy_is_submitted_as_it_is_and_its_parameters_and_note_stay_private(processes):
    node = processes.serve()
    hearts("join", "ada", "--server", node.grpc)
    learner = shutil.copytree(ROOT / "examples/learner", "learner")
    Path("learner/weights.npz").rename("learner/secret-7.npz")
    bot, note = f"{learner}?weights=secret-7.npz", "secret\x1b[2J\nlonger run"
    assert "at most 500 characters" in refusal("submit", bot, "-m", "x" * 501)
    assert hearts_json("submit", bot, "-m", "first try")["note"] == "first try"
    assert not hearts_json("submit", bot, "--message", note)["is_new"]
    assert hearts_json("submit", bot)["note"] == "secret\\x1b[2J\nlonger run"
    until(games_played)
    hearts("connect", bot, "--name", "remote", "--games", 1)
    upload, remote = hearts_json("versions")["versions"]
    assert upload["params"] == remote["params"] == {"weights": "secret-7.npz"} and not upload["faults"]
    assert "weights=secret-7.npz  secret\\x1b[2J longer run" in hearts("versions").stdout

    hearts("records", "--output", "games.jsonl")
    public = [Path("games.jsonl").read_text(), hearts("ladder", "--json").stdout, hearts("games", "--json").stdout]
    for path in (f"/{api}bots/{version['bot_id']}" for api in ("", "api/") for version in (upload, remote)):
        with urlopen(node.web.rstrip("/") + path) as page:
            public.append(page.read().decode())
    assert not any("secret-7" in text or "longer run" in text for text in public)


@pytest.mark.slow
def test_no_bot_outlives_a_killed_node_and_no_upload_is_lost(processes, tmp_path, monkeypatch):
    node = processes.serve()
    hearts("join", "ada", "--server", node.grpc)
    hearts("submit", write_bot("bot.py"))
    before = until(games_played)
    family = descendants(node.pid)
    assert len(family) >= 4
    node.signal(signal.SIGKILL)
    until(lambda: not any(map(is_alive, family)))
    node = processes.serve()
    assert len(list((tmp_path / "data" / "hosting").iterdir())) == 1
    monkeypatch.setenv("HEARTS_SERVER", node.grpc)
    assert "No new version" in hearts("submit", "bot.py").stdout and games_played() >= before
    node.signal()
    assert all(" info " in line for line in node.ends().stderr.splitlines())
    assert not list((tmp_path / "data" / "hosting").iterdir())


@pytest.mark.slow
def test_a_javascript_bot_plays(processes, javascript_bot):
    hearts("join", "ada", "--server", processes.serve().grpc)
    assert hearts_json("submit", javascript_bot)["accepted"]
    until(games_played)
    assert not hearts_json("logs", "--faults")["entries"]


@pytest.mark.skipif(not shutil.which("cc"), reason="no C compiler")
@pytest.mark.slow
def test_a_static_executable_from_a_windows_archive_is_run(processes):
    """The program hands over to a gRPC client in Python, since gRPC for C is no small thing to build."""
    Path("main.c").write_text(
        '#include <stdio.h>\n#include <unistd.h>\nint main(int count, char **words) { puts("static"); fflush(0);\n'
        'return execlp("python", "python", words[1], (char *) 0); }'
    )
    subprocess.run(["cc", "-static", "-o", "linux-bot", "main.c"], check=True)
    with zipfile.ZipFile("Bot.ZIP", "w") as packed:
        manifest = '\ufeffrun = ["bot.exe"]\r\n[hosted]\r\nrun = ["out\\\\bot", "/bot/inner.py"]\r\n'
        packed.writestr(zipfile.ZipInfo("Bot\\bot.toml"), manifest)
        packed.writestr(zipfile.ZipInfo("Bot\\out\\bot"), Path("linux-bot").read_bytes())
        packed.writestr(zipfile.ZipInfo("Bot\\inner.py"), (write_grpc_bot("inner") / "client.py").read_bytes())
    hearts("join", "ada", "--server", processes.serve().grpc)
    hearts("submit", "Bot.ZIP")
    until(lambda: "  static" in hearts("logs").stdout)


@pytest.mark.slow
def test_the_organiser_can_name_a_python_with_more_libraries(processes):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", "course"], check=True)
    (packages,) = Path("course").glob("lib/*/site-packages")
    shutil.copytree(Path(pytest.__file__).parent.parent / "google", packages / "google")
    (packages / "coursework.py").write_text("FIRST = 0")
    hearts("join", "ada", "--server", processes.serve("--upload-python", "course").grpc)
    hearts("submit", write_bot("bot.py", top="import coursework", play="return view.legal[coursework.FIRST]"))


@pytest.mark.skipif(sys.platform != "linux" or os.geteuid() != 0, reason="the other tests already run without root")
@pytest.mark.slow
def test_a_server_that_is_not_root_hosts_bots_too():
    # Python and this checkout may lie in root's home, so the node gets a view in which any user can reach them.
    needed = sorted({Path(path) for path in (sys.base_prefix, sys.prefix, ROOT)})
    view = ["bwrap", "--unshare-pid", "--die-with-parent", "--dev-bind", "/", "/", "--bind", "/proc", "/mnt"]
    view += ["--proc", "/proc", "--tmpfs", Path.home(), "--perms", "1777", "--tmpfs", "/tmp", "--chdir", "/tmp"]
    for path in needed:
        view += [*(part for parent in path.parents[-2::-1] for part in ("--dir", parent)), "--ro-bind", path, path]
    user = ["setpriv", "--reuid=12345", "--regid=12345", "--clear-groups"]
    serve = [*HEARTS, "serve", "--port", "0", "--web-port", "0", "--json"]
    node = Child([*map(str, view), *user, *serve], stdout=subprocess.PIPE)
    try:
        hearts("join", "ada", "--server", json.loads(node.stdout.readline())["grpc"])
        hearts("submit", write_bot("bot.py"))
        until(games_played)
    finally:
        node.stop()
        node.stdout.close()
