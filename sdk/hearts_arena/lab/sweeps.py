"""This module makes many bots of one, with a list of values for a parameter or a folder of checkpoints."""

import os
import re
from collections.abc import Iterable, Mapping
from itertools import product
from math import prod
from pathlib import Path

from hearts_arena.errors import UserError, as_value_errors
from hearts_arena.lab.tournaments import MAX_BOTS
from hearts_arena.local.entries import ClassWithParams, NamedBot, parts_of
from hearts_arena.text import with_params

Values = Iterable[object] | str | os.PathLike[str]

_CLUTTER = ("__pycache__", "thumbs.db", "desktop.ini")


def sweep(bot: NamedBot, /, **values: Values) -> list[NamedBot]:
    """This function returns the bot once for each combination of values. A path stands for each file in that folder."""
    with as_value_errors():
        return swept(bot, values)


def swept(bot: NamedBot, values: Mapping[str, Values]) -> list[NamedBot]:
    place, fixed = parts_of(bot)
    if twice := [name for name in values if name in fixed]:
        raise UserError(f"the parameter {twice[0]!r} is both given and swept: leave one out")
    lists = {name: _listed(name, given, folder_of(place)) for name, given in values.items()}
    if (count := prod(map(len, lists.values()))) > MAX_BOTS:
        raise UserError(f"this sweep makes {count:,} bots, and the limit is {MAX_BOTS:,}")
    grid = [{**fixed, **dict(zip(lists, chosen, strict=True))} for chosen in product(*lists.values())]
    return [with_params(place, params) if isinstance(place, str) else ClassWithParams(place, params) for params in grid]


def folder_of(place: object) -> Path | None:
    """This function returns the working folder of a bot that is named by a folder or a script."""
    if not isinstance(place, str):
        return None
    path = Path(os.path.expanduser(place)).resolve()  # noqa: PTH111 - Path.expanduser raises for an unknown user.
    return path if path.is_dir() else path.parent if path.suffix.lower() in (".py", ".toml") else None


def checkpoint_folder(name: str | os.PathLike[str], own_folder: Path | None) -> Path | None:
    """This function looks for a folder within the bot's own, and then from the working folder."""
    given = os.path.expanduser(name)  # noqa: PTH111
    return next((base / given for base in (own_folder, Path.cwd()) if base and os.path.isdir(base / given)), None)  # noqa: PTH112


def _listed(name: str, given: Values, own_folder: Path | None) -> list[str]:
    if not isinstance(given, str | os.PathLike):
        if not isinstance(given, Iterable) or not (values := [_as_value(each, own_folder) for each in given]):
            raise UserError(f"{name} needs a list of values, or a folder, and not {given!r:.60}")
        return values
    if (folder := checkpoint_folder(given, own_folder)) is None:
        raise UserError(f"{name} needs a list of values, or a folder, and there is no folder {os.fspath(given)!r}")
    files = [path for path in folder.resolve().iterdir() if path.name[0] != "." and path.name.lower() not in _CLUTTER]
    if not files:
        raise UserError(f"the folder {os.fspath(given)} holds no checkpoints")
    return [_as_value(path, own_folder) for path in sorted(files, key=_with_numbers_in_order)]


def _as_value(value: object, own_folder: Path | None) -> str:
    """A bot runs in its own folder, so a path is given from there, or whole. Only the first kind can be submitted."""
    if not isinstance(value, Path) or not value.exists():
        return str(value)
    path = value.parent.resolve() / value.name
    return path.relative_to(own_folder).as_posix() if own_folder and path.is_relative_to(own_folder) else str(path)


def _with_numbers_in_order(path: Path) -> list[str | int]:
    return [int(part) if place % 2 else part for place, part in enumerate(re.split(r"([0-9]+)", path.name))]
