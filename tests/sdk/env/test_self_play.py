import gc
import tracemalloc

import numpy as np
import pytest

from hearts_arena import Card, IllegalMove, Rules
from hearts_arena.env import LAYOUT, SelfPlay
from tests.support.commands import python_says
from tests.support.policies import scrambled


def steps_of(env, count, **options):
    steps = [env.reset(**options)]
    for _ in range(count):
        steps.append(env.step(scrambled(steps[-1].observations, steps[-1].masks)))
    return steps


def stacked(steps, name):
    return np.array([getattr(step, name) for step in steps])


def test_an_episode_is_a_round_of_a_game_that_goes_on():
    steps = steps_of(SelfPlay(100, seed=1), 3 * 64 + 52)
    done, rewards = stacked(steps, "done"), stacked(steps, "rewards")
    assert np.flatnonzero(done[:, 0]).tolist() == [64, 128, 192, 244]
    assert not rewards[~done].any() and set(rewards[done].sum(axis=1)) == {-26, -78}
    assert stacked(steps[:12], "seats")[:, 0].tolist() == [0, 0, 0, 1, 1, 1, 2, 2, 2, 3, 3, 3]
    assert (steps[64].masks.sum(axis=1) == 13).all() and steps[64].observations[:, LAYOUT["behind"]].any(axis=1).all()
    assert len({row.tobytes() for row in steps[0].masks}) == 100


def test_a_whole_game_ends_at_the_target_and_starts_again():
    steps = steps_of(SelfPlay(20, Rules(target=30), 1, whole_game=True), 600)
    done, totals = stacked(steps, "done"), -stacked(steps, "rewards").cumsum(axis=0)
    for table, end in enumerate(done.argmax(axis=0)):
        assert totals[end, table].max() >= 30 and end >= 128
        assert not steps[end].observations[table, LAYOUT["behind"]].any()


def test_a_seed_repeats_and_the_deals_are_even():
    first, env = stacked(steps_of(SelfPlay(5, seed=3), 70), "observations"), SelfPlay(5)
    assert (first != stacked(steps_of(env, 70), "observations")).any()
    assert (first == stacked(steps_of(env, 70, seed=3), "observations")).all()
    assert SelfPlay(20_000, seed=0).reset().masks.mean(axis=0) == pytest.approx(0.25, abs=0.012)


@pytest.mark.slow
def test_the_results_are_the_same_without_any_extra():
    code = """
        import hashlib
        from hearts_arena import Rules
        from hearts_arena.env import SelfPlay
        from tests.support.policies import scrambled
        digest = hashlib.sha256()
        for rules in (Rules(), Rules(3, False, True, True), Rules(6, queen_breaks_hearts=True, target=20)):
            env = SelfPlay(16, rules, 5)
            step = env.reset()
            for _ in range(200):
                step = env.step(scrambled(step.observations, step.masks))
                digest.update(step.observations.tobytes() + step.rewards.tobytes())
        print(digest.hexdigest())
    """
    assert python_says(code, without=["numba", "gymnasium", "pettingzoo"]) == python_says(code)


def test_an_illegal_action_names_its_table_and_moves_nothing():
    env, twin = SelfPlay(3, seed=0), SelfPlay(3, seed=0)
    step, _ = steps_of(env, 13)[-1], steps_of(twin, 13)
    legal = step.masks.argmax(axis=1)
    held = np.flatnonzero(step.observations[2, LAYOUT["hand"]] & ~step.masks[2])[0]
    for action, words in ((held, f"cannot play {Card.from_id(held)} .* follow suit"), (52, "0 to 51"), (-1, "0 to 51")):
        with pytest.raises(IllegalMove, match=f"table 2: .*{words}"):
            env.step([*legal[:2], action])
    for actions in (legal[:2], legal.astype(float), legal[:, None], None):
        with pytest.raises(ValueError, match="a whole number for each of 3 tables"):
            env.step(actions)
    assert (env.step(legal.astype(np.uint8)).observations == twin.step(legal.tolist()).observations).all()


def test_a_card_cannot_be_passed_twice():
    env = SelfPlay(1)
    env.step(action := env.reset().masks.argmax(axis=1))
    with pytest.raises(IllegalMove, match="table 0: seat 0 cannot pass"):
        env.step(action)


def test_wrong_use_is_explained():
    with pytest.raises(RuntimeError, match=r"reset\(\) before"):
        SelfPlay(1).step([0])
    with pytest.raises(ValueError, match="tables must be from 1"):
        SelfPlay(0)


@pytest.mark.slow
def test_memory_stays_flat():
    env = SelfPlay(16, Rules(target=20), 0)
    step, used = steps_of(env, 200)[-1], []
    tracemalloc.start()
    for _ in range(3):
        for _ in range(700):
            step = env.step(step.masks.argmax(axis=1))
        gc.collect()
        used.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert used[2] - used[1] < 700 * 32  # numpy fills a few caches, but no object is as small as this.
