"""This is `witness_bot.py` as a line bot. Its one argument is the file, and an upload has none."""

import mmap
import sys
import time

latest, moved_at = [0.0], {}
if sys.argv[1:]:
    with open(sys.argv[1], "r+b") as file:  # noqa: PTH123
        latest = memoryview(mmap.mmap(file.fileno(), 8)).cast("d")

for line in sys.stdin:
    kind, *words = line.split()
    view = dict(word.split("=") for word in words)
    if kind in ("pass", "play"):
        latest[0] = max(latest[0], moved_at.get(view["game"], 0.0))
        moved_at[view["game"]] = time.monotonic()
        print("answer", view["id"], *view["legal"].split(",")[: 3 if kind == "pass" else 1], flush=True)
    elif kind in ("game_over", "voided"):
        moved_at.pop(view["game"], None)
