"""This module measures the memory that a sandboxed process uses.

The kernel's own limits do not fit. One on address space counts what Go, Java and Node.js only reserve, one on data
misses shared mappings, and cgroups are seldom open to an ordinary user. So the node measures, and stops the bot.
"""

import mmap
import re
from contextlib import suppress
from pathlib import Path

_USED = re.compile(rb"^(?:RssAnon|VmSwap|VmPTE):\s+(\d+) kB", re.MULTILINE)
_SHARED = re.compile(rb"^(\w+)-(\w+) ...s (\w+) \S+ (\d+) +(?:/dev/zero|\[anon_shmem)", re.MULTILINE)
_FAULTS_BETWEEN_LOOKS = 2048  # Memory grows only by page faults, so until then the mappings need no new look.


class MemoryMeter:
    """A meter counts what a process has written to, and its page tables. Files that it maps are the machine's cache.

    A shared anonymous mapping counts in full, since its pages stay when the process lets go of them. Part of a new one
    may have been unmapped unseen, so it counts for no less than all the pages that were touched meanwhile.
    """

    def __init__(self, pid: int) -> None:
        self._folder = Path(f"/proc/{pid}")
        self._faults_at_look = 0
        self._shared: dict[bytes, int] = {}  # The keys are inodes.
        with suppress(OSError):  # If the node is too slow to stop it, the kernel then picks it before any other.
            (self._folder / "oom_score_adj").write_text("1000")

    def used(self) -> int:
        """This method returns a number of bytes, or raises `OSError` if the process has gone."""
        thread = self._folder
        if not (amounts := _USED.findall((thread / "status").read_bytes())):
            # The first thread has ended, and only the others still show the memory.
            for thread in (self._folder / "task").iterdir():
                if amounts := _USED.findall((thread / "status").read_bytes()):
                    break
        fields = (self._folder / "stat").read_bytes().rpartition(b")")[2].split()
        if (faults := int(fields[7]) + int(fields[9])) - self._faults_at_look >= _FAULTS_BETWEEN_LOOKS:
            self._look_at_mappings(thread, (faults - self._faults_at_look) * mmap.PAGESIZE)
            self._faults_at_look = faults
        return 1024 * sum(map(int, amounts)) + sum(self._shared.values())

    def _look_at_mappings(self, thread: Path, touched: int) -> None:
        sizes: dict[bytes, int] = {}
        for start, end, offset, inode in _SHARED.findall((thread / "maps").read_bytes()):
            extent = int(offset, 16) + int(end, 16) - int(start, 16)
            sizes[inode] = max(extent, sizes.get(inode, 0), self._shared.get(inode, 0))
        for inode in (new := sizes.keys() - self._shared.keys()):
            sizes[inode] = max(sizes[inode], touched // len(new))
        self._shared = sizes
