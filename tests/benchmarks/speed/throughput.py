"""These measurements set rated ladders of instant bots beside their baselines, which take turns with them."""

from functools import partial

from tests.benchmarks.speed.setups import setup
from tests.benchmarks.speed.turns import in_turns
from tests.releases.install import install
from tests.support.waiting import until

BASELINE = "0.1.0"


def many_tables(seconds):
    with setup() as today, setup(install(BASELINE)) as release:
        for on in (today, release):
            on.serve().connect(4, 256)
        until(lambda: min(today.games(), release.games()) > 100, patience=300)  # Games now end and start all the time.
        rates = in_turns(2 * seconds, *((on.server.pid, on.decisions) for on in (today, release)))
    return dict(zip(("256 tables", "256 tables 0.1.0"), rates, strict=True))


def one_table(seconds):
    with setup() as ladder, setup() as bare:
        rates = in_turns(
            2 * seconds, *((on.server.pid, on.decisions) for on in (ladder.serve().connect(4, 1), bare.bare()))
        )
    return dict(zip(("one table", "bare"), rates, strict=True))


def instant_uploads(seconds):
    with setup() as today, setup(install(BASELINE)) as release:
        for on in (today.serve(), release.serve()):
            for _ in range(8):
                on.upload("instant")
        until(lambda: all(row.games >= 25 for on in (today, release) for row in on.rows("instant")), patience=300)
        works = [(on.server.pid, partial(on.metric, "hearts_decisions_total")) for on in (today, release)]
        return dict(zip(("uploads", "uploads 0.1.0"), in_turns(4 * seconds, *works), strict=True))
