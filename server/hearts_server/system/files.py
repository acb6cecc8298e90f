"""Writing files so that nothing is lost, and no secret is shown."""

import os
import tempfile
from collections.abc import Mapping
from pathlib import Path

from hearts_arena.errors import UserError


def write_private(path: Path, text: str) -> None:
    """Replaces a file in one step with one that only its owner can read."""
    descriptor, temporary = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
    with os.fdopen(descriptor, "w", encoding="utf-8") as file:
        file.write(text)
        file.flush()
        os.fsync(descriptor)
    Path(temporary).replace(path)


def write_new_files(folder: Path, files: Mapping[str, bytes]) -> None:
    """Writes files under a folder, or none of them if that would change one that exists."""
    try:
        for name, content in files.items():
            if (path := folder / name).exists() and path.read_bytes() != content:
                raise UserError(f"{path} already exists, and was left as it is: choose another folder")
        for name, content in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)
    except OSError as error:
        raise UserError(f"cannot write {error.filename}: {error.strerror}") from None
