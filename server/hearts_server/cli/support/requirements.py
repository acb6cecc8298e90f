"""This module compares a bot's `requirements.txt` with the libraries that a server has, and writes those as one."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from packaging.markers import UndefinedComparison, UndefinedEnvironmentName
from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion

from hearts_arena.text import find_encoding
from hearts_arena.v1.bots_pb2 import GetHostingResponse

MAX_BYTES = 1 << 20
_MAX_FILES = 20
_SDK = "hearts-arena"  # Every server provides it, and the package of that name on PyPI is not this project.
_NOT_TO_INSTALL = (_SDK, "pip", "setuptools", "wheel")
_NOT_ON_WINDOWS = ("uvloop",)
_INCLUDE = re.compile(r"(?:-r|--requirement)[\s=]*(.+)")


def as_requirements(libraries: Mapping[str, str]) -> list[str]:
    """This function pins each library, without a build's own suffix such as `+cpu`, which an index does not know."""
    return [
        f"{name}=={version.partition('+')[0]}" + '; sys_platform != "win32"' * (name.lower() in _NOT_ON_WINDOWS)
        for name, version in libraries.items()
        if canonicalize_name(name) not in _NOT_TO_INSTALL
    ]


def differences(folder: Path, offer: GetHostingResponse) -> list[str]:
    """This function says, for each line of a folder's requirements that the server does not meet, what it has."""
    file = next((path for path in sorted(folder.iterdir()) if path.name.lower() == "requirements.txt"), None)
    libraries: dict[str, str] = {canonicalize_name(name): version for name, version in offer.libraries.items()}
    server = {
        "sys_platform": "linux",
        "platform_system": "Linux",
        "os_name": "posix",
        "platform_machine": offer.architecture,
        "python_full_version": offer.python,
        "python_version": ".".join(offer.python.split(".")[:2]),
    }
    found = (_difference(line, libraries, server) for line in (_lines(file, set()) if file else ()))
    return list(dict.fromkeys(filter(None, found)))


def _difference(line: str, libraries: Mapping[str, str], server: dict[str, str]) -> str | None:
    try:
        wanted = Requirement(line)
        if canonicalize_name(wanted.name) == _SDK or (wanted.marker and not wanted.marker.evaluate(server)):
            return None
    except (InvalidRequirement, UndefinedComparison, UndefinedEnvironmentName):
        return f"{line[:100]}: this cannot be checked"
    if (version := libraries.get(canonicalize_name(wanted.name))) is None:
        return f"{wanted.name}{wanted.specifier}: the server does not have it"
    with suppress(InvalidVersion):
        if wanted.specifier.contains(version, prereleases=True):
            return None
    return f"{wanted.name}{wanted.specifier}: the server has {version}"


def _lines(file: Path, seen: set[Path]) -> Iterator[str]:
    """This function yields the requirements of a file and of those that it includes, without comments or options."""
    if file.resolve() in seen or len(seen) == _MAX_FILES:
        return
    seen.add(file.resolve())
    try:
        with file.open("rb") as opened:
            data = opened.read(MAX_BYTES + 1)
        if len(data) > MAX_BYTES:
            yield f"{file.name}, which is over the limit of {MAX_BYTES >> 20} MiB"
            return
        text = data.decode(find_encoding(data, str(file)))
    except (OSError, UnicodeError):
        yield f"{file.name}, which cannot be read"
        return
    for raw in "\n".join(text.splitlines()).replace("\\\n", " ").split("\n"):
        line = " ".join(re.sub(r"(^|\s)#.*", "", raw).split())
        if include := _INCLUDE.fullmatch(line):
            yield from _lines(file.parent / include[1], seen)
        elif line and not line.startswith("-"):
            yield line.partition(" --")[0]
