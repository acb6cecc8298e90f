"""This script measures how fast tournaments are, and how well their intervals hold on shared deals."""

import tempfile
import time
from pathlib import Path

import numpy as np

from hearts_arena import lab
from tests.support.commands import EXAMPLES, hearts

BOTS = [EXAMPLES / name for name in ("ducker.py", "counter.py", "starter.py", "learner")]
RUNS, GAMES = 40, 200


def seconds_of(work, *arguments):
    started = time.monotonic()
    work(*arguments)
    return time.monotonic() - started


def main():
    for run in (lab.tournament, lab.play):
        print(f"{run.__name__}: {1000 / seconds_of(run, [*BOTS[:3], 'house:steady'], 1000, 0):.0f} games/s")

    runs = [lab.tournament([*BOTS, "house:steady"], GAMES, seed, progress=False).standings for seed in range(RUNS)]
    rows = np.array([[(row.elo, row.high - row.elo) for row in sorted(run, key=lambda row: row.bot)] for run in runs])
    elos, margins = rows[:, :, 0] - rows[:, :, 0].mean(axis=1, keepdims=True), rows[:, :, 1]
    print(f"intervals that hold the mean of all runs: {(abs(elos - elos.mean(axis=0)) <= margins).mean():.1%}")
    print(f"their width over the width needed: {margins.mean() / (1.96 * elos.std(axis=0, ddof=1).mean()):.2f}")

    with tempfile.TemporaryDirectory() as folder:
        lab.play(BOTS[:1], 20, 0, record=(path := Path(folder, "games.jsonl")))
        print(f"analyse: {seconds_of(hearts, 'analyse', BOTS[0], path, '--jobs', 1) / 20:.1f} s a game")


if __name__ == "__main__":
    main()
