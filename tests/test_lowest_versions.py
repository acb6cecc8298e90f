"""These tests cover what `./run test --oldest` installs, and what it says when it cannot."""

import shutil
import subprocess
import tomllib

import pytest

from hearts_arena.engine.kernel import _OLDEST_NUMBA
from scripts.lowest_versions import lowest_python, lowest_requirements, pinned_to_floor
from tests.support.commands import ROOT


def test_every_floor_is_pinned_and_tools_may_be_older():
    project = {
        "dependencies": ["a>=1.2", "b[c]>=2,<4; python_version >= '3.12'"],
        "optional-dependencies": {"extra": ["d>=3"]},
    }
    assert lowest_requirements(project, "e==5; os_name == 'posix'") == [
        "a==1.2",
        "b[c]==2,<4; python_version >= '3.12'",
        "d==3",
        "e<=5; os_name == 'posix'",
    ]


def test_a_dependency_with_no_floor_is_refused():
    with pytest.raises(SystemExit, match="no lowest version"):
        pinned_to_floor("a; python_version >= '3.12'")


@pytest.mark.parametrize(("allowed", "lowest"), [(">=3.11", "3.11.0"), (">=3.11.2", "3.11.2")])
def test_the_lowest_python_is_one_exact_release(allowed, lowest):
    assert lowest_python({"requires-python": allowed}) == lowest


def test_the_engine_takes_the_numba_that_the_extras_allow():
    extras = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]["optional-dependencies"]
    floors = {line for extra in extras.values() for line in extra if line.startswith("numba")}
    assert floors == {"numba>={}.{}".format(*_OLDEST_NUMBA)}


def test_a_missing_micromamba_is_named_and_fails(tmp_path):
    shutil.copy(ROOT / "run", tmp_path)
    for name in ("bash", "dirname", "cat"):
        (tmp_path / name).symlink_to(shutil.which(name))
    command = [tmp_path / "run", "test", "--newest"]
    done = subprocess.run(command, env={"PATH": str(tmp_path)}, capture_output=True, text=True, check=False)
    assert done.returncode == 1 and "needs micromamba" in done.stderr
