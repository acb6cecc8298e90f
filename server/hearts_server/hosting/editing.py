"""This module works on single files of uploads, for the browser: it reads one, replaces one, or packs a lone one."""

from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from hearts_arena.loading import archive
from hearts_arena.text import folded
from hearts_server.core.errors import NotFound

MAX_EDITED_BYTES = 256 << 10
MAIN_FILE = "bot.py"
_MOST_LISTED = 100


@dataclass(frozen=True)
class OpenFile:
    """An open file is one of an upload's `files`. Its `text` is None if it is too large to edit, or is not UTF-8."""

    name: str
    text: str | None
    files: list[str]


def open_file(upload: Path, name: str, script: str) -> OpenFile:
    """This function reads the file of that name, or with no name the one that an author most likely wants."""
    sizes = archive.sizes_in(upload)

    def interest(each: str) -> tuple[bool, bool, bool, int, str]:
        path = PurePosixPath(each)
        return each != script, path.name.lower() != MAIN_FILE, path.suffix != ".py", len(path.parts), folded(each)

    files = sorted(sizes, key=interest)
    name = name or files[0]
    if name not in sizes:
        raise NotFound(f"this version has no file {name[:200]!r}")
    try:
        text = archive.file_in(upload, name).decode("utf-8-sig") if sizes[name] <= MAX_EDITED_BYTES else None
    except UnicodeError:
        text = None
    return OpenFile(name, text, files[:_MOST_LISTED])


def pack_if_script(received: Path) -> None:
    """This function leaves an archive as it is, and makes any other file the `bot.py` of one."""
    with received.open("rb") as file:
        head = file.read(512)
    if head and not archive.suffix_for(head):
        script = received.rename(received.with_name(MAIN_FILE))
        with received.open("wb") as packed:
            archive.pack({MAIN_FILE: script}, packed)


def pack_with_file(received: Path, name: str, upload: Path, folder: Path) -> None:
    """This function makes `received` an archive of an upload's files, with itself in place of the file `name`."""
    files = {each: folder / each for each in archive.sizes_in(upload)}
    if name not in files:
        raise NotFound(f"the version that was edited has no file {name[:200]!r}")
    archive.unpack(upload, folder)
    received.replace(files[name])
    with received.open("wb") as packed:
        archive.pack(files, packed)
