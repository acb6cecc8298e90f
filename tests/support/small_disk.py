"""This module mounts a real file system that is small enough to fill. It needs Linux, and no privileges."""

import os
import subprocess
from contextlib import suppress
from pathlib import Path

from hearts_arena.processes.child import Child
from hearts_server.system.installation import HEARTS


class SmallDisk:
    """The disk is at `path` only for a command that starts with `enter`. This process sees it at `outside`."""

    def __init__(self, path, mebibytes):
        self.path = Path(path).absolute()
        self.path.mkdir()
        own_user = ["--map-current-user", "--keep-caps"] if os.geteuid() else []
        mount = f'mount -t tmpfs -o size={mebibytes}m disk "$0" && echo && exec cat'
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self._holder = Child(["unshare", "--mount", *own_user, "sh", "-c", mount, str(self.path)], **pipes)
        assert self._holder.stdout.readline(), "no file system could be mounted"
        as_user = ["--user", "--preserve-credentials"] if own_user else []
        self.enter = ("nsenter", f"--target={self._holder.pid}", "--mount", *as_user, "--wd")
        self.hearts = (*self.enter, *HEARTS)
        self.outside = Path(f"/proc/{self._holder.pid}/root{self.path}")

    def fill(self, leaving=0):
        with suppress(OSError), (self.outside / "filler").open("ab", buffering=0) as filler:
            while filler.write(bytes(1 << 20)):
                pass
        os.truncate(self.outside / "filler", (self.outside / "filler").stat().st_size - leaving)

    def make_room(self):
        (self.outside / "filler").unlink()

    def __enter__(self):
        return self

    def __exit__(self, *failure):
        self._holder.__exit__(*failure)
