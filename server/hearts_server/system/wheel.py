"""This module packs this installation as a wheel, so that a server can hand out the very code that it runs.

The wheel is made of the installed files and metadata, so it needs no source tree, build tool or network.
"""

import base64
import io
import re
import zipfile
from dataclasses import dataclass
from functools import cache
from hashlib import sha256
from importlib.metadata import distribution
from pathlib import Path

import hearts_arena
import hearts_server
from hearts_arena.loading.files import folder_files
from hearts_server.system.installation import bundled

_TAG = "py3-none-any"
_BUNDLED = "hearts_server/bundled/"


@dataclass(frozen=True)
class Wheel:
    name: str
    content: bytes


@cache
def own_wheel() -> Wheel:
    """This function adds a digest of the files to the version, since pip skips a wheel whose version it has."""
    installed, files = distribution("hearts-arena"), _package_files()
    digest = sha256(repr([(name, _hash_of(content)) for name, content in files.items()]).encode()).hexdigest()
    version = f"{installed.version.partition('+')[0]}+g{digest[:8]}"
    info, metadata = f"hearts_arena-{version}.dist-info", installed.read_text("METADATA") or ""
    files[f"{info}/METADATA"] = re.sub("(?m)^Version: .*", f"Version: {version}", metadata, count=1).encode()
    files[f"{info}/entry_points.txt"] = (installed.read_text("entry_points.txt") or "").encode()
    files[f"{info}/WHEEL"] = (
        f"Wheel-Version: 1.0\nGenerator: hearts-arena\nRoot-Is-Purelib: true\nTag: {_TAG}\n".encode()
    )
    listed = [f"{name},sha256={_hash_of(content)},{len(content)}\n" for name, content in files.items()]
    files[f"{info}/RECORD"] = "".join([*listed, f"{info}/RECORD,,\n"]).encode()
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, content in files.items():
            entry = zipfile.ZipInfo(name)
            entry.external_attr = 0o100644 << 16
            archive.writestr(entry, content, zipfile.ZIP_DEFLATED)
    return Wheel(f"hearts_arena-{version}-{_TAG}.whl", packed.getvalue())


def _package_files() -> dict[str, bytes]:
    paths: dict[str, Path] = {}
    for folder in (Path(package.__file__ or "").parent for package in (hearts_arena, hearts_server)):
        paths |= {path.relative_to(folder.parent).as_posix(): path for path in folder_files(folder).kept}
    # An editable installation has these outside its packages.
    for name in (each.as_posix() for each in distribution("hearts-arena").files or ()):
        if name.startswith(_BUNDLED) and "__pycache__" not in name:
            paths[name] = bundled(name.removeprefix(_BUNDLED))
    return {name: path.read_bytes() for name, path in sorted(paths.items())}


def _hash_of(content: bytes) -> str:
    return base64.urlsafe_b64encode(sha256(content).digest()).decode().rstrip("=")
