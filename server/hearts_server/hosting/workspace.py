"""This module keeps a node's folder for unpacked bots and for the socket that they connect to."""

import asyncio
import os
import shutil
import sys
import tempfile
from collections.abc import AsyncIterator, Iterator
from contextlib import ExitStack, asynccontextmanager, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

HOSTING_FOLDER = "hosting"  # The workspaces are in this folder of a data folder.
SOCKET = "referee.sock"


@dataclass(frozen=True)
class Workspace:
    """A workspace is a node's folder for unpacked bots, the referee's socket and the compiled engine. None need last.

    `socket` is a path into `socket_folder` that is short enough to listen on. It is None off Linux.
    """

    root: Path
    socket_folder: Path
    socket: Path | None
    engine_folder: Path

    @asynccontextmanager
    async def scratch_space(self) -> AsyncIterator[tuple[Path, Path]]:
        """This method yields a path for an archive, and an empty folder to unpack it into."""
        space = Path(tempfile.mkdtemp(dir=self.root))
        try:
            yield space / "archive", _open_folder(space / "files")
        finally:
            await asyncio.to_thread(shutil.rmtree, space, ignore_errors=True)


@contextmanager
def open_workspace(parent: Path) -> Iterator[Workspace]:
    """This function makes and locks a folder in `parent`, which nodes may share, and clears those of killed nodes."""
    parent.mkdir(mode=0o700, exist_ok=True)
    with ExitStack() as stack:
        with ExitStack() as sweeping:
            if sys.platform == "linux":
                _lock(sweeping, parent, wait=True)
                for folder in parent.iterdir():
                    with suppress(OSError):
                        _lock(sweeping, folder, wait=False)
                        shutil.rmtree(folder)
            root = Path(tempfile.mkdtemp(dir=parent))
            stack.callback(shutil.rmtree, root, ignore_errors=True)
            socket_folder, socket = _open_folder(root / "socket"), None
            if sys.platform == "linux":
                socket = Path(f"/proc/self/fd/{_lock(stack, root, wait=True)}", socket_folder.name, SOCKET)
        yield Workspace(root, socket_folder, socket, _open_folder(root / "engine"))


def has_live_workspace(parent: Path) -> bool:
    """This function tells whether a running node has its folder in `parent`. Off Linux it cannot, and says no."""
    with suppress(OSError), ExitStack() as stack:
        _lock(stack, parent, wait=True)
        for folder in parent.iterdir():
            try:
                _lock(stack, folder, wait=False)
            except BlockingIOError:
                return True
    return False


def _open_folder(path: Path) -> Path:
    """This function makes a folder that a bot can read as another user. The folder above it keeps others out."""
    path.mkdir()
    path.chmod(0o755)
    return path


def _lock(stack: ExitStack, folder: Path, wait: bool) -> int:
    import fcntl  # Windows has none.

    descriptor = os.open(folder, os.O_RDONLY)
    stack.callback(os.close, descriptor)
    fcntl.flock(descriptor, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
    return descriptor
