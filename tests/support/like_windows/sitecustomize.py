"""This module makes Python lose what Windows lacks, when its folder is on PYTHONPATH."""

import asyncio
import os
import select
import signal
import sys


def _unavailable(*args, **kwargs):
    raise NotImplementedError


for module in ("fcntl", "resource", "uvloop"):
    sys.modules[module] = None
for name in ("fork", "killpg", "sched_getaffinity"):
    if hasattr(os, name):
        delattr(os, name)
del select.poll
signal.SIGBREAK = signal.SIGUSR2
del signal.SIGUSR1, signal.SIGALRM, signal.pthread_kill, signal.setitimer
asyncio.SelectorEventLoop.add_signal_handler = _unavailable
