"""This script finds the `Doubt` of `house:expert`: python scripts/tune_inference.py

`house:steady` and `house:search` play rounds together. Like other authors' bots, they know nothing of the network. The
best values are those that give the true deal the most weight among random deals that fit, at random moments of those
rounds. It needs the `fast` extra, and takes a few minutes.
"""

from collections.abc import Iterator
from itertools import product
from random import Random

import numpy as np

from hearts_arena import Bot, Round, View, fast
from hearts_arena.engine.dealing import Masks
from hearts_arena.house import Search, Steady
from hearts_arena.house.expert.inference import Doubt, Evidence
from hearts_arena.house.expert.trials import Trials, load
from hearts_arena.rules import masks

ROUNDS = 1000
OTHER_DEALS = 200
CANDIDATES = [Doubt(*values) for values in product((0.5, 1.0, 2.0), (0.6, 1.2, 2.4), (0.15, 0.3, 0.45))]


def moments(rng: Random) -> Iterator[tuple[View, list[int]]]:
    """This function yields views, each with the true hands."""
    Search.setup({"samples": "32"})
    for number in range(ROUNDS):
        round_ = Round.deal(rng, number=number)
        bots: list[Bot] = [rng.choice([Steady, Search])() for _ in range(4)]
        for seat in range(4 if round_.phase == "pass" else 0):
            round_.pass_cards(seat, bots[seat].pass_cards(round_.view(seat)))
        while round_.turn is not None:
            view = round_.view(round_.turn)
            if len(view.legal) > 1 and rng.random() < 0.1:
                yield view, masks.hands_of(round_)[:]
            round_.play(bots[view.seat].play(view))


def merit(doubt: Doubt, cases: list[tuple[Evidence, Masks]]) -> float:
    """This function returns the mean logarithm of how much more weight the first deal gets than the average one."""
    weighed = (evidence.weigh(deals, doubt) for evidence, deals in cases)
    return float(np.mean([np.log(weights[0] / weights.mean()) for weights in weighed]))


def main() -> None:
    load()
    rng = Random(1)
    cases = [
        (Trials(view, rng).evidence, np.vstack([hands, fast.deals(view, rng, OTHER_DEALS)]))
        for view, hands in moments(rng)
    ]
    for value, doubt in sorted(((merit(doubt, cases), doubt) for doubt in CANDIDATES), reverse=True)[:5]:
        print(f"{value:.3f} {doubt}")


if __name__ == "__main__":
    main()
