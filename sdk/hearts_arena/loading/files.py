"""This module decides which files belong to a bot."""

import ast
import os
import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from hearts_arena.errors import UserError

MAX_FILES = 100_000
ENVIRONMENT_MARKS = ("pyvenv.cfg", "conda-meta")
_CLUTTER = {
    *(".git", ".hg", ".svn", ".idea", ".vscode", ".DS_Store", "Thumbs.db", "__MACOSX", ".env"),
    *("__pycache__", ".cache", ".mypy_cache", ".pytest_cache", ".ruff_cache", ".ipynb_checkpoints", ".tox"),
}


@dataclass(frozen=True)
class FolderFiles:
    """`FolderFiles` divides a folder's contents into the bot's files and the rest."""

    kept: list[Path]
    left_out: list[Path]


def is_clutter(name: str, parent: str = "") -> bool:
    """This function tells whether a name is that of a tool's own file or a secret, and so no part of a bot."""
    return name in _CLUTTER or name.startswith((".env.", "._")) or (parent, name) == ("node_modules", ".bin")


def name_within(folder: Path, path: Path) -> str:
    """This function returns a file's path within a folder, spelled the same on every system."""
    return unicodedata.normalize("NFC", path.relative_to(folder).as_posix())


def _is_environment(folder: Path) -> bool:
    return any((folder / mark).exists() for mark in ENVIRONMENT_MARKS)


def folder_files(folder: Path) -> FolderFiles:
    """This function lists a folder's files.

    It leaves out version control, virtual environments, caches, `.env` files and linked folders.
    """
    listing = FolderFiles([], [])
    for parent, folders, names in os.walk(folder):
        here = Path(parent)
        skipped = [
            name
            for name in folders
            if is_clutter(name, here.name) or (here / name).is_symlink() or _is_environment(here / name)
        ]
        folders[:] = sorted(set(folders) - set(skipped))
        listing.left_out.extend(here / name for name in sorted([*skipped, *filter(is_clutter, names)]))
        listing.kept.extend(here / name for name in sorted(names) if not is_clutter(name) and (here / name).is_file())
        if len(listing.kept) > MAX_FILES:
            raise UserError(f"{folder} holds more than {MAX_FILES:,} files: give the bot a folder of its own")
    return listing


def script_files(script: Path, mentions: Iterable[str] = ()) -> list[Path]:
    """This function lists a lone script, the files beside it that it imports or names in a string, and theirs.

    The script may lie in Downloads or a home folder, so nothing else beside it counts.
    """
    folder = script.parent
    found: set[Path] = set()
    pending = [script, *_neighbours(folder, mentions)]
    while pending:
        path = pending.pop()
        if path not in found:
            found.add(path)
            if path.suffix.lower() == ".py":
                modules, strings = _references(path)
                pending += _neighbours(folder, [*strings, *(f"{module}.py" for module in modules)])
                for package in (folder / module for module in modules):
                    if any(package.glob("*.py")) and not _is_environment(package):
                        pending += folder_files(package).kept
    return sorted(found)


def _references(script: Path) -> tuple[set[str], set[str]]:
    """This function returns the top-level modules that a script imports, and its string constants."""
    modules: set[str] = set()
    strings: set[str] = set()
    # Loading the script reports such errors, and better.
    with suppress(OSError, SyntaxError, ValueError, RecursionError):
        for node in ast.walk(ast.parse(script.read_bytes())):
            if isinstance(node, ast.ImportFrom) and node.module:
                modules.add(node.module.partition(".")[0])
            elif isinstance(node, ast.Import | ast.ImportFrom):
                modules.update(alias.name.partition(".")[0] for alias in node.names)
            elif isinstance(node, ast.Constant) and isinstance(node.value, str):
                strings.add(node.value)
    return modules, strings


def _neighbours(folder: Path, names: Iterable[str]) -> list[Path]:
    """This function returns the files within `folder` that these names lead to."""
    paths = []
    for name in names:
        with suppress(OSError, ValueError):
            path = Path(os.path.normpath(folder / name))
            if path.is_file() and not any(map(is_clutter, path.relative_to(folder).parts)):
                paths.append(path)
    return paths
