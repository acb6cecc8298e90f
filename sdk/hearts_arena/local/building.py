"""This module runs the `build` of a bot.toml when the bot's sources have changed: for this machine, or for a server."""

import platform
import re
import shlex
import subprocess
import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from hearts_arena.errors import UserError
from hearts_arena.loading.executables import foreign_system
from hearts_arena.loading.files import folder_files, name_within
from hearts_arena.loading.products import BUILD_NOTES, BuildNotes, build_products, is_binary, path_in
from hearts_arena.loading.source import BotSource
from hearts_arena.local.bots.process import start_in_folder
from hearts_arena.processes.tree import ending_in_words
from hearts_arena.whole_files import write_whole

_STANDARD_ERROR = 2
_POLL_SECONDS = 0.25  # On Windows, Ctrl-C does not interrupt a wait.
_GO_ARCHITECTURES = {"x86_64": "amd64", "aarch64": "arm64"}
# These are Docker's official images that have each compiler.
_IMAGES = {"g++": "gcc", "gcc": "gcc", "cc": "gcc", "c++": "gcc", "make": "gcc", "rustc": "rust", "cargo": "rust"}


def build(source: BotSource, tell: Callable[[str], None]) -> None:
    """This function builds a bot for this machine, if it needs that. The compiler's output goes to standard error."""
    if source.manifest.build:
        _build(source, "home", source.manifest.build, source.manifest.run, {}, tell)


def build_for_server(source: BotSource, architecture: str, tell: Callable[[str], None]) -> dict[str, Path]:
    """This function builds a bot for Linux on `architecture`, and returns the products that an upload needs, by name.

    Where this machine's tools cannot do that, it raises a `UserError` that says what to run.
    """
    manifest, folder = source.manifest, source.folder
    command, run = manifest.hosted_build or manifest.build, manifest.hosted_run or manifest.run
    if not command or folder is None:
        return {}
    program = folder / path_in(run[0]) if run else None
    is_native = sys.platform == "linux" and platform.machine() == architecture
    environment = {"HEARTS_ARCHITECTURE": architecture}
    if manifest.hosted_build:
        environment |= {
            "GOOS": "linux",
            "GOARCH": _GO_ARCHITECTURES.get(architecture, architecture),
            "CGO_ENABLED": "0",
        }
    fits = program is not None and program.is_file() and not foreign_system(program, architecture)
    if is_native or not (fits and program is not None and _is_newer_than_sources(program, source)):
        try:
            kind = f"linux {architecture}" if manifest.hosted_build else "home"
            _build(source, kind, command, run, environment, tell)
        except UserError as error:
            if is_native:
                raise
            raise _build_elsewhere(str(error), source, architecture) from None
    for path in (program, Path(f"{program}.exe")) if program else ():
        if path.is_file():
            if system := foreign_system(path, architecture):
                raise _build_elsewhere(f"this machine's tools built {path.name} for {system}", source, architecture)
            break
    products = {name_within(folder, path): path for path in build_products(folder, manifest, folder_files(folder).kept)}
    products.pop(BUILD_NOTES, None)
    return {name: path for name, path in products.items() if _is_named(name, run)} or products


def _build(
    source: BotSource,
    kind: str,
    command: Sequence[str],
    run: Sequence[str],
    environment: Mapping[str, str],
    tell: Callable[[str], None],
) -> None:
    folder = source.folder
    assert folder is not None
    notes, before = BuildNotes.of(folder), _stamps(folder)
    if notes.built_from.get(kind) == _state_of(source, notes, before, run):
        return
    tell(f"Building {source.name}: {shlex.join(command)}")
    if run and not Path(run[0]).is_absolute():
        with suppress(OSError):  # Not every compiler makes the folder for its output.
            (folder / path_in(run[0])).parent.mkdir(parents=True, exist_ok=True)
    status = None
    tree = start_in_folder(source, command, environment, stdin=subprocess.DEVNULL, stdout=_STANDARD_ERROR)
    try:
        while (status := tree.status(_POLL_SECONDS)) is None:
            pass
    finally:
        tree.kill()
        # A build that fails or is interrupted leaves files behind too.
        after = _stamps(folder)
        made = {name for name in after if name not in before}
        rewritten = [name for name in after if before.get(name, after[name]) != after[name]]
        made |= {name for name in rewritten if _is_named(name, run) or is_binary(folder / name)}
        notes = BuildNotes(frozenset((notes.products | made) & after.keys()), {**notes.built_from, kind: ""})
        _save(notes, folder)
    if status:
        raise UserError(f"the build of {source.name} failed: `{shlex.join(command)}` ended {ending_in_words(status)}")
    _save(replace(notes, built_from={**notes.built_from, kind: _state_of(source, notes, after, run)}), folder)


def _stamps(folder: Path) -> dict[str, tuple[int, int]]:
    """This function returns each file's size and time, by which a change shows."""
    files = {name_within(folder, path): path.stat() for path in folder_files(folder).kept if path.name != BUILD_NOTES}
    return {name: (status.st_size, status.st_mtime_ns) for name, status in files.items()}


def _state_of(source: BotSource, notes: BuildNotes, present: Mapping[str, object], run: Sequence[str]) -> str:
    """This function returns a text that changes with the sources or the system, and when a product goes missing."""
    missing = len(notes.products - present.keys())
    runnable = sum(_is_named(name, run) for name in present)
    return f"{replace(source, params={}).version} {sys.platform} {platform.machine()} {runnable} {missing}"


def _save(notes: BuildNotes, folder: Path) -> None:
    try:
        write_whole(folder / BUILD_NOTES, notes.as_bytes())
    except OSError as error:
        raise UserError(f"cannot write {folder / BUILD_NOTES}: {error.strerror}") from None


def _is_named(name: str, command: Sequence[str]) -> bool:
    """This function tells whether a command names a file or its folder, as in `-cp lib/a.jar:build/*`."""
    paths = {path_in(part).removesuffix("/*") for word in command for part in re.split("[=:;]", word) if part}
    return any(name in (path, f"{path}.exe") or name.startswith(f"{path}/") for path in paths)


def _is_newer_than_sources(program: Path, source: BotSource) -> bool:
    return all(path.stat().st_mtime <= program.stat().st_mtime for path in source.files())


def _build_elsewhere(problem: str, source: BotSource, architecture: str) -> UserError:
    command = source.manifest.hosted_build or source.manifest.build
    lines = [
        f"{problem}, and the server is Linux on {architecture}. On such a machine, run this in the bot's folder, and "
        "then submit again:",
        f"    {shlex.join(command)}",
    ]
    if image := _IMAGES.get(Path(command[0]).name):
        machine = _GO_ARCHITECTURES.get(architecture, architecture)
        docker = [
            "docker",
            "run",
            "--rm",
            "--platform",
            f"linux/{machine}",
            "-v",
            f"{source.folder}:/bot",
            "-w",
            "/bot",
        ]
        quoted = subprocess.list2cmdline if sys.platform == "win32" else shlex.join
        lines += ["With Docker, this does the same here:", f"    {quoted([*docker, image, *command])}"]
    if not source.manifest.hosted_run:
        lines.append(
            "To keep that program apart from this machine's, give bot.toml a `build` and a `run` under [hosted]."
        )
    return UserError("\n".join(lines))
