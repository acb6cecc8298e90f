"""This module finds the bot that a BOT argument names, without running any of it."""

from __future__ import annotations

import json
import os
import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from hashlib import file_digest, sha256
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from hearts_arena.errors import UserError
from hearts_arena.loading.files import folder_files, name_within, script_files
from hearts_arena.loading.manifest import MANIFEST, Manifest, read_manifest
from hearts_arena.loading.products import build_products
from hearts_arena.text import MAX_NAME, checked_name

HOUSE = "house:"
# A house bot whose play changes must get a new version here, since ladders keep its results.
HOUSE_VERSIONS = {"random": "1", "low": "1", "steady": "1", "search": "1", "expert": "1"}
COSTLY_HOUSE_BOTS = ("house:search", "house:expert")
_DIGEST_LENGTH = 12
_SCRIPT = "bot.py"
_ARCHIVE_SUFFIX = re.compile(r"\.(zip|tar\.gz|tgz|tar|gz|rar|7z|tar\.xz|tar\.bz2|tar\.zst)$", re.IGNORECASE)


class SentClass(NamedTuple):
    """A `SentClass` is a `Bot` class of a running program, in the form in which a bot's process is sent it."""

    pickled: bytes
    digest: str


@dataclass(frozen=True)
class BotSource:
    """A `BotSource` is a house bot, a Python `script`, a command in its `manifest`, or a `sent_class`.

    `not_unpacked` names what its archive held that is no part of a bot.
    """

    name: str
    params: Mapping[str, str] = field(default_factory=dict)
    folder: Path | None = None
    script: Path | None = None
    manifest: Manifest = field(default_factory=Manifest)
    whole_folder: bool = False
    not_unpacked: tuple[str, ...] = ()
    sent_class: SentClass | None = None
    _digests: dict[Path, str] = field(default_factory=dict, init=False, repr=False, compare=False)

    @property
    def is_house(self) -> bool:
        return self.folder is None and self.sent_class is None

    def given(self, params: Mapping[str, str]) -> BotSource:
        """This method returns the same bot with other parameters. The two share the work of digesting their files."""
        twin = replace(self, params=params)
        vars(twin)["_digests"] = self._digests
        return twin

    @property
    def is_command(self) -> bool:
        return bool(self.manifest.run)

    @property
    def is_grpc_client(self) -> bool:
        return self.is_command and not self.manifest.uses_lines

    def line_environment(self, name: str = "", version: str = "") -> dict[str, str]:
        """This method returns the variables that docs/other-languages.md promises every command."""
        return {
            "HEARTS_BOT": name or self.name,
            "HEARTS_VERSION": version or self.version,
            "HEARTS_PARAMS": json.dumps(dict(self.params)),
        }

    def environment(self, server: str, token: str, tables: int, name: str = "", version: str = "") -> dict[str, str]:
        """This method returns the variables that docs/other-languages.md promises a gRPC client, wherever it runs."""
        connection = {"HEARTS_SERVER": server, "HEARTS_TOKEN": token, "HEARTS_LADDER": "", "HEARTS_TABLES": str(tables)}
        return connection | self.line_environment(name, version)

    def files(self) -> list[Path]:
        """This method returns the files that make up the bot, all within `folder`, without what a build has made."""
        if self.folder is not None and self.whole_folder:
            files = folder_files(self.folder).kept
            made = build_products(self.folder, self.manifest, files)
            return [path for path in files if path not in made]
        return script_files(self.script, self.params.values()) if self.script else []

    def named_files(self) -> dict[str, Path]:
        """This method returns the files by their `name_within` the folder."""
        return {name_within(self.folder or Path(), path): path for path in self.files()}

    def left_out(self) -> list[str]:
        """This method names what lay among the bot's files and is no part of it."""
        found = folder_files(self.folder).left_out if self.folder is not None and self.whole_folder else []
        return [*self.not_unpacked, *(path.relative_to(self.folder or "").as_posix() for path in found)]

    @cached_property
    def version(self) -> str:
        """This property is a digest of the bot's files and parameters, which is the same wherever they are kept."""
        if self.is_house and not self.params:
            return HOUSE_VERSIONS[self.name.removeprefix(HOUSE)]
        digests = {name: self._digest_of(path) for name, path in self.named_files().items()}
        if self.sent_class is not None:
            digests[self.name] = self.sent_class.digest
        # Two scripts that import each other have the same files, and are not the same bot.
        start = [self.script.name] if self.script and self.script.name != _SCRIPT and len(digests) > 1 else []
        summary = json.dumps([digests, dict(self.params), *start], sort_keys=True)
        return sha256(summary.encode()).hexdigest()[:_DIGEST_LENGTH]

    def _digest_of(self, path: Path) -> str:
        if path not in self._digests:
            try:
                with path.open("rb") as file:
                    self._digests[path] = file_digest(file, "sha256").hexdigest()
            except OSError as error:
                raise UserError(f"cannot read {path}: {error.strerror}") from None
        return self._digests[path]


