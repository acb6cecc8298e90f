"""A node's folder for unpacked bots and the referee's socket. Nothing in it needs to last."""

import asyncio
import os
import shutil
import sys
import tempfile
from collections.abc import AsyncIterator, Iterator
from contextlib import ExitStack, asynccontextmanager, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

SOCKET = "referee.sock"


@dataclass(frozen=True)
class Workspace:
    """`socket` is a path for listening in `door` that is short enough wherever that lies. It is None off Linux."""

    root: Path
    door: Path
    socket: Path | None

    @asynccontextmanager
    async def room(self) -> AsyncIterator[tuple[Path, Path]]:
        """Yields a place for an archive, and an empty folder to unpack it into."""
        room = Path(tempfile.mkdtemp(dir=self.root))
        try:
            yield room / "archive", _open_folder(room / "files")
        finally:
            await asyncio.to_thread(shutil.rmtree, room, ignore_errors=True)


@contextmanager
def open_workspace(parent: Path) -> Iterator[Workspace]:
    """Several nodes may share `parent`. Each locks its own folder, and clears away those that a killed node left."""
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
            door, socket = _open_folder(root / "door"), None
            if sys.platform == "linux":
                socket = Path(f"/proc/self/fd/{_lock(stack, root, wait=True)}", door.name, SOCKET)
        yield Workspace(root, door, socket)


def _open_folder(path: Path) -> Path:
    """A bot may run as another user. What keeps others out is the folder above."""
    path.mkdir()
    path.chmod(0o755)
    return path


def _lock(stack: ExitStack, folder: Path, wait: bool) -> int:
    import fcntl  # Windows has none.

    descriptor = os.open(folder, os.O_RDONLY)
    stack.callback(os.close, descriptor)
    fcntl.flock(descriptor, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
    return descriptor
