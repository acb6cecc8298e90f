"""These tests cover the libraries that uploads get, and how an author learns of them."""

import json
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from hearts_arena.v1.bots_pb2 import GetHostingResponse
from hearts_server.cli.support.requirements import as_requirements, differences
from hearts_server.hosting.environment import sdk_requirements
from tests.support.commands import EXAMPLES, ROOT, hearts, hearts_json, refusal, write_bot
from tests.support.real_bots import own_faults
from tests.support.uploads import needs_sandbox
from tests.support.waiting import until

LIBRARIES = {"numpy": "2.1.0", "scikit-learn": "1.5.2", "torch": "2.5.0+cpu", "hearts-arena": "0.1.0", "pip": "24.0"}
OFFER = GetHostingResponse(python="3.11.7", architecture="x86_64", libraries=LIBRARIES)
REQUIREMENTS = """\
# For my bot, é.
--index-url https://example.org/simple

NumPy >= 2  # Any will do.
Scikit_Learn==1.4.0 \\
    --hash=sha256:00
torch==2.5.0
pandas[excel]
pywin32; sys_platform == "win32"
hearts-arena @ git+https://example.org/arena
./wheels/own.whl
-r more.txt
"""


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")])
def test_the_differences_are_named_however_the_file_is_saved(encoding, newline):
    Path("Requirements.TXT").write_text(REQUIREMENTS, encoding=encoding, newline=newline)
    Path("more.txt").write_text("numpy<2\n-r Requirements.TXT\n-r missing.txt")
    assert differences(Path(), OFFER) == [
        "Scikit_Learn==1.4.0: the server has 1.5.2",
        "pandas: the server does not have it",
        "./wheels/own.whl: this cannot be checked",
        "numpy<2: the server has 2.1.0",
        "missing.txt, which cannot be read: this cannot be checked",
    ]


def test_the_servers_own_list_can_be_installed_and_has_no_differences():
    assert as_requirements(LIBRARIES) == ["numpy==2.1.0", "scikit-learn==1.5.2", "torch==2.5.0"]
    Path("requirements.txt").write_text("\n".join(as_requirements(LIBRARIES)))
    assert differences(Path(), OFFER) == []


def test_an_environment_for_uploads_gets_the_floors_of_the_project():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    wanted = [line for line in project["dependencies"] if line.startswith(("grpcio>", "numpy>", "protobuf>"))]
    assert sorted(sdk_requirements()) == wanted and len(wanted) == 3


@needs_sandbox
@pytest.mark.slow
@pytest.mark.timeout(900)
def test_uploads_use_scikit_learn_and_onnx_runtime(processes):
    models = EXAMPLES / "models"
    Path("wanted.txt").write_text("".join(path.read_text() for path in sorted(models.glob("*/requirements.txt"))))
    node = processes.start(
        "serve", "--data", "data", "--port", 0, "--web-port", 0, "--json", "--upload-requirements", "wanted.txt"
    )
    until(lambda: node.json_lines or node.process.poll() is not None, 800)
    hearts("join", "ada", "--server", node.ready()["grpc"])
    pinned = hearts("hosting", "--requirements").stdout
    assert "scikit-learn==" in pinned and "onnxruntime==" in pinned and "hearts" not in pinned and "redis" not in pinned

    # The author's environment is the server's too, as after `pip install -r` of that list.
    (python,) = Path("data/environments").resolve().glob("*/bin/python")
    hearts("play", "--games", 20, "--seed", 1, "--record", "games.jsonl")
    for name in ("forest", "network"):
        subprocess.run(["cp", "-r", models / name, name], check=True)
        train = [python, "-B", f"{name}/train.py", "games.jsonl"]
        subprocess.run(train, env={"PYTHONPATH": str(EXAMPLES.parent / "sdk")}, check=True)
        done = hearts("submit", name, "--json")
        assert json.loads(done.stdout)["accepted"] and "Warning" not in done.stderr
    versions = until(
        lambda: (found := hearts_json("versions")["versions"]) and all(v["games"] for v in found) and found
    )
    assert [version["faults"] for version in versions] == [0, 0]

    Path("forest/requirements.txt").write_text("scikit-learn==0.1\ntensorflow\n")
    warning = hearts("submit", "forest").stderr
    assert "scikit-learn==0.1: the server has 1." in warning and "tensorflow: the server does not have it" in warning

    # A real copy of joblib beside a bot loads an array.
    (joblib,) = python.parent.parent.glob("lib/*/site-packages/joblib")
    Path("copied").mkdir()
    subprocess.run(["cp", "-r", joblib, *joblib.parent.glob("cloudpickle"), "copied"], check=True)
    dump = "import joblib, numpy; joblib.dump(numpy.zeros(9, int), 'weights')"
    subprocess.run([sys.executable, "-B", "-c", dump], cwd="copied", check=True)
    write_bot("copied/bot.py", top="import joblib\nAT = joblib.load('weights')", play="return view.legal[AT[0]]")
    assert own_faults(hearts_json("play", "copied"), "copied") == (0, 0)


@pytest.mark.slow
def test_a_requirement_that_cannot_be_installed_stops_the_server():
    Path("wanted.txt").write_text("./no-such-folder\n")
    assert "pip could not install wanted.txt" in refusal("serve", "--upload-requirements", "wanted.txt")
    assert "neither" in refusal("serve", "--upload-requirements", "wanted.txt", "--no-uploads", status=2)
