"""These tests cover the engine with and without its compiler, and its cache."""

import shutil
from pathlib import Path

import pytest

from hearts_arena import fast
from tests.support.commands import ROOT, hearts_json, python_says, write_bot

needs_compiler = pytest.mark.skipif(not fast.compiled, reason="the fast extra is not installed")

EVERYTHING = """
from random import Random
import numpy
from hearts_arena import fast, house
from tests.support.games import VARIANTS, due_view

@fast.policy
def own(turn):
    return fast.highest(turn.legal) if turn.random % 3 else fast.lowest(turn.legal)

house.Search.setup({"samples": "2"})
house.Expert.setup({"samples": "2"})
print(fast.compiled)
for seed, rules in enumerate(VARIANTS):
    _, view = due_view(Random(seed), rules)
    rng = numpy.random.default_rng(seed) if seed % 2 else Random(seed)
    print(fast.deals(view, rng, 5).tolist())
    print([fast.rollouts(view, rng, 3, policy).tolist() for policy in ("rules", "random", own)])
    print([(bot.pass_cards if view.passing else bot.play)(view) for bot in (house.Search(), house.Expert())])
    print(house.Expert().estimates(view))
"""


@needs_compiler
@pytest.mark.slow
def test_a_seed_gives_the_same_results_without_the_extra():
    compiled, *results = python_says(EVERYTHING).splitlines()
    assert compiled == "True" and len(results) == 4 * 64
    assert python_says(EVERYTHING, without=("numba",)).splitlines() == ["False", *results]


@pytest.mark.parametrize("lacking", [(), ("numba",), ("numba", "numpy")])
def test_search_makes_the_moves_of_the_first_release(lacking):
    code = """
    from random import Random
    from hearts_arena import Round, house
    house.Search.setup({"samples": "20"})
    round_, bot = Round.deal(Random(3)), house.Search()
    for seat in range(4):
        round_.pass_cards(seat, bot.pass_cards(round_.view(seat)))
    while not round_.over:
        round_.play(bot.play(round_.view(round_.turn)))
    print(*(card for trick in round_.view(0).tricks for card in trick))
    """
    assert python_says(code, without=lacking).split() == RELEASED_PLAYS.split()


RELEASED_PLAYS = """
2C QC 6C 8C KC 4C 9C JC AD 6D KD JD KS QS 8S 6S QD 7D 4D 5D TH 4H 9H TS 7H 6H
3H 7C 8H 3D 5H 3C 2H 4S 5C AC JH 5S TC 8D QH 7S 2D 9D KH 9S TD 3S AH JS 2S AS
"""


@needs_compiler
@pytest.mark.slow
def test_a_bot_that_compiles_all_from_nothing_keeps_its_clock(monkeypatch):
    Path("empty").mkdir()
    monkeypatch.setenv("HEARTS_ENGINE_FOLDER", str(Path("empty").resolve()))
    top = "from hearts_arena import fast\nlow = fast.policy(lambda turn: fast.lowest(turn.legal))"
    play = "for policy in ('rules', 'random', low): fast.rollouts(view, self.rng, 5, policy)\nreturn view.legal[0]"
    result = hearts_json("play", write_bot("bot.py", play, top=top), "--allowance", 0.5, "--bank", 0, "--target", 1)
    assert result["games"][0]["faults"] == [0] * 4 and len(list(Path("empty").glob("*/*.nbc"))) == 5


@needs_compiler
@pytest.mark.slow
def test_the_cache_is_used_until_any_source_that_a_kernel_calls_changes():
    shutil.copytree(ROOT / "sdk/hearts_arena", "hearts_arena", ignore=shutil.ignore_patterns("__pycache__"))
    code = """
    from random import Random
    from hearts_arena import Round
    from hearts_arena.engine.dealing import Dealer, deal_all
    deal_all.load()
    print(sum(deal_all._machine_code.stats.cache_hits.values()))
    print(Dealer(Round.deal(Random(0)).view(0)).deal(Random(0), 1))
    """
    first, second = python_says(code), python_says(code)
    assert (first[0], second[0]) == ("0", "1") and first[1:] == second[1:]
    chance = Path("hearts_arena/engine/chance.py")
    chance.write_text(chance.read_text().replace("_MULTIPLIER = ", "_MULTIPLIER = 2 + "))
    assert python_says(code)[1:] != first[1:]
