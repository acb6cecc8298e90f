"""This module unpacks a zip or tar.gz that anyone may have made, and packs a bot's files for an upload."""

from __future__ import annotations

import gzip
import io
import re
import shutil
import stat
import struct
import sys
import tarfile
import time
import unicodedata
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO, Any

from hearts_arena.errors import UserError
from hearts_arena.loading.files import ENVIRONMENT_MARKS, is_clutter

MAX_PACKED_BYTES = 64 << 20
MAX_UNPACKED_BYTES = 256 << 20
MAX_FILES = 10_000
MAX_DEPTH = 32
_MAX_ENTRIES = 5 * MAX_FILES  # With folders, and with what is left out.
_MAX_PATH = 1024
_MAX_ZIP_INDEX_BYTES = 6 << 20
_MAX_TAR_HEADER_BYTES = 8 << 10
_MAX_TAR_INDEX_BYTES = 48 << 20
_MAX_TAR_INDEX_SECONDS = 10.0  # Of CPU. Some Pythons take quadratic time over a crafted header.
_MAX_TAR_GLOBAL_HEADERS = 16  # tarfile copies them for each entry.
_UNICODE_PATH_FIELD = 0x7075
_TOO_MANY = f"it holds more than the limit of {MAX_FILES:,} files"
_TOO_LARGE = f"unpacked, it is larger than the limit of {MAX_UNPACKED_BYTES >> 20} MiB"
TOO_LARGE_PACKED = f"packed, it is larger than the limit of {MAX_PACKED_BYTES >> 20} MiB"
_DAMAGE = (
    *(zipfile.BadZipFile, tarfile.TarError, gzip.BadGzipFile, zlib.error, struct.error),
    *(EOFError, ValueError, LookupError, OverflowError, RecursionError, NotImplementedError),
)
_ZIP_MAGIC = (b"PK\x03", b"PK\x05", b"PK\x07", b"PK00PK")
_OTHER_FORMATS = {b"Rar!": "RAR", b"7z\xbc\xaf": "7z", b"\xfd7zXZ": "xz", b"BZh": "bzip2", b"\x28\xb5\x2f\xfd": "zstd"}

_Parts = tuple[str, ...]


@dataclass(frozen=True, slots=True)
class _Entry:
    """An `_Entry` is a file or folder in an archive.

    `flaw` says why it cannot be unpacked, which matters only if it is not left out.
    """

    parts: _Parts
    size: int
    is_folder: bool
    flaw: str
    open: Callable[[], Any]


def unpack(archive: Path, target: Path) -> list[str]:
    """This function fills the empty folder `target`, and returns the names of what it left out as no part of a bot.

    The whole index is checked before anything is written. Every file gets the executable bit, which Windows loses.
    """
    with _opened(archive) as (files, left_out):
        for folder in _folders_of(files):
            _make(target, folder, None)
        for entry in files:
            _make(target, entry.parts, entry)
        return left_out


def sizes_in(archive: Path) -> dict[str, int]:
    """This function returns the size of each file that `unpack` would write, by its path."""
    with _opened(archive) as (files, _):
        return {"/".join(entry.parts): entry.size for entry in files}


def file_in(archive: Path, name: str) -> bytes:
    """This function reads one of the files that `sizes_in` lists."""
    with _opened(archive) as (files, _), next(each for each in files if "/".join(each.parts) == name).open() as file:
        content: bytes = file.read()
        return content


def suffix_for(head: bytes) -> str:
    """This function tells an archive by its first 512 bytes, since people rename files. It is empty for no archive."""
    if head.startswith(_ZIP_MAGIC):
        return ".zip"
    if head.startswith(b"\x1f\x8b"):
        return ".tar.gz"
    if head[257:265].startswith((b"ustar\0", b"ustar  \0")):
        return ".tar"
    return next((f".{kind.lower()}" for magic, kind in _OTHER_FORMATS.items() if head.startswith(magic)), "")


@contextmanager
def _opened(archive: Path) -> Iterator[tuple[list[_Entry], list[str]]]:
    try:
        if archive.stat().st_size > MAX_PACKED_BYTES:
            raise UserError(TOO_LARGE_PACKED)
        with archive.open("rb") as file, _entries(file) as entries:
            yield _sift(entries)
    except _DAMAGE as error:
        raise UserError(f"it is damaged or cut short ({str(error)[:200]}): make it again") from None
    except OSError as error:
        raise UserError(f"it cannot be unpacked: {error.strerror}") from None


