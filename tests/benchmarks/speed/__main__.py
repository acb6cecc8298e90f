"""This script measures each speed target beside its baseline: `./run benchmark [GROUP...] [--repeats 3]`.

Within a group the measurements take turns, and each figure is the median of its repeats. It needs Linux, for /proc.
With `--release NAME`, each figure stands beside that release's own instead.
"""

import argparse
import json
import operator
import subprocess
from collections import defaultdict
from statistics import median

from tests.benchmarks.speed import crowd, engine, local, mixed, own_processes, served, throughput, training
from tests.releases.install import RELEASES, TODAY, install

AT_LEAST, AT_MOST = (">=", operator.ge), ("<=", operator.le)

# For each group: what to measure, then rows of (work, figure, baseline, target for figure / baseline).
GROUPS = {
    "network": (
        [served.bare_grpc, served.ladder, served.referee, crowd.busy_redis, local.play],
        [
            ("Rated ladder, 256 tables: decisions/s vs bare gRPC", "ladder rate", "bare rate", AT_LEAST, 5),
            ("  node CPU us/decision vs bare server's", "ladder cpu", "bare cpu", AT_MOST, 0.25),
            ("  decisions/s vs hearts referee", "ladder rate", "referee rate", AT_LEAST, 0.85),
            ("  node's CPU vs Redis's, ms/game", "ladder game cpu", "redis game cpu", AT_LEAST, 30),
            ("  the same, with Redis under many nodes' load", "ladder game cpu", "busy redis game cpu", AT_LEAST, 30),
            ("hearts play: decisions/s vs bare gRPC", "play rate", "bare rate", AT_LEAST, 20),
        ],
    ),
    "throughput": (
        [throughput.many_tables, throughput.one_table, throughput.instant_uploads],
        [
            ("Rated ladder, 256 tables: decisions/s vs 0.1.0", "256 tables", "256 tables 0.1.0", AT_LEAST, 1.5),
            ("Rated ladder, one table: decisions/s vs bare gRPC", "one table", "bare", AT_LEAST, 0.5),
            ("Instant uploads: decisions/s vs 0.1.0", "uploads", "uploads 0.1.0", AT_LEAST, 3),
        ],
    ),
    "mixed": (
        [mixed.quick_remote_bots, mixed.quick_uploads, mixed.mixed_field, mixed.cpu_shares, mixed.newcomer],
        [
            ("Quick remote bots beside a slow one: decisions/s", "remote beside 8", "remote alone", AT_LEAST, 0.8),
            ("  when it asks for 64 tables", "remote beside 64", "remote alone", AT_LEAST, 0.8),
            ("Quick uploads beside two that sleep: games/s", "uploads beside", "uploads alone", AT_LEAST, 0.8),
            *(
                row
                for bot in ("slow remote", "slow with 64", "slow upload")
                for row in (
                    (f"The {bot}: decisions/s vs among house", f"{bot} in field", f"{bot} among house", AT_LEAST, 0.8),
                    ("  seconds to its first rating vs its thinking", f"{bot} first", f"{bot} thinking", AT_MOST, 2),
                )
            ),
            ("Busy uploads: CPU time furthest from the mean", "cpu spread", None, AT_MOST, 0.2),
            ("A new upload among 50: seconds to its first move", "newcomer first", None, AT_MOST, 5),
            ("  seconds until it is within 25 Elo", "newcomer placed", None, AT_MOST, 60),
        ],
    ),
    "idle": ([served.idle_ladders], [("1,000 idle ladders: % of a core, with Redis", "idle cpu", None, AT_MOST, 5)]),
    "local": (
        [local.rounds, local.compare, local.start_up],
        [
            ("Random rounds/s vs OpenSpiel", "rounds rate", "openspiel rate", AT_LEAST, 1),
            ("hearts compare: games/s on 2 cores vs 1", "compare 2", "compare 1", AT_LEAST, 1.7),
            ("hearts --help, seconds", "help seconds", None, AT_MOST, 0.3),
            ("hearts play of one game, seconds", "play seconds", None, AT_MOST, 0.6),
        ],
    ),
    "engine": (
        [engine.random_rollouts, engine.rollouts_by_rules, engine.search],
        [
            ("Random rollouts/s vs OpenSpiel from Python", "random", "openspiel_python", AT_LEAST, 50),
            ("  vs its C++ evaluator, which does not deal", "random", "openspiel_cpp", AT_LEAST, 5),
            ("Rollouts/s by the rules of thumb vs 0.1.0", "rules", "play_out", AT_LEAST, 20),
            ("  vs the same with no extra", "rules", "rules_interpreted", AT_LEAST, 1),
            ("house:search, no extra: decisions/s vs 0.1.0", "search_interpreted", "search_released", AT_LEAST, 0.67),
            ("  with the extra", "search_compiled", "search_released", AT_LEAST, 1),
        ],
    ),
    "training": (
        [training.self_play, training.datasets, training.memory],
        [
            ("SelfPlay: decisions/s vs OpenSpiel, unobserved", "self_play", "openspiel_blind", AT_LEAST, 3),
            (
                "  with no extra, vs OpenSpiel with its tensor",
                "self_play_interpreted",
                "openspiel_observing",
                AT_LEAST,
                5,
            ),
            ("dataset: rows/s vs decisions() and encode", "dataset", "by_hand", AT_LEAST, 10),
            ("  with no extra", "dataset_interpreted", "by_hand", AT_LEAST, 10),
            ("SelfPlay: KiB gained over a million steps", "self_play_growth", None, AT_MOST, 1024),
        ],
    ),
    "bots": (
        [own_processes.beside_one_process],
        [
            ("One bot among house bots: games/s vs 0.1.0", "one bot today", "one bot 0.1.0", AT_LEAST, 0.9),
            ("One bot in four seats", "four seats today", "four seats 0.1.0", AT_LEAST, 0.9),
            ("Two bots in hearts compare", "two compared today", "two compared 0.1.0", AT_LEAST, 0.9),
            ("Four different bots", "four bots today", "four bots 0.1.0", AT_LEAST, 0.1),
        ],
    ),
    "scale": (
        [served.many_tables, served.many_bots, served.many_games],
        [
            ("2,560 tables vs 256: CPU us/decision", "2560 tables cpu", "256 tables cpu", AT_MOST, 1.5),
            ("  ms for a page of standings", "2560 tables page", "256 tables page", AT_MOST, 1.5),
            ("1,000 bots vs 100: CPU us/decision", "1000 bots cpu", "100 bots cpu", AT_MOST, 1.5),
            ("  ms for a page of standings", "1000 bots page", "100 bots page", AT_MOST, 1.5),
            ("1,000,000 games vs 100,000: CPU us/decision", "1000000 games cpu", "100000 games cpu", AT_MOST, 1.5),
            ("  ms for a page of standings", "1000000 games page", "100000 games page", AT_MOST, 1.5),
        ],
    ),
    "memory": (
        [served.memory],
        [
            ("KiB for a running table", "table kib", None, AT_MOST, 100),
            ("KiB for an idle bot", "bot kib", None, AT_MOST, 200),
        ],
    ),
}
NEWER_THAN_RELEASE = {"throughput", "mixed", "idle", "bots", "engine", "training"}


