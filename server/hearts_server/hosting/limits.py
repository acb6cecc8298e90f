"""This module states what an uploaded bot may use, and which of those limits the organiser can set."""

from dataclasses import dataclass
from pathlib import Path

USUAL_TABLES = 25  # An upload has at most this many games at once...
MOST_TABLES = 128  # ...or this many, if it needs little memory and nobody waits for its place.
THREADS = 64
OPEN_FILES = 256
SCRATCH_FILES = 1000
OUTPUT_BYTES = 64 << 10
MESSAGE_BYTES = 256 << 10
LOG_BYTES_PER_SECOND = 2 << 20  # This is how fast a line bot's standard output is read.


@dataclass(frozen=True, kw_only=True)
class HostingOptions:
    """These options come from `hearts serve`. With no `python`, bots get the node's own.

    Unless they are given, `cores`, `bots_at_once` and the whole server's `storage_bytes` follow from the machine.
    """

    is_wanted: bool = True
    share: tuple[int, int] = (0, 1)  # Which of how many workers this node is. They share the cores and the memory.
    python: Path | None = None
    memory_bytes: int = 1 << 30
    scratch_bytes: int = 64 << 20
    start_seconds: float = 20.0
    cores: int | None = None
    bots_at_once: int | None = None
    storage_bytes: int | None = None
