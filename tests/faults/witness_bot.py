"""This bot plays the first legal card, and notes in `?file=` when it made the latest move that a node surely took.

A game's next prompt is the proof. An answer to a prompt that a dead node left behind is never followed by one. For
each move it may also compute for `?compute=` seconds, and sleep for `?sleep=`.
"""

import mmap
import time
from pathlib import Path

from hearts_arena import Bot


class Witness(Bot):
    moved_at = 0.0

    @classmethod
    def setup(cls, params):
        cls.compute, cls.sleep = (float(params.get(name, 0)) for name in ("compute", "sleep"))
        with Path(params["file"]).open("r+b") as file:
            cls.latest = memoryview(mmap.mmap(file.fileno(), 8)).cast("d")

    def pass_cards(self, view):
        self._note()
        return view.legal[:3]

    def play(self, view):
        self._note()
        return view.legal[0]

    def _note(self):
        self.latest[0] = max(self.latest[0], self.moved_at)
        thought_out = time.thread_time() + self.compute
        while time.thread_time() < thought_out:
            pass
        if self.sleep:
            time.sleep(self.sleep)
        self.moved_at = time.monotonic()
