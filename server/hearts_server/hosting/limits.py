"""What an uploaded bot may use, and what the organiser can set of that."""

from dataclasses import dataclass
from pathlib import Path

THREADS = 64
OPEN_FILES = 256
SCRATCH_FILES = 1000
OUTPUT_BYTES = 64 << 10


@dataclass(frozen=True, kw_only=True)
class HostingOptions:
    """With no `python`, bots get the node's own. `cores` and `bots_at_once` otherwise follow from the machine."""

    is_wanted: bool = True
    share: tuple[int, int] = (0, 1)  # Which of how many workers this node is. Each has cores of its own.
    python: Path | None = None
    memory_bytes: int = 1 << 30
    scratch_bytes: int = 64 << 20
    start_seconds: float = 20.0
    cores: int | None = None
    bots_at_once: int | None = None
