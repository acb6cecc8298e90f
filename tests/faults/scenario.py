"""This module makes one seeded run of faults, from start to audit."""

from collections import Counter
from contextlib import ExitStack
from random import Random

from hearts_server.core.errors import Unavailable
from tests.faults.audit import audit
from tests.faults.faults import upgrade
from tests.releases.install import install
from tests.support.waiting import until

_GAMES_BETWEEN_FAULTS = 10
_GAMES_TO_WARM_UP = 10


def run(kind, folder, seed, plan, *, games=0, tell=lambda text: None, bots=12, victims=2, **options):
    """`plan` is the faults in order. The seed fixes their targets and lengths, though not how the games fall.

    If it starts with an upgrade, the nodes run the first release until then.
    """
    if is_old := plan[0] is upgrade:
        options["first_command"] = [install("0.1.0").hearts]
    with ExitStack() as stack:
        site = kind(folder, stack, Random(seed), bots=bots, victims=victims, **options)
        # A bot starts at one game. If a killed bot held that up, it would rightly wait out the grace without a move.
        until(lambda: all(len(bot.running.json_lines) >= _GAMES_TO_WARM_UP for bot in site.bots), patience=120)
        until(lambda: sum(map(bool, site.tables().values())) == len(site.nodes), patience=120)
        resume_times = []
        for number, fault in enumerate(plan, 1):
            if site.has_uploads and not (is_old and number == 1):  # That release's site takes none.
                site.uploader.start()
            due = max(_wait_for_games(site, 0) + _GAMES_BETWEEN_FAULTS, games * number // (len(plan) + 1))
            played = _wait_for_games(site, due, patience=300)
            tell(f"{number:3} {fault.__name__:14} after {played:,} games")
            if (resumed := fault(site)) is not None:
                resume_times.append(resumed)
        _wait_for_games(site, max(games, _wait_for_games(site, 0) + _GAMES_BETWEEN_FAULTS), patience=300)
        until(lambda: site.uploader.accepted or not site.has_uploads, patience=300)
        figures, problems = audit(site, resume_times)
    return figures | {"faults": dict(Counter(fault.__name__ for fault in plan))}, problems


def _wait_for_games(site, games, patience=90):
    def enough():
        try:
            return [played for played in [site.games()] if played >= games]
        except Unavailable:
            return None

    return until(enough, patience)[0]
