"""This script is the long fault run: `./run faults --help`. It exits with 1 if the audit fails."""

import argparse
import json
import os
import sys
import tempfile
from pathlib import Path
from random import Random

from tests.faults import faults, scenario
from tests.faults.site import Cluster, Machine

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--faults", type=int, default=300)
parser.add_argument("--games", type=int, default=30_000)
parser.add_argument("--seed", type=int, default=1)
parser.add_argument("--keep", type=Path, metavar="DIR", help="a new folder in which to leave every process's log")
options = parser.parse_args()


def run(site, kinds, count, games, folder):
    """This function returns whether the audit passes."""
    later = [kinds[number % len(kinds)] for number in range(1, count)]
    Random(options.seed).shuffle(later)
    folder.mkdir(parents=True)
    plan = [kinds[0], *later]
    figures, problems = scenario.run(site, folder, options.seed, plan, games=games, tell=print, target=100)
    print(json.dumps(figures, indent=2), *problems or ["Nothing was lost or doubled."], sep="\n", flush=True)
    return not problems


with tempfile.TemporaryDirectory(prefix="hearts-") as scratch:
    os.environ["HEARTS_CONFIG"] = scratch
    logs, count, games = (options.keep or Path(scratch)).resolve(), options.faults // 3, options.games // 3
    passed = [
        run(Cluster, faults.OF_CLUSTER, options.faults - count, options.games - games, logs / "cluster"),
        run(Machine, faults.OF_MACHINE, count, games, logs / "machine"),
    ]
sys.exit(not all(passed))