def pack(files: Mapping[str, Path], target: IO[bytes]) -> None:
    """This function writes a zip whose bytes depend only on the files' names and contents."""
    if len(files) > MAX_FILES:
        raise UserError(_TOO_MANY)
    try:
        if sum(path.stat().st_size for path in files.values()) > MAX_UNPACKED_BYTES:
            raise UserError(_TOO_LARGE)
        with zipfile.ZipFile(target, "w") as archive:
            for name, path in sorted(files.items()):
                info = zipfile.ZipInfo("/".join(_parts_of(name)))
                info.compress_type, info.create_system = zipfile.ZIP_DEFLATED, 0
                with path.open("rb") as source, archive.open(info, "w") as packed:
                    while block := source.read(1 << 20):
                        packed.write(block)
                        if target.tell() > MAX_PACKED_BYTES:
                            raise UserError(TOO_LARGE_PACKED)
    except OSError as error:
        raise UserError(f"cannot read {error.filename}: {error.strerror}") from None
    if target.tell() > MAX_PACKED_BYTES:
        raise UserError(TOO_LARGE_PACKED)


class _Metered(io.RawIOBase):
    """A `_Metered` file limits the reading of its index, since zipfile and tarfile believe any length they find."""

    def __init__(self, file: Any, most_at_once: int, most_in_all: int) -> None:
        self.in_index = True
        self._file = file
        self._most_at_once = most_at_once
        self._left = most_in_all
        self._deadline = time.thread_time() + _MAX_TAR_INDEX_SECONDS

    def read(self, size: int = -1) -> bytes:
        if self.in_index:
            size = self._most_at_once if size < 0 else size
            if size > self._most_at_once or self._left < 0 or time.thread_time() > self._deadline:
                raise UserError(f"its index is larger than that of {MAX_FILES:,} files, which is the limit")
        data: bytes = self._file.read(size)
        self._left -= len(data)
        return data

    def seek(self, offset: int, whence: int = 0) -> int:
        if offset > MAX_UNPACKED_BYTES + _MAX_TAR_INDEX_BYTES:
            raise UserError(_TOO_LARGE)
        return int(self._file.seek(offset, whence))

    def tell(self) -> int:
        return int(self._file.tell())

    def seekable(self) -> bool:
        return True


@contextmanager
def _entries(file: IO[bytes]) -> Iterator[list[_Entry]]:
    head = file.read(512)
    file.seek(0)
    suffix = suffix_for(head)
    if suffix == ".zip":
        metered: Any = _Metered(file, _MAX_ZIP_INDEX_BYTES, 2 * _MAX_ZIP_INDEX_BYTES)
        with zipfile.ZipFile(metered) as zipped:
            metered.in_index = False
            yield _counted(_zip_entry(zipped, info) for info in zipped.infolist())
    elif suffix in (".tar.gz", ".tar"):
        stream = file if suffix == ".tar" else gzip.GzipFile(fileobj=file)
        metered = _Metered(stream, _MAX_TAR_HEADER_BYTES, _MAX_TAR_INDEX_BYTES)
        with tarfile.open(fileobj=metered, mode="r:", encoding="utf-8", errors="replace") as tar:
            entries = _counted(_tar_entry(tar, member) for member in tar)
            metered.in_index = False
            # gzip checks its sum only at the end, and tarfile takes a cut between two entries for the end.
            if len(stream.read(_MAX_ZIP_INDEX_BYTES)) < tarfile.BLOCKSIZE:
                raise EOFError("its end is missing")
            yield entries
    elif kind := next((kind for magic, kind in _OTHER_FORMATS.items() if head.startswith(magic)), None):
        raise UserError(f"it is in the {kind} format: make a zip or a tar.gz")
    else:
        raise UserError("it is no zip or tar.gz archive" if head else "it is empty")


def _counted(entries: Iterable[_Entry]) -> list[_Entry]:
    listed = []
    for entry in entries:
        listed.append(entry)
        if len(listed) > _MAX_ENTRIES:
            raise UserError(_TOO_MANY)
    return listed


def _zip_entry(archive: zipfile.ZipFile, info: zipfile.ZipInfo) -> _Entry:
    name, kind, flaw = _zip_name(info), stat.S_IFMT(info.external_attr >> 16), ""
    if kind == stat.S_IFLNK:
        flaw = "is a link: put the file itself in its place"
    elif kind not in (0, stat.S_IFREG, stat.S_IFDIR):
        flaw = "is a special file: leave it out"
    elif info.flag_bits & 1:
        flaw = "is encrypted: make the archive with no password"
    elif info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        # zipfile unpacks the other methods without a bound on memory, or not at all.
        flaw = "is compressed by a method other than Deflate: choose that one, or submit the folder"
    is_folder = name.endswith(("/", "\\")) or kind == stat.S_IFDIR
    return _Entry(_parts_of(name), info.file_size, is_folder, flaw, partial(archive.open, info))


