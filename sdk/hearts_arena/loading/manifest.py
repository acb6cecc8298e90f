"""This module reads `bot.toml`, the manifest that gives a bot's name and its commands."""

import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hearts_arena.errors import UserError
from hearts_arena.text import checked_name, find_encoding

MANIFEST = "bot.toml"
MAX_BYTES = 64 * 1024


@dataclass(frozen=True)
class Manifest:
    """A `Manifest` holds the settings of a `bot.toml`.

    An empty `run` means that the bot is the class in `bot.py`. `hosted_run` and `hosted_build` replace `run` and
    `build` for an upload.
    """

    name: str = ""
    run: tuple[str, ...] = ()
    hosted_run: tuple[str, ...] = ()
    build: tuple[str, ...] = ()
    hosted_build: tuple[str, ...] = ()
    uses_lines: bool = False


def read_manifest(path: Path) -> Manifest:
    try:
        with path.open("rb") as file:
            raw = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise UserError(f"cannot read {path}: {error.strerror}") from None
    try:
        return _parse(raw, path)
    except UserError as error:
        raise UserError(f"{path}: {error}") from None


def _parse(raw: bytes, path: Path) -> Manifest:
    if len(raw) > MAX_BYTES:
        raise UserError(f"it is larger than the limit of {MAX_BYTES // 1024} KiB")
    try:
        text = raw.decode(find_encoding(raw, str(path)))
    except UnicodeError:
        raise UserError("it is not UTF-8 text: save it again with that encoding") from None
    # Text that is copied from a web page brings no-break spaces with it.
    text = text.replace("\r\n", "\n").replace("\r", "\n").replace("\N{NO-BREAK SPACE}", " ")
    try:
        table = _known(tomllib.loads(text), "name", "protocol", "build", "run", "hosted")
    except (ValueError, RecursionError) as error:
        hint = ". In a path, write / for each \\" if "\\" in text else ""
        raise UserError(f"it is not valid TOML: {error}{hint}") from None
    name, hosted = table.get("name", ""), table.get("hosted", {})
    if not isinstance(name, str):
        raise UserError('`name` must be text in quotes, as in name = "my bot"')
    if not isinstance(hosted, dict):
        raise UserError("`hosted` must be a [hosted] section")
    hosted = _known(hosted, "build", "run")
    manifest = Manifest(
        name=name and checked_name(name, "`name`"),
        run=_command(table, "run"),
        hosted_run=_command(hosted, "run"),
        build=_command(table, "build"),
        hosted_build=_command(hosted, "build"),
        uses_lines=_uses_lines(table.get("protocol", "grpc")),
    )
    if manifest.uses_lines and not manifest.run:
        raise UserError('a line bot needs a command, as in run = ["python", "bot.py"]')
    return manifest


def _uses_lines(protocol: object) -> bool:
    if not isinstance(protocol, str) or protocol.strip().lower() not in ("lines", "grpc"):
        raise UserError(f'`protocol` must be "lines" or "grpc", not {protocol!r:.60}')
    return protocol.strip().lower() == "lines"


def _known(table: dict[str, Any], *keys: str) -> dict[str, Any]:
    """This function returns the table with its keys in lower case. It refuses an unknown key as a likely slip."""
    lowered = {key.lower(): value for key, value in table.items()}
    if len(lowered) < len(table):
        raise UserError("a key is given twice, in different letter case")
    if unknown := sorted(lowered.keys() - set(keys)):
        raise UserError(f"there is no key {unknown[0]!r:.60} here, only {', '.join(keys)}")
    return lowered


def _command(table: dict[str, Any], key: str) -> tuple[str, ...]:
    if key not in table:
        return ()
    words = table[key]
    if not isinstance(words, list) or not words or not all(isinstance(w, str) and "\0" not in w for w in words):
        example = '["node", "bot.js"]' if key == "run" else '["go", "build", "-o", "build/", "bot.go"]'
        raise UserError(f"`{key}` must be a list of arguments, as in {key} = {example}")
    return tuple(words)
