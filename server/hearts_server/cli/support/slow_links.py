"""This module keeps a long transfer alive on a slow link.

Each end of a connection pings the other after 3 s of silence, and hangs up if the answer is a few seconds late. On a
slow link a ping waits behind all the data that was sent before it, as do the moves of any bot on that link.
"""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import IO

_SMALLEST_CHUNK, _LARGEST_CHUNK = 4 << 10, 2 << 20
_QUEUE_SECONDS = 0.25
_PULSE_SECONDS = 1.0


def paced_chunks(file: IO[bytes], round_trip: Callable[[], None]) -> Iterator[bytes]:
    """This function yields each chunk once the last has arrived, at a size that the link carries in a quarter second.

    `round_trip` must make a small call on the same connection, which returns only after all that was sent before it.
    """
    started = time.monotonic()
    round_trip()
    latency, size = time.monotonic() - started, _SMALLEST_CHUNK
    while chunk := file.read(size):
        started = time.monotonic()
        yield chunk
        round_trip()
        latency = min(latency, took := time.monotonic() - started)
        fitting = size * _QUEUE_SECONDS / max(took - latency, _QUEUE_SECONDS / 2)
        size = min(max(_SMALLEST_CHUNK, int(fitting)), _LARGEST_CHUNK)


@contextmanager
def pulse(send: Callable[[], object]) -> Iterator[None]:
    """This function calls `send` each second, so that a server which is sending much never meets silence."""
    ended = threading.Event()

    def run() -> None:
        while not ended.wait(_PULSE_SECONDS):
            send()

    thread = threading.Thread(target=run, name="hearts-pulse", daemon=True)
    thread.start()
    try:
        yield
    finally:
        ended.set()
        thread.join()
