"""This module finds the program that a command of a bot.toml names.

`shutil.which` does not fit on Windows. Before Python 3.12 it adds no ending to a name with a folder, and takes any
file for a program. It also looks in the working folder, and finds scripts such as `bot.js`, which only a shell starts.
"""

import os
from pathlib import Path

from hearts_arena.errors import UserError

_IS_WINDOWS = not hasattr(os, "fork")
_WINDOWS_ENDINGS = (".com", ".exe", ".bat", ".cmd")  # Windows starts these with no shell, and prefers the earlier.


def find_program(name: str, folder: Path, search_path: str, bot: str) -> Path:
    """This function looks for a bare name on `search_path` first, and then for any name in the bot's `folder`."""
    is_bare = Path(name).name == name
    places = [Path(part) for part in search_path.split(os.pathsep) if part and is_bare]
    for place in (*places, folder):
        for spelling in _spellings(name, is_beside=place is folder):
            if os.access(program := place / spelling, os.X_OK) and program.is_file():
                return program.absolute()
    if not (folder / name).is_file():
        cause = "is neither in its folder nor on PATH"
    elif _IS_WINDOWS:
        cause = "is no program for Windows: build it here as an .exe, or put its interpreter before it"
    else:
        cause = "is not executable: `chmod +x` it"
    raise UserError(f"{bot} cannot start: {name!r}, which its bot.toml runs, {cause}")


def _spellings(name: str, is_beside: bool) -> list[str]:
    if not _IS_WINDOWS:
        return [name, f"{name}.exe"] if is_beside else [name]  # WSL runs what a Windows compiler has built.
    if name.lower().endswith(_WINDOWS_ENDINGS):
        return [name]
    # A compiler that is told to write `bot.bin` does so, but a file with no ending was built for another system.
    return [name + ending for ending in _WINDOWS_ENDINGS] + ([name] if Path(name).suffix else [])
