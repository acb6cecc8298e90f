"""This module is `hearts new` and `hearts proto`, which write the files that an author starts from."""

import shutil
import subprocess
from pathlib import Path
from typing import Annotated

import typer

from hearts_arena.errors import UserError
from hearts_arena.loading.products import BUILD_NOTES
from hearts_arena.text import checked_name
from hearts_server.cli.support import options, output
from hearts_server.cli.support.output import Report
from hearts_server.core.wording import shell_words
from hearts_server.system.files import write_new_files
from hearts_server.system.installation import bundled
from hearts_server.system.starters import Language, starter_files

# For each line bot, these are its compiler and what to install for that.
_LINE_BOTS = {
    Language.GO: ("go", "Go 1.18 or later"),
    Language.JAVA: ("javac", "a JDK, 17 or later"),
    Language.CPP: ("g++", "g++, or Clang under that name"),
    Language.RUST: ("rustc", "Rust"),
}
_GITIGNORE = f"/build/\n/{BUILD_NOTES}\n".encode()


@options.with_output
def new(
    folder: Annotated[Path, typer.Argument(metavar="NAME", help="The folder to make, which also names the bot.")],
    language: Annotated[Language, typer.Option(case_sensitive=False, help="What to write it in.")] = Language.PYTHON,
    no_install: Annotated[bool, typer.Option("--no-install", help="Do not run npm install for js.")] = False,
) -> Report:
    """Write a working bot to start from."""
    if checked_name(folder.resolve().name, "a bot's name").lower().startswith("house:") or "?" in folder.name:
        raise typer.BadParameter("a bot's name cannot start with house: or hold a ?, which mean other things in a BOT")
    if folder.suffix.lower() in (".py", ".js"):
        raise typer.BadParameter(f"NAME is that of a folder, so leave off {folder.suffix}")
    if str(folder) == "me":
        raise typer.BadParameter("`me` means you in `hearts play`, so choose another name")
    files = starter_files(language) | ({".gitignore": _GITIGNORE} if language in _LINE_BOTS else {})
    if any(folder.glob("[bB]ot.*")):
        raise UserError(f"{folder} already holds a bot, and was left as it is: choose another name")
    write_new_files(folder, files)
    if language in _LINE_BOTS:
        compiler, needed = _LINE_BOTS[language]
        if shutil.which(compiler) is None:
            output.note(f"Before it can play, it needs {needed}: there is no `{compiler}` on PATH.")
    elif language is not Language.PYTHON and (no_install or not _npm_install(folder)):
        output.note(f"Before it can play, it needs Node.js 18 or later, and `npm install` run in {folder}.")
    return Report(
        {"folder": str(folder), "files": sorted(files)},
        f"Wrote {folder / next(iter(files))}. Try it: hearts play {shell_words(str(folder))} --games 100",
    )


@options.with_output
def proto(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Where to put them.")] = Path("proto"),
) -> Report:
    """Write out the .proto files, for a bot in any language."""
    source = bundled("proto")
    files = {path.relative_to(source).as_posix(): path.read_bytes() for path in sorted(source.rglob("*.proto"))}
    write_new_files(folder, files)
    return Report({"folder": str(folder), "files": list(files)}, [str(folder / name) for name in files])


def _npm_install(folder: Path) -> bool:
    npm = shutil.which("npm")
    if npm is None:
        return False
    output.note(f"Running `npm install` in {folder}, for gRPC.")
    command = [npm, "install", "--no-audit", "--no-fund", "--loglevel=error"]
    return subprocess.run(command, cwd=folder, stdin=subprocess.DEVNULL, stdout=2, check=False).returncode == 0
