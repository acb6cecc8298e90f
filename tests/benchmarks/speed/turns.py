"""This module has several servers run in turns of a second, so that the machine's changes of speed hit them alike."""

import os
import signal
import time

_TURN_SECONDS = 1.0


def in_turns(seconds, *works):
    """This function runs each work for `seconds` in all, and returns by how much its count rose in a second.

    A work is a server's process id and a function that counts. A stopped server's clients have nothing to do.
    """
    before, took = [], [0.0] * len(works)
    try:
        for pid, count in works:
            before.append(count())
            os.kill(pid, signal.SIGSTOP)
        while took[-1] < seconds:
            for index, (pid, _) in enumerate(works):
                began = time.perf_counter()
                os.kill(pid, signal.SIGCONT)
                time.sleep(_TURN_SECONDS)
                os.kill(pid, signal.SIGSTOP)
                took[index] += time.perf_counter() - began
        rates = []
        for (pid, count), counted, ran in zip(works, before, took, strict=True):
            os.kill(pid, signal.SIGCONT)
            rates.append((count() - counted) / ran)
        return rates
    finally:
        for pid, _ in works:
            os.kill(pid, signal.SIGCONT)
