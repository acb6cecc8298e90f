"""These measurements set `hearts_arena.env` beside OpenSpiel and the plain SDK, on one core."""

import tempfile
import time
from pathlib import Path
from random import Random

import numpy as np
import pyspiel

from hearts_arena import lab, read_records
from hearts_arena.env import SelfPlay, dataset, encode
from tests.benchmarks.speed.engine import NO_EXTRA, in_turns, printed_by
from tests.releases.install import TODAY


def per_cpu_second(work):
    started = time.process_time()
    return work() / (time.process_time() - started)


def random_self_play(steps):
    """This function returns decisions a CPU second. A pass is one, though it takes three steps. Choosing counts too."""
    env, rng = SelfPlay(4096, seed=0), np.random.default_rng(0)

    def work():
        step, decisions = env.reset(), 0
        for number in range(steps):
            decisions += 4096 * (number % 64 >= 12 or number % 64 % 3 == 0)
            step = env.step((rng.integers(1, 1 << 16, step.masks.shape, np.uint16) * step.masks).argmax(axis=1))
        return decisions

    assert steps <= 3 * 64  # The fourth round has no pass.
    return per_cpu_second(work)


def random_openspiel(rounds, observes):
    """OpenSpiel's pass is three actions too, and is counted in the same way."""
    game, rng, deck = pyspiel.load_game("hearts(qs_breaks_hearts=false)"), Random(0), list(range(52))

    def work():
        for _ in range(rounds):
            state = game.new_initial_state()
            state.apply_action(1)
            rng.shuffle(deck)
            for card in deck:
                state.apply_action(card)
            while not state.is_terminal():
                if observes:
                    state.information_state_tensor()
                state.apply_action(rng.choice(state.legal_actions()))
        return 56 * rounds

    return per_cpu_second(work)


def self_play(seconds):
    interpreted = f"{NO_EXTRA}from {__name__} import random_self_play; print(random_self_play(64))"
    compiled = in_turns(
        3 * seconds, self_play=lambda: random_self_play(192), openspiel_blind=lambda: random_openspiel(3000, False)
    )
    return compiled | in_turns(
        seconds / 2,
        self_play_interpreted=lambda: printed_by(TODAY, interpreted),
        openspiel_observing=lambda: random_openspiel(100, True),
    )


def datasets(seconds):
    with tempfile.TemporaryDirectory() as folder:
        lab.play([], 300, 0, record=(path := Path(folder, "games.jsonl")), progress=False)
        dataset(path)  # This loads the compiled engine.

        def by_hand():
            """Like `dataset`, this ends with one array, though it has no masks, actions or returns."""
            observations = [
                encode(view, chosen)
                for record in read_records(path)
                for view, move in record.decisions()
                for chosen in ((move[:0], move[:1], move[:2]) if view.passing else [()])
            ]
            return len(np.array(observations))

        code = f"{NO_EXTRA}from {__name__} import *; print(per_cpu_second(lambda: len(dataset({str(path)!r}))))"
        return in_turns(
            seconds / 2,
            dataset=lambda: per_cpu_second(lambda: len(dataset(path))),
            dataset_interpreted=lambda: printed_by(TODAY, code),
            by_hand=lambda: per_cpu_second(by_hand),
        )


def memory(seconds):
    """This function returns how much the process grows over a million steps, after the first 10,000."""
    env = SelfPlay(4, seed=0)
    step, sizes = env.reset(), []
    for steps in (10_000, 1_000_000):
        for _ in range(steps):
            step = env.step(step.masks.argmax(axis=1))
        sizes.append(int(Path("/proc/self/statm").read_text().split()[1]) * 4)
    return {"self_play_growth": sizes[1] - sizes[0]}
