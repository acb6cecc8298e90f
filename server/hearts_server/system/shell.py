"""Commands that a user is shown, to paste."""

import os
import shlex
import subprocess

from hearts_arena.text import printable


def shell_words(*words: str) -> str:
    """As this machine's shell needs them."""
    safe = [printable(word) for word in words]
    return subprocess.list2cmdline(safe) if os.name == "nt" else shlex.join(safe)
