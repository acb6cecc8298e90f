"""`python lowest_versions.py python|extras|requirements` prints what `./run test --oldest` installs.

It runs before any package is installed, so it uses only the standard library.
"""

import re
import sys
import tomllib
from pathlib import Path
from typing import Any

_ROOT = Path(__file__).resolve().parent.parent


def pinned_to_floor(requirement: str) -> str:
    versions, separator, marker = requirement.partition(";")
    if not re.search("[>=]=", versions):
        sys.exit(f"pyproject.toml gives {requirement!r} no lowest version: add one with >=")
    return versions.replace(">=", "==") + separator + marker


def lowest_python(project: dict[str, Any]) -> str:
    """This function gives all three parts of the version, since conda takes 3.11 to mean the newest of 3.11.*."""
    parts = project["requires-python"].removeprefix(">=").split(".")
    return ".".join([*parts, "0"][:3])


def lowest_requirements(project: dict[str, Any], tools: str) -> list[str]:
    """This function lets each of the pinned `tools` be older too, since its pinned version may refuse a floor."""
    extras = [requirement for extra in project["optional-dependencies"].values() for requirement in extra]
    floors = [pinned_to_floor(requirement) for requirement in project["dependencies"] + extras]
    return floors + [re.sub(r"^([\w.-]+)==", r"\1<=", line) for line in tools.splitlines()]


def main(subject: str) -> None:
    project = tomllib.loads((_ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    tools = (_ROOT / "requirements-dev.txt").read_text(encoding="utf-8")
    answers = {
        "python": lowest_python(project),
        "extras": ",".join(project["optional-dependencies"]),
        "requirements": "\n".join(lowest_requirements(project, tools)),
    }
    print(answers[subject])


if __name__ == "__main__":
    main(sys.argv[1])
