"""This module makes the Python environment for uploads from a requirements file: `serve --upload-requirements`."""

import os
import subprocess
import sys
from collections.abc import Callable
from hashlib import sha256
from importlib.metadata import requires
from pathlib import Path

from packaging.requirements import Requirement

from hearts_arena.errors import UserError

# The SDK needs protobuf, `hearts_arena.fast` needs numpy, and a bot that is a gRPC client of its own needs grpcio.
_ALWAYS = ("protobuf", "numpy", "grpcio")
_STANDARD_ERROR = 2
_READABLE_BY_ALL = 0o022  # A bot runs as another user.


def make_environment(requirements: Path, parent: Path, tell: Callable[[str], None]) -> Path:
    """This function returns a virtual environment in `parent` that has the libraries that the file names.

    Each content of the file gets one of its own, so a node that still runs with the old one is not disturbed. pip runs
    at every start, and needs no network once all is installed.
    """
    folder = environment_folder(requirements, parent)
    if not (folder / "bin" / "pip").exists():
        tell(f"Making the environment for uploads, in {folder}. That may take some minutes.")
        _run([sys.executable, "-m", "venv", "--clear", str(folder)], "Python could not make a virtual environment")
    install = ["-m", "pip", "install", "--quiet", "--disable-pip-version-check", "--requirement", str(requirements)]
    _run([str(folder / "bin" / "python"), "-I", *install, *sdk_requirements()], f"pip could not install {requirements}")
    return folder


def environment_folder(requirements: Path, parent: Path) -> Path:
    try:
        digest = sha256(requirements.read_bytes() + f"{sys.version} {sys.base_prefix}".encode()).hexdigest()[:12]
    except OSError as error:
        raise UserError(f"cannot read {requirements}: {error.strerror}") from None
    return parent.resolve() / digest


def sdk_requirements() -> list[str]:
    """This function returns what every environment gets, in the versions that this project's own metadata allows."""
    return [line for line in requires("hearts-arena") or () if Requirement(line).name in _ALWAYS]


def _run(command: list[str], failure: str) -> None:
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    done = subprocess.run(
        command, stdin=subprocess.DEVNULL, stdout=_STANDARD_ERROR, env=environment, umask=_READABLE_BY_ALL, check=False
    )
    if done.returncode:
        raise UserError(f"{failure}, for the reason above")