def number(value):
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("groups", nargs="*", metavar="GROUP", help=", ".join(GROUPS))
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--seconds", type=float, default=6, help="how long each rate is measured for")
    parser.add_argument("--release", choices=RELEASES, help="the release to compare with")
    options = parser.parse_args()
    if unknown := set(options.groups) - set(GROUPS):
        parser.error(f"no such group: {', '.join(unknown)}")
    groups = {name: GROUPS[name] for name in options.groups or GROUPS}
    if options.release:
        if newer := NEWER_THAN_RELEASE & set(options.groups):
            parser.error(f"the release has no such group: {', '.join(sorted(newer))}")
        groups = {name: group for name, group in groups.items() if name not in NEWER_THAN_RELEASE}
        compare_with_release(install(options.release), groups.values(), options)
    else:
        compare_with_targets(groups.values(), options)


def compare_with_release(release, groups, options):
    """This function has each version run its own copy of a measurement, in a new process and in alternating order."""
    subprocess.run([release.tree / "run", "benchmark", "--help"], stdout=subprocess.DEVNULL, check=True)  # Installs.
    print(f"{'':24} {'today':>9} {'release':>9} {'ratio':>6}  lowest and highest ratio of a repeat")
    for measurements, _ in groups:
        figures = defaultdict(lambda: {TODAY: [], release: []})
        for repeat in range(options.repeats):
            for measure in measurements:
                for version in (release, TODAY) if repeat % 2 else (TODAY, release):
                    for name, value in measured_by(version, measure, options.seconds).items():
                        figures[name][version].append(value)
        for name, values in figures.items():
            ours, theirs = median(values[TODAY]), median(values[release])
            ratios = sorted(map(operator.truediv, values[TODAY], values[release]))
            spread = f"{ratios[0]:.2f} to {ratios[-1]:.2f}"
            print(f"{name:24} {number(ours):>9} {number(theirs):>9} {ours / theirs:6.2f}  {spread}", flush=True)


def measured_by(version, measure, seconds):
    code = f"import json, {measure.__module__} as module; print(json.dumps(module.{measure.__name__}({seconds})))"
    done = subprocess.run([version.python, "-c", code], cwd=version.tree, stdout=subprocess.PIPE, check=True)
    return json.loads(done.stdout.splitlines()[-1])


def compare_with_targets(groups, options):
    print(f"{'':52} {'figure':>9} {'baseline':>9} {'ratio':>6}  target")
    for measurements, rows in groups:
        figures = defaultdict(list)
        for measure in measurements * options.repeats:
            for name, value in measure(options.seconds).items():
                figures[name].append(value)
        for work, name, baseline_name, (sign, holds), target in rows:
            figure, baseline = median(figures[name]), median(figures[baseline_name]) if baseline_name else 1
            beside = f"{number(baseline):>9} {number(figure / baseline):>6}" if baseline_name else " " * 16
            verdict = "met" if holds(figure / baseline, target) else "MISSED"
            print(f"{work:52} {number(figure):>9} {beside}  {sign} {target:<5g}{verdict}", flush=True)


if __name__ == "__main__":
    main()
