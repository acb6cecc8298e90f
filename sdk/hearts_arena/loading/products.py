"""This module tells the files that a bot's `build` has made from its sources. Only sources count for its version."""

import json
import posixpath
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from hearts_arena.loading.files import name_within
from hearts_arena.loading.manifest import Manifest

BUILD_NOTES = ".hearts-build.json"
_MAX_NOTES_BYTES = 16 << 20
_COMPILED = (".class", ".o", ".pdb")
_CACHE_MARK = "CACHEDIR.TAG"  # Cargo, among others, puts one in the folder of its output.


@dataclass(frozen=True)
class BuildNotes:
    """`BuildNotes` name the files that builds have made, and for each kind of build the sources that it last had."""

    products: frozenset[str] = frozenset()
    built_from: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, folder: Path) -> "BuildNotes":
        """This method reads a folder's notes. Damaged ones count as none, which only leads to another build."""
        with (
            suppress(OSError, ValueError, TypeError, KeyError, RecursionError),
            (folder / BUILD_NOTES).open("rb") as file,
        ):
            notes = json.loads(file.read(_MAX_NOTES_BYTES))
            return cls(frozenset(map(str, notes["products"])), dict(notes["built_from"]))
        return cls()

    def as_bytes(self) -> bytes:
        return json.dumps({"products": sorted(self.products), "built_from": self.built_from}, indent=1).encode()


def build_products(folder: Path, manifest: Manifest, files: Iterable[Path]) -> set[Path]:
    """This function picks the files that `hearts` saw a build make, and those that a build by hand plainly made."""
    if not (manifest.build or manifest.hosted_build):
        return set()
    named = {name_within(folder, path): path for path in files}
    noted = (BuildNotes.of(folder).products | {BUILD_NOTES}) - {name for name in named if name.lower() == "bot.toml"}
    caches = tuple(name.removesuffix(_CACHE_MARK) for name in named if name.endswith(f"/{_CACHE_MARK}"))
    programs = {path_in(run[0]) + end for run in (manifest.run, manifest.hosted_run) if run for end in ("", ".exe")}
    return {
        path
        for name, path in named.items()
        if name in noted
        or name.startswith(caches)
        or name.endswith(_COMPILED)
        or (name in programs and is_binary(path))
    }


def path_in(argument: str) -> str:
    """This function returns the `name_within` a bot's folder that a word of a command would have as a path."""
    return posixpath.normpath(argument.replace("\\", "/"))


def is_binary(path: Path) -> bool:
    with suppress(OSError), path.open("rb") as file:
        return b"\0" in file.read(1024)
    return False
