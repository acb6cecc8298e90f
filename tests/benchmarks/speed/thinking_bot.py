"""This bot plays its first legal card, after it has slept for `?sleep=SECONDS` or computed for `?burn=SECONDS`.

It prints the time of its first decision.
"""

import time

from hearts_arena import Bot


class Thinking(Bot):
    has_played = False

    @classmethod
    def setup(cls, params):
        cls.sleep, cls.burn = float(params.get("sleep", 0)), float(params.get("burn", 0))

    def think(self):
        if not self.has_played:
            Thinking.has_played = True
            print(time.time())
        if self.sleep:
            time.sleep(self.sleep)
        if self.burn:
            end = time.process_time() + self.burn
            while time.process_time() < end:
                pass

    def pass_cards(self, view):
        self.think()
        return view.legal[:3]

    def play(self, view):
        self.think()
        return view.legal[0]
