"""Finds what a BOT argument names, without running any of it."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from hashlib import file_digest, sha256
from pathlib import Path
from urllib.parse import unquote

from hearts_arena.errors import UserError
from hearts_arena.loading.files import folder_files, script_files
from hearts_arena.loading.manifest import MANIFEST, Manifest, read_manifest
from hearts_arena.text import MAX_NAME, checked_name

HOUSE = "house:"
# A house bot whose play changes must get a new version here, since ladders keep its results.
HOUSE_VERSIONS = {"random": "1", "low": "1", "steady": "1", "search": "1"}
_DIGEST_LENGTH = 12


@dataclass(frozen=True)
class BotSource:
    """A house bot (no `folder`), a Python `script`, or a command in its `manifest`."""

    name: str
    params: Mapping[str, str] = field(default_factory=dict)
    folder: Path | None = None
    script: Path | None = None
    manifest: Manifest = field(default_factory=Manifest)
    whole_folder: bool = False

    @property
    def is_command(self) -> bool:
        return bool(self.manifest.run)

    def files(self) -> list[Path]:
        """The files that make up the bot, all within `folder`."""
        if self.folder is not None and self.whole_folder:
            return folder_files(self.folder).kept
        return script_files(self.script, self.params.values()) if self.script else []

    @cached_property
    def version(self) -> str:
        """A digest of the bot's files and parameters, which is the same wherever they are kept."""
        if self.folder is None and not self.params:
            return HOUSE_VERSIONS[self.name.removeprefix(HOUSE)]
        digests = {}
        for path in self.files():
            try:
                with path.open("rb") as file:
                    digests[path.relative_to(self.folder or "").as_posix()] = file_digest(file, "sha256").hexdigest()
            except OSError as error:
                raise UserError(f"cannot read {path}: {error.strerror}") from None
        summary = json.dumps([digests, dict(self.params)], sort_keys=True)
        return sha256(summary.encode()).hexdigest()[:_DIGEST_LENGTH]


def find_bot(argument: str) -> BotSource:
    """Reads `house:NAME`, a `.py` file or a folder, each with optional `?key=value&...` parameters."""
    # Unlike Path.exists, this is false for a name that the system refuses, as Windows does one with a "?".
    location, _, query = (argument, "", "") if os.path.lexists(argument) else argument.partition("?")
    params = _parse_params(query)
    if location.lower().startswith(HOUSE):
        if location.lower().removeprefix(HOUSE) not in HOUSE_VERSIONS:
            known = ", ".join(HOUSE + name for name in HOUSE_VERSIONS)
            raise UserError(f"there is no house bot {location!r}: choose from {known}")
        return BotSource(location.lower(), params)
    path = Path(os.path.expanduser(location))  # noqa: PTH111 - Path.expanduser raises for an unknown user.
    if not location or not os.path.lexists(path):
        hint = f"Did you mean {HOUSE}{location}?" if location in HOUSE_VERSIONS else "`hearts new NAME` makes a bot."
        raise UserError(f"there is no file or folder {location!r}. {hint}")
    path = path.resolve()
    if path.name.lower() == MANIFEST:
        path = path.parent
    if path.is_dir():
        return _from_folder(path, params)
    if path.suffix.lower() != ".py":
        raise UserError(f"{location} is no bot: give a .py file, or a folder with a bot.py or a {MANIFEST}")
    return BotSource(_name_from(path.stem), params, path.parent, path)


def _from_folder(folder: Path, params: Mapping[str, str]) -> BotSource:
    entries = {entry.name.lower(): entry for entry in sorted(folder.iterdir())}
    manifest = read_manifest(entries[MANIFEST]) if MANIFEST in entries else Manifest()
    script = None if manifest.run else entries.get("bot.py")
    if not manifest.run and script is None:
        raise UserError(f"{folder} has no bot.py, and no {MANIFEST} with a `run` command")
    return BotSource(manifest.name or _name_from(folder.name), params, folder, script, manifest, whole_folder=True)


def _name_from(file_name: str) -> str:
    return checked_name(file_name[:MAX_NAME], "a bot's name")


def _parse_params(query: str) -> dict[str, str]:
    params: dict[str, str] = {}
    for pair in filter(None, query.split("&")):
        key, equals, value = map(unquote, pair.partition("="))
        if not key or not equals or key in params:
            raise UserError(f"cannot read the parameter {pair!r}: give each once, as in bot.py?depth=3&width=2")
        params[key] = value
    return params
