from collections import Counter
from random import Random

import pytest

from hearts_server.core.entrants import TRICKLE_SECONDS
from hearts_server.hosting.limits import HostingOptions
from hearts_server.hosting.rotation import Candidate, is_alone, newcomers, next_up
from hearts_server.hosting.shares import share_of

GIB = 1 << 30


def candidate(name, **facts):
    return Candidate(version=name, owner=name, **facts)


def test_the_least_known_come_first_and_the_resting_only_when_needed():
    candidates = [
        candidate("resting", margin=7, idle_seconds=5, resting=True),
        candidate("placed", margin=24, idle_seconds=500),
        candidate("half way", margin=35),
        candidate("new"),
    ]
    assert next_up(candidates, {"resting"}, 6, 6, Random(1)) == ["new", "half way", "placed"]
    assert next_up(candidates, {"new"}, 6, 6, Random(1)) == ["new", "half way", "placed", "resting"]
    assert next_up(candidates, {"new"}, 0, 6, Random(1))[-1] == "placed"
    assert next_up([candidate("due", idle_seconds=TRICKLE_SECONDS, resting=True)], (), 0, 6, Random(1)) == ["due"]


def test_slow_versions_get_more_than_their_places_only_after_the_quick():
    candidates = [*(candidate(f"slow {number}", is_slow=True) for number in range(3)), candidate("quick", margin=10)]
    assert next_up(candidates, (), 0, 2, Random(1)).index("quick") == 2


@pytest.mark.slow
def test_in_time_every_entry_has_its_share_and_is_run_beside_every_other():
    rng, last_played, running, stints, pairs = Random(1), dict.fromkeys(map(str, range(60)), 0), [], Counter(), set()
    for now in range(1, 6000):
        waiting = [candidate(n, margin=20, idle_seconds=now - at) for n, at in last_played.items() if n not in running]
        running = [*running[-11:], next_up(waiting, (), 0, 6, rng)[0]]
        stints[running[-1]] += 1
        last_played |= dict.fromkeys(running, now)
        pairs |= {frozenset((running[-1], other)) for other in running[:-1]}
    assert len(pairs) == 60 * 59 // 2 and min(stints.values()) >= 0.8 * max(stints.values())


def test_newcomers_are_the_three_newest_that_are_not_yet_placed():
    candidates = [candidate(str(age), age=age) for age in (30, 1, 20, 22, 500)]
    assert newcomers([*candidates, candidate("placed", age=10, margin=25)]) == ["1", "20", "22"]
    assert newcomers(candidates[-1:]) == []
    assert is_alone("1", candidates) and not is_alone("20", candidates[2:])


@pytest.mark.parametrize("gib", [8, 16, 24, 64, 512])
@pytest.mark.parametrize("workers", [1, 2, 3, 8, 20])
def test_workers_share_one_budget_of_memory_and_leave_no_core_unused(workers, gib):
    cpus = list(range(16))
    shares = [share_of(HostingOptions(share=(number, workers)), cpus, gib * GIB) for number in range(workers)]
    hosts = [share for share in shares if share.places]
    assert sum(share.places for share in shares) <= 0.75 * gib and min(share.places for share in hosts) >= 6
    assert {cpu for share in hosts for cpu in share.cpus} == set(cpus) and all(share.cpus for share in shares)


def test_a_small_machine_still_fills_one_table():
    assert [share_of(HostingOptions(share=(number, 2)), [0, 1], 2 * GIB).places for number in range(2)] == [6, 0]
