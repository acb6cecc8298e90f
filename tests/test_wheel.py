"""The built wheel works away from the checkout."""

import json
import subprocess
import sys
import sysconfig
import tomllib
import venv
from pathlib import Path

import pytest

from tests.support.commands import ROOT


def run(*command):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_each_file_that_the_wheel_bundles_exists():
    wheel = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["hatch"]["build"]["targets"]["wheel"]
    assert [name for name in wheel["force-include"] if not (ROOT / name).exists()] == []


@pytest.mark.slow
def test_the_wheel_holds_all_that_the_commands_need(tmp_path):
    run(sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", "--wheel-dir", "dist", ROOT)
    venv.create("env", symlinks=True)
    python = tmp_path / "env/bin/python"
    run(sys.executable, "-m", "pip", "--python", python, "install", "--no-deps", *Path("dist").glob("*.whl"))
    # It borrows this environment's libraries. A folder named in a .pth file has its own .pth files ignored, and so
    # the link to the checkout is left behind.
    (site,) = Path("env").glob("lib/*/site-packages")
    (site / "libraries.pth").write_text(sysconfig.get_path("purelib"))
    assert str(ROOT) not in run(python, "-c", "import sys, hearts_server; print(hearts_server.__file__, sys.path[:-1])")
    hearts = tmp_path / "env/bin/hearts"
    run(hearts, "new", "py")
    run(hearts, "new", "js", "--language", "js", "--no-install")
    run(hearts, "proto")
    assert (
        Path("js/proto/hearts_arena/v1/referee.proto").exists() and Path("proto/hearts_arena/v1/ladder.proto").exists()
    )
    assert len(json.loads(run(hearts, "play", "py", "house:expert?samples=1", "--json"))["games"]) == 1
    assert json.loads(run(hearts, "demo", "--games", 5, "--port", 0, "--web-port", 0, "--json"))["games"] == 5
