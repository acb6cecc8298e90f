"""This module says where the engine's machine code is kept between processes."""

import os
from contextlib import suppress
from functools import cache
from hashlib import sha256
from pathlib import Path

# A node gives its uploads this variable. It names a folder that holds the machine code, or is empty if there is none.
READY_MADE = "HEARTS_ENGINE_FOLDER"

_SDK = Path(__file__).parents[1]


def may_compile() -> bool:
    """This function tells whether the environment leaves the compiler on."""
    return os.environ.get(READY_MADE) != "" and os.environ.get("NUMBA_DISABLE_JIT", "0") in ("", "0")


@cache
def cache_folder() -> Path | None:
    """This function returns the folder beside the source, or else the user's, or None if neither can be written."""
    if ready_made := os.environ.get(READY_MADE):
        return Path(ready_made)
    from platformdirs import user_cache_path

    for folder in (_SDK / "engine" / "__pycache__", user_cache_path("hearts-arena")):
        with suppress(OSError):
            (folder / "machine-code").mkdir(parents=True, exist_ok=True)
            if os.access(folder / "machine-code", os.W_OK):
                return folder / "machine-code"
    return None


def folder_name(numba_version: str) -> str:
    """This function names the folder, within `cache_folder`, for this source and that compiler."""
    return f"{source_digest()}-{numba_version}"


@cache
def source_digest() -> str:
    """This function digests all the source that a kernel may call. numba would look only at the kernel's own file."""
    files = sorted(path for part in ("rules", "engine", "house") for path in (_SDK / part).rglob("*.py"))
    return sha256(b"".join(path.read_bytes() for path in files)).hexdigest()[:16]
