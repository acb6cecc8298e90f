"""This module skips a test whose tools are missing, except in CI, where `./run` has installed them."""

import os
import shutil
from pathlib import Path

import pytest


def need(*tools):
    """Each tool is a program's name, or a path that must exist."""
    for tool in tools:
        if not (tool.exists() if isinstance(tool, Path) else shutil.which(tool)):
            (pytest.fail if os.environ.get("CI") and shutil.which("apt-get") else pytest.skip)(
                f"{tool} is not installed"
            )
