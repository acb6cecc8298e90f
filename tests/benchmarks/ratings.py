"""This script measures the ratings' accuracy and cost: python -m tests.benchmarks.ratings [--trials N]"""

import argparse
import time
import tracemalloc
from random import Random
from statistics import fmean, median, stdev

from hearts_arena.rating.fit import fit
from hearts_server.rating.tally import Tally
from tests.support.simulation import MIXED_FIELD, SimulatedLadder, race, result_of


def share(lists):
    return f"{fmean(hit for hits in lists for hit in hits):.1%}"


def accuracy(trials):
    for players, games in ((4, 100), (4, 500), (3, 100), (6, 100)):
        ladders = [SimulatedLadder(seed, games, players=players) for seed in range(trials)]
        fitted, running = map(fmean, zip(*(ladder.wrong_pairs() for ladder in ladders), strict=True))
        print(
            f"{players} seats, {games} games each: intervals cover {share(each.covered() for each in ladders)}",
            f"({share(each.covered(against_the_field=False) for each in ladders)} against the anchor)",
            f"and are ±{fmean(each.estimates[bot].margin for each in ladders for bot in each.truth):.0f} Elo;",
            f"rank ranges {share(each.ranks_covered() for each in ladders)};",
            f"pairs in the wrong order {fitted:.1%} fitted, {running:.1%} running",
        )
        if games == 500:
            print(f"  largest gap to choix, over 10 ladders: {max(e.gap_to_choix() for e in ladders[:10]):.2f} Elo")


def mixed_field(trials):
    for games in (40, 200):
        ladders = [SimulatedLadder(seed, games, thinking=MIXED_FIELD) for seed in range(trials)]
        gains = [ladder.gain_from_speed() for ladder in ladders]
        print(
            f"A mixed field, {games} games for each slow bot: intervals cover {share(e.covered() for e in ladders)},",
            f"and {share(each.covered(only=each.slow) for each in ladders)} for slow bots;",
            f"speed gains {fmean(gains):.1f} ± {1.96 * stdev(gains) / trials**0.5:.1f} Elo",
        )


def cost(versions, games):
    """Each game is among 1,000 versions of about the same age, and each bot has ten versions."""
    rng, tally = Random(0), Tally()
    strengths = [rng.gauss(0, 100) for _ in range(versions)]
    tracemalloc.start()
    for number in range(games):
        oldest = (versions - 1000) * number // games
        seated = rng.sample(range(oldest, oldest + 1000), 4)
        tally.add(result_of(number + 1, zip(map(str, seated), race([strengths[v] for v in seated], rng), strict=True)))
    pair_bytes = tracemalloc.get_traced_memory()[0] / len(tally.pairs.games)
    tracemalloc.stop()
    predecessors = {str(version): str(version - 1) if version % 10 else None for version in range(versions)}
    seconds = []
    for _ in range(3):
        started = time.perf_counter()
        fit(tally.pairs, predecessors, "0", 4)
        seconds.append(time.perf_counter() - started)
    tracemalloc.start()
    fit(tally.pairs, predecessors, "0", 4)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    print(
        f"{versions:,} versions, {len(tally.pairs.games):,} pairs of {pair_bytes:.0f} bytes each:",
        f"a fit takes {median(seconds):.2f} s and {peak / 1e6:.0f} MB",
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=200, help="simulated ladders for each row; 0 skips them")
    if trials := parser.parse_args().trials:
        accuracy(trials)
        mixed_field(trials)
    cost(1000, 200_000)
    cost(10_000, 200_000)
