"""This script measures `house:expert` against `house:search`: python -m tests.benchmarks.expert_strength [--help]

Two of each play whole games. Each game is played in both seatings with the same deals, and the 95% intervals treat that
pair as one observation. Nothing was tuned on these deals. It needs the `fast` extra.
"""

import argparse
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from random import Random
from statistics import fmean

from hearts_arena import Game, Rules
from hearts_arena.house import Expert, Search
from tests.benchmarks.search_strength import interval, margin
from tests.releases.install import install
from tests.support.games import played_by

# This prints the CPU seconds of a bot's average decision, in four rounds against itself.
_TIMING = """
import sys, time
from random import Random
from hearts_arena import Round, house
bot = getattr(house, sys.argv[1])()
started = time.process_time()
for number in range(4):
    round_ = Round.deal(Random(f"{sys.argv[2]} {number}"), number=number)
    for seat in range(4 if round_.phase == "pass" else 0):
        round_.pass_cards(seat, bot.pass_cards(round_.view(seat)))
    while not round_.over:
        round_.play(bot.play(round_.view(round_.turn)))
print((time.process_time() - started) / (4 * 52 + 3 * 4))
"""


def play_pair(options, seed):
    """This function returns the expert's points, search's, the rounds, its share of first places, and both's moons."""
    Search.setup({})
    Expert.setup({"samples": str(options.samples)})
    points, moons, rounds, firsts = [0, 0], [0, 0], 0, 0.0
    for turned in (0, 1):
        sides = [(seat + turned) % 2 for seat in range(4)]
        game, bots = Game(Rules(), seed), [(Expert, Search)[side]() for side in sides]
        for seat, bot in enumerate(bots):
            bot.rng = Random(f"{seed} {seat}")
        while not game.over:
            scores = played_by(game.round, bots)
            rounds += 1
            for side, score in zip(sides, scores, strict=True):
                points[side] += score / 2
                moons[side] += sum(scores) > 26 and not score
        firsts += fmean(side == 0 for side, place in zip(sides, game.places, strict=True) if place == 1) / 2
    return *points, rounds, firsts, *moons


def milliseconds(python, bot, turn):
    return 1000 * float(subprocess.check_output([python, "-P", "-c", _TIMING, bot, str(turn)]))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pairs", type=int, default=200, help="pairs of games")
    parser.add_argument("--samples", type=int, default=Expert.samples)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    start = options.seed * 1_000_000_000
    with ProcessPoolExecutor() as pool:
        pairs = pool.map(partial(play_pair, options), range(start, start + options.pairs))
        own, other, rounds, firsts, own_moons, other_moons = zip(*pairs, strict=True)
    gap = (sum(other) - sum(own)) / sum(rounds)
    luck = margin([b - a - gap * n for a, b, n in zip(own, other, rounds, strict=True)]) / fmean(rounds)
    print(f"{2 * options.pairs} games, {sum(rounds)} rounds")
    print(f"points a round  {sum(own) / sum(rounds):.2f} against {sum(other) / sum(rounds):.2f}")
    print(f"fewer by        {gap:.2f} +/- {luck:.2f}, for a target of 0.7")
    print(f"first places    {interval([100 * share for share in firsts])} %, for a target of 60")
    print(f"moons           {sum(own_moons)} against {sum(other_moons)}", flush=True)
    release = install("0.1.0").python
    turns = [(milliseconds(sys.executable, "Expert", n), milliseconds(release, "Search", n)) for n in range(8)]
    ours, theirs = map(fmean, zip(*turns, strict=True))
    print(f"CPU a decision  {ours:.1f} ms at the default effort, against {theirs:.1f} ms for house:search in 0.1.0")


if __name__ == "__main__":
    main()
