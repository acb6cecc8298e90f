"""This module writes the files that a user or a node asks for, and never over one that a user has."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from hearts_arena.errors import UserError
from hearts_arena.whole_files import whole_file, write_whole
from hearts_server.system.resources import NO_ROOM

# In a server's data folder, where the organiser's commands look for them.
ADMIN_TOKEN_FILE = "admin-token"
ADDRESS_FILE = "address"
ADMIN_TRUST_FILE = "admin-trust"


@contextmanager
def new_file(path: Path, *, is_private: bool = False) -> Iterator[BinaryIO]:
    """This function is `whole_file` for a path that a user has named, which must not exist."""
    _require_absent(path)
    try:
        with whole_file(path, is_private=is_private) as file:
            yield file
            _require_absent(path)
    except OSError as error:
        raise UserError(f"cannot write {path}: {error.strerror}") from None


def _require_absent(path: Path) -> None:
    if os.path.lexists(path):
        raise UserError(f"{path} already exists, and was left as it is: choose another name")


@contextmanager
def using_folder(data: Path) -> Iterator[None]:
    """This function says plainly why a node's data folder fails it."""
    try:
        yield
    except OSError as error:
        cause = "its disk is full" if error.errno in NO_ROOM else error.strerror
        where = f" ({error.filename})" if error.filename and error.filename != str(data) else ""
        raise UserError(f"cannot use {data} as the data folder: {cause}{where}") from None


def write_private(path: Path, text: str) -> None:
    write_whole(path, text.encode(), is_private=True)


def write_new_files(folder: Path, files: Mapping[str, bytes]) -> None:
    """This function writes files under a folder, or none of them if that would change one that exists."""
    path = folder
    try:
        for name, content in files.items():
            if (path := folder / name).exists() and path.read_bytes() != content:
                raise UserError(f"{path} already exists, and was left as it is: choose another folder")
        for name, content in files.items():
            (path := folder / name).parent.mkdir(parents=True, exist_ok=True)
            write_whole(path, content)
    except OSError as error:
        raise UserError(f"cannot write {path}: {error.strerror}") from None