def _zip_name(info: zipfile.ZipInfo) -> str:
    """This function returns an entry's real name.

    Archives from macOS hold UTF-8 without saying so, and Windows tools add it in a field beside their own code page.
    """
    extra, at = info.extra, 0
    while at + 4 <= len(extra):
        field, length = struct.unpack_from("<HH", extra, at)
        if field == _UNICODE_PATH_FIELD and length > 5:
            return extra[at + 9 : at + 4 + length].decode(errors="replace")
        at += 4 + length
    if not info.flag_bits & 0x800:
        with suppress(UnicodeError):
            return info.filename.encode("cp437").decode()
    return info.filename


def _tar_entry(archive: tarfile.TarFile, member: tarfile.TarInfo) -> _Entry:
    if len(archive.pax_headers) > _MAX_TAR_GLOBAL_HEADERS or member.size < 0:
        raise tarfile.ReadError("a header makes no sense")
    flaw = ""
    if member.issym() or member.islnk():
        flaw = "is a link: put the file itself in its place"
    elif member.issparse() or not (member.isfile() or member.isdir()):
        flaw = "is a special file: leave it out"
    return _Entry(_parts_of(member.name), member.size, member.isdir(), flaw, partial(archive.extractfile, member))


def _parts_of(name: str) -> _Parts:
    if len(name) > _MAX_PATH:
        raise UserError(f"the path {name[:60]!r}... is longer than the limit of {_MAX_PATH:,} characters")
    path = unicodedata.normalize("NFC", name).replace("\\", "/")
    parts = tuple(part for part in path.split("/") if part not in ("", "."))
    # Windows reads a colon as a drive or a stream, and drops a name's last dots and spaces.
    odd_on_windows = sys.platform == "win32" and any(":" in part or not part.strip(". ") for part in parts)
    if ".." in parts or (parts and re.match("/|[A-Za-z]:", path)) or odd_on_windows:
        raise UserError(f"the path {name!r:.200} leads out of the bot's folder")
    if re.search("[\0\ud800-\udfff]", path):
        raise UserError(f"the name {name!a:.200} is not text: rename that file")
    if len(parts) > MAX_DEPTH:
        raise UserError(f"the path {name[:60]!r}... is deeper than the limit of {MAX_DEPTH} folders")
    return parts


def _sift(entries: list[_Entry]) -> tuple[list[_Entry], list[str]]:
    """This function returns the files to unpack and the names to leave out, or refuses the archive."""
    environments = {
        entry.parts[:depth]
        for entry in entries
        for depth, part in enumerate(entry.parts)
        if depth and part in ENVIRONMENT_MARKS
    }
    files: list[_Entry] = []
    left_out: dict[str, None] = {}
    for entry in entries:
        parts = entry.parts
        for depth, part in enumerate(parts, 1):
            if is_clutter(part, parts[depth - 2] if depth > 1 else "") or parts[:depth] in environments:
                left_out["/".join(parts[:depth])] = None
                break
        else:
            if parts and not entry.is_folder:
                if entry.flaw:
                    raise UserError(f"{'/'.join(parts)!r:.200} {entry.flaw}")
                files.append(entry)
    if len(files) > MAX_FILES:
        raise UserError(_TOO_MANY)
    if sum(entry.size for entry in files) > MAX_UNPACKED_BYTES:
        raise UserError(_TOO_LARGE)
    return files, list(left_out)


def _folders_of(files: list[_Entry]) -> list[_Parts]:
    folders: set[_Parts] = set()
    for entry in files:
        folders.update(entry.parts[:depth] for depth in range(1, len(entry.parts)))
        if len(folders) > MAX_FILES:
            raise UserError(f"it holds more than the limit of {MAX_FILES:,} folders")
    return sorted(folders)


def _make(target: Path, parts: _Parts, content: _Entry | None) -> None:
    path = target.joinpath(*parts)
    try:
        if content is None:
            path.mkdir()
        else:
            # Both readers stop at the size that the index gave, so one that lies gains nothing.
            with content.open() as source, path.open("xb") as file:
                shutil.copyfileobj(source, file)
    except FileExistsError:
        raise UserError(f"it holds {'/'.join(parts)!r:.200} twice") from None
    path.chmod(0o755)
