import importlib.util
import itertools
import os
import shutil
import subprocess
import sys
from pathlib import Path
from random import Random
from statistics import fmean

import numpy as np
import pytest

from hearts_arena import Round, Rules, house, lab
from hearts_arena.env import SelfPlay

FOLDER = Path(__file__).parents[2] / "examples" / "learner"


@pytest.fixture
def load(monkeypatch):
    """This fixture imports a module of the example by its path, and forgets `policy` afterwards."""

    def load_module(name, folder=FOLDER):
        spec = importlib.util.spec_from_file_location(name, folder / f"{name}.py")
        module = importlib.util.module_from_spec(spec)
        monkeypatch.setitem(sys.modules, name, module)
        spec.loader.exec_module(module)
        return module

    load_module("policy")
    return load_module


@pytest.fixture
def learner(load):
    cls = load("bot").Learner
    cls.setup({})
    return cls


def play_against_random(cls, deal, rules):
    """This function returns the learner's points in one round, and the mean of the others'."""
    round_ = Round.deal(Random(deal), rules, number=deal // rules.players)
    own = deal % rules.players
    rival = house.Random()
    rival.rng = Random(deal)
    bots = [cls() if seat == own else rival for seat in range(rules.players)]
    for seat, bot in enumerate(bots if round_.phase == "pass" else []):
        round_.pass_cards(seat, bot.pass_cards(round_.view(seat)))
    while not round_.over:
        round_.play(bots[round_.turn].play(round_.view(round_.turn)))
    return round_.points[own], (sum(round_.points) - round_.points[own]) / (rules.players - 1)


def share_of_randoms_points(cls):
    own, others = zip(*(play_against_random(cls, deal, Rules()) for deal in range(200)), strict=True)
    return fmean(own) / fmean(others)


@pytest.mark.slow
def test_the_committed_checkpoint_is_small_and_beats_steady():
    assert (FOLDER / "weights.npz").stat().st_size < 150_000
    assert lab.compare(FOLDER, "house:steady", seed=1).verdict == "better"


def trained(load, tmp_path, updates):
    shutil.copy(FOLDER / "bot.py", tmp_path)
    command = [sys.executable, FOLDER / "train.py", "--updates", str(updates), "--out", tmp_path / "short.npz"]
    subprocess.run(command, check=True, cwd=tmp_path, env=os.environ | {"OPENBLAS_NUM_THREADS": "1"})
    cls = load("bot", tmp_path).Learner
    cls.setup({"weights": "short.npz"})
    return cls


@pytest.mark.slow
def test_a_short_training_run_makes_a_checkpoint_that_has_learned(load, tmp_path):
    assert share_of_randoms_points(trained(load, tmp_path, updates=10)) < 0.5


@pytest.mark.parametrize("players", [3, 4, 5, 6])
def test_it_plays_every_variant_legally(learner, players):
    for deal, switches in enumerate(itertools.product([False, True], repeat=4)):
        play_against_random(learner, deal, Rules(players, *switches))


def test_a_batch_gives_the_answers_that_single_views_do(learner):
    rounds = [Round.deal(Random(players), Rules(players)) for players in (3, 4, 5, 6)]
    bots = [learner() for _ in rounds]
    views = [round_.view(0) for round_ in rounds]
    assert learner.pass_batch(bots, views) == [learner().pass_cards(view) for view in views]
    for round_ in rounds:
        for seat in range(round_.rules.players):
            round_.pass_cards(seat, round_.view(seat).hand[:3])
    for _ in range(20):
        views = [round_.view(round_.turn) for round_ in rounds]
        cards = learner.play_batch(bots, views)
        assert cards == [learner().play(view) for view in views]
        for round_, card in zip(rounds, cards, strict=True):
            round_.play(card)


def test_the_gradients_match_finite_differences(load):
    policy, rng, step = load("policy"), np.random.default_rng(0), SelfPlay(3, seed=0).reset()
    seen = step.observations, step.masks
    shapes = {name: each.shape for name, each in policy.Policy.untrained(policy.Features(*seen), rng).weights.items()}
    network = policy.Policy({name: rng.standard_normal(shape) / 4 for name, shape in shapes.items()})
    by_score, by_value = rng.standard_normal(step.masks.shape), rng.standard_normal(3)

    def objective():
        judgement = policy.Judgement(network, *seen)
        return by_score[step.masks] @ judgement.scores[step.masks] + by_value @ judgement.values

    for name, gradient in policy.Judgement(network, *seen).gradients(by_score, by_value).items():
        before, change = objective(), rng.standard_normal(shapes[name]) * 1e-6
        network.weights[name] += change
        assert objective() - before == pytest.approx((gradient * change).sum(), rel=0.01), name


@pytest.mark.parametrize(
    ("params", "message"), [({"weights": "absent.npz"}, "no checkpoint"), ({"depth": "3"}, "no parameter 'depth'")]
)
def test_bad_parameters_are_refused(learner, params, message):
    with pytest.raises(ValueError, match=message):
        learner.setup(params)