def split_argument(argument: str) -> tuple[str, dict[str, str]]:
    """This function returns where a BOT argument says that the bot is, and its parameters."""
    # Unlike Path.exists, this is false for a name that the system refuses, as Windows does one with a "?".
    location, _, query = (argument, "", "") if os.path.lexists(argument) else argument.partition("?")
    return location, _parse_params(query)


def find_bot(argument: str) -> BotSource:
    """This function reads `house:NAME`, a `.py` file, a folder or an archive, with an optional `?key=value&...`."""
    location, params = split_argument(argument)
    if location.lower().startswith(HOUSE):
        if location.lower().removeprefix(HOUSE) not in HOUSE_VERSIONS:
            known = ", ".join(HOUSE + name for name in HOUSE_VERSIONS)
            raise UserError(f"there is no house bot {location!r}: choose from {known}")
        return BotSource(location.lower(), params)
    path = Path(os.path.expanduser(location))  # noqa: PTH111 - Path.expanduser raises for an unknown user.
    if not location or not os.path.lexists(path):
        hint = f"Did you mean {HOUSE}{location}?" if location in HOUSE_VERSIONS else "`hearts new NAME` makes a bot."
        hint = "A number of games goes after --games." if location.isdigit() else hint
        hint = f"Did you mean {location}.py?" if location and os.path.lexists(f"{path}.py") else hint
        raise UserError(f"there is no file or folder {location!r}. {hint}")
    path = path.resolve()
    if path.name.lower() == MANIFEST:
        path = path.parent
    if path.is_dir():
        return _from_folder(path, params)
    if _ARCHIVE_SUFFIX.search(path.name):
        try:
            return from_archive(path, _scratch_folder(), _name_from(_ARCHIVE_SUFFIX.sub("", path.name)), params)
        except UserError as error:
            raise UserError(f"{location}: {error}") from None
    if path.suffix.lower() != ".py":
        wanted = f"a .py file, or a folder with a bot.py or a {MANIFEST}, which may be in a zip or tar.gz"
        wanted = f"its folder, {Path(location).parent}" if (path.parent / MANIFEST).is_file() else wanted
        raise UserError(f"{location} is no bot: give {wanted}")
    return BotSource(_name_from(path.stem), params, path.parent, path)


def from_archive(archive: Path, into: Path, name: str, params: Mapping[str, str], script: str = "") -> BotSource:
    """This function unpacks a bot into an empty folder. `script` names the file with its class, if not `bot.py`."""
    from hearts_arena.loading.archive import unpack  # zipfile and tarfile take a while to import.

    not_unpacked = tuple(unpack(archive, into))
    files = folder_files(into).kept
    if script:
        starts = [path for path in files if path.relative_to(into).as_posix() == unicodedata.normalize("NFC", script)]
        if not starts:
            raise UserError(f"it holds no file {script!r:.200}")
    else:
        starts = _shallowest([path for path in files if path.name.lower() in (_SCRIPT, MANIFEST)])
        if len(folders := sorted({path.parent.relative_to(into).as_posix() for path in starts})) > 1:
            raise UserError(f"it holds more than one bot, in {folders[0]} and {folders[1]}: give each its own archive")
        if starts:
            try:
                return replace(_from_folder(starts[0].parent, params, name), not_unpacked=not_unpacked)
            except UserError as error:
                raise UserError(str(error).replace(f"{into}{os.sep}", "").replace(str(into), "it")) from None
        starts = _shallowest([path for path in files if path.suffix.lower() == ".py"])
        if len(starts) != 1:
            raise UserError(f"it holds no bot.py and no {MANIFEST}: give the bot's main file that first name")
    return BotSource(name, params, starts[0].parent, starts[0], whole_folder=True, not_unpacked=not_unpacked)


def _shallowest(paths: list[Path]) -> list[Path]:
    least = min((len(path.parts) for path in paths), default=0)
    return [path for path in paths if len(path.parts) == least]


def _scratch_folder() -> Path:
    import atexit
    import shutil
    import tempfile

    folder = tempfile.mkdtemp(prefix="hearts-bot-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return Path(folder).resolve()


def _from_folder(folder: Path, params: Mapping[str, str], name: str = "") -> BotSource:
    entries = {entry.name.lower(): entry for entry in sorted(folder.iterdir())}
    manifest = read_manifest(entries[MANIFEST]) if MANIFEST in entries else Manifest()
    script = None if manifest.run else entries.get(_SCRIPT)
    if not manifest.run and script is None:
        raise UserError(f"{folder} has no bot.py, and no {MANIFEST} with a `run` command")
    name = manifest.name or name or _name_from(folder.name)
    return BotSource(name, params, folder, script, manifest, whole_folder=True)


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
