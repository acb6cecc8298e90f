"""This script measures how often `hearts compare` tells equal bots apart, and how many games its pairing saves.

    python tests/benchmarks/compare_power.py [--deals 600] [--runs 2000]

Each pair of bots plays real games once. Runs of the real sequential test are then drawn from those deals.
"""

import argparse
import math
import tempfile
from pathlib import Path
from random import Random
from statistics import median

from hearts_arena.loading.source import find_bot
from hearts_arena.local.comparison import Comparison, Pairing, Side, Verdict
from hearts_arena.local.faults import FaultReporter
from hearts_arena.local.paired_games import Match, games_by_deal, pairing_of
from hearts_arena.local.plan import Contestant, seeded_games
from hearts_arena.local.runner import GameRunner
from hearts_arena.processes.cores import usable_cores
from hearts_arena.table.table import Terms

MAX_DEALS = 2500  # The command's default of 20,000 games.
VARIANT = """
from hearts_arena.house import Steady

class Variant(Steady):
    @classmethod
    def setup(cls, params):
        cls.slips, cls.salt, cls.change = float(params.get("slips", 0)), params.get("salt"), params.get("change")

    def __init__(self):
        self.rng.seed(f"{self.rng.random()}{self.salt}")

    def pass_cards(self, view):
        return view.hand[-3:] if self.change == "pass" else super().pass_cards(view)

    def play(self, view):
        if self.rng.random() < self.slips:
            return self.rng.choice(view.legal)
        if self.change == "lead" and not view.trick:
            return view.legal[0]
        if self.change == "queen" and "QS" in view.legal and view.trick.led not in (None, "S") and len(view.tricks) < 5:
            return view.legal[0]
        return super().play(view)
"""
CLOSE_PAIRS = {
    "one card in 100 at random": "slips=0.01",
    "one card in 30 at random": "slips=0.033",
    "holds the queen for five tricks": "change=queen",
    "leads its lowest card": "change=lead",
    "passes its highest cards": "change=pass",
}


def play(new, old, deals):
    match = Match(find_bot(new), find_bot(old), [find_bot("house:steady")], Terms(), seed=1)
    return list(map(pairing_of, games_by_deal(match, deals, usable_cores(), FaultReporter(print))))


def decide(draw, margin):
    comparison = Comparison(margin)
    while comparison.verdict is Verdict.UNDECIDED and len(comparison.pairings) < MAX_DEALS * (1 if margin else 40):
        comparison.add(draw())
    return comparison


def fresh_games(bot, games, seed):
    """This function gives points and rounds in games that each have deals of their own, as in `hearts play`."""
    contestants = [Contestant.of(find_bot(each)) for each in (bot, "house:steady")]
    with GameRunner(contestants, Terms(), FaultReporter(print)) as runner:
        played = runner.play(seeded_games(seed, games, [0, 1, 1, 1]))
        return [(record.totals[game.lineup.index(0)], len(record.rounds)) for game, (record, _) in played]


def unpaired(new_games, old_games, rng):
    """This function draws as many games as a pairing has, with the old bot's points scaled to the new one's rounds."""
    (new, rounds), (old, its_rounds) = (
        map(sum, zip(*rng.choices(games, k=4), strict=True)) for games in (new_games, old_games)
    )
    return Pairing(Side(new, 0.5), Side(old * rounds / its_rounds, 0.5), rounds)


def shifted(games, target):
    """This function shifts the games to `target` points per round, so that both methods face the very same gap."""
    shift = target - sum(points for points, _ in games) / sum(rounds for _, rounds in games)
    return [(points + shift * rounds, rounds) for points, rounds in games]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--deals", type=int, default=600)
    parser.add_argument("--runs", type=int, default=2000)
    options, rng = parser.parse_args(), Random(0)
    with tempfile.TemporaryDirectory() as folder:
        bot = Path(folder, "variant.py")
        bot.write_text(VARIANT)

        real = play(f"{bot}?slips=0.1&salt=a", f"{bot}?slips=0.1&salt=b", options.deals)
        real += [Pairing(each.old, each.new, each.rounds) for each in real]
        verdicts = [decide(lambda: rng.choice(real), 0.1).verdict for _ in range(options.runs)]
        wrong = sum(verdict in (Verdict.BETTER, Verdict.WORSE) for verdict in verdicts) / options.runs
        margin = 1.96 * math.sqrt(wrong * (1 - wrong) / options.runs)
        print(f"Equal but randomised bots told apart: {wrong:.1%} +/- {margin:.1%} of {options.runs} runs\n")

        print(f"{'house:steady against one that':34} {'gap':>5} {'paired':>8} {'unpaired':>9} {'saving':>7}")
        steady = fresh_games("house:steady", options.deals, 2)
        for name, parameters in CLOSE_PAIRS.items():
            real = play("house:steady", f"{bot}?{parameters}", options.deals)
            gap = sum(each.old.points - each.new.points for each in real) / sum(each.rounds for each in real)
            new, old = shifted(steady, 6.5), shifted(fresh_games(f"{bot}?{parameters}", options.deals, 3), 6.5 + gap)
            paired, apart = (
                8 * median(len(decide(draw, 0).pairings) for _ in range(options.runs // 10))
                for draw in (lambda real=real: rng.choice(real), lambda new=new, old=old: unpaired(new, old, rng))
            )
            print(f"{name:34} {gap:5.2f} {paired:8.0f} {apart:9.0f} {apart / paired:6.1f}x")


if __name__ == "__main__":
    main()
