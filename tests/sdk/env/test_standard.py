import pickle
import warnings

import gymnasium
import numpy as np
import pytest
from gymnasium.error import ResetNeeded
from gymnasium.utils.env_checker import check_env, data_equivalence

from hearts_arena import Bot, IllegalMove, Rules
from hearts_arena.env import LAYOUT, aec_env
from hearts_arena.house import Low
from tests.support.commands import EXAMPLES, own_descendants, python_says, write_bot
from tests.support.games import SOME_VARIANTS_QUICKLY
from tests.support.policies import scrambled

NAME = "hearts_arena.env:Hearts-v0"


@pytest.fixture
def checks():
    return pytest.importorskip("pettingzoo.test")


@pytest.mark.parametrize("whole_game", [False, True])
@pytest.mark.parametrize("rules", SOME_VARIANTS_QUICKLY)
def test_the_libraries_own_checks_pass_with_no_warning(checks, rules, whole_game):
    with warnings.catch_warnings(action="error"):
        checks.api_test(aec_env(rules, whole_game=whole_game))
        checks.seed_test(lambda: aec_env(rules, whole_game=whole_game), 40)
        check_env(gymnasium.make(NAME, rules=rules, whole_game=whole_game))


def test_a_missing_extra_gives_its_command():
    code = """
        from hearts_arena import env
        try:
            env.aec_env()
        except ImportError as error:
            print(error)
    """
    assert python_says(code, without=["gymnasium", "pettingzoo"]).endswith('-m pip install "hearts-arena[learn]"\n')


@pytest.mark.parametrize(("whole_game", "penalty"), [(False, -52), (True, -152)])
def test_an_illegal_action_ends_the_episode_with_the_penalty(checks, whole_game, penalty):
    env = gymnasium.make(NAME, whole_game=whole_game)
    env.reset(seed=0)
    assert env.step(env.action_masks().argmin())[1:4] == (penalty, True, False)
    with pytest.raises(ResetNeeded):
        env.step(0)
    assert env.reset()[1]["action_mask"].sum() == 13

    env = aec_env(whole_game=whole_game)
    env.reset(seed=0)
    env.step(env.last()[0]["action_mask"].argmin())
    rewards = {}
    for agent in env.agent_iter():
        rewards[agent] = env.last()[1]
        env.step(None)
    assert rewards == {"player_0": penalty, "player_1": 0, "player_2": 0, "player_3": 0}


def test_strict_raises_and_the_episode_goes_on(checks):
    env = gymnasium.make(NAME, strict=True)
    env.reset(seed=0)
    env.step(first := env.action_masks().argmax())
    with pytest.raises(IllegalMove, match="already chosen"):
        env.step(first)
    with pytest.raises(ValueError, match="from 0 to 51, and not 52"):
        env.step(52)
    assert not env.step(env.action_masks().argmax())[2]

    env = aec_env(Rules(passing=False), strict=True)
    env.reset(seed=0)
    with pytest.raises(IllegalMove, match=r"player_\d cannot play .*must be led with 2C"):
        env.step(np.flatnonzero(env.last()[0]["observation"][LAYOUT["hand"]])[-1])
    env.step(0)

    envs = gymnasium.make_vec(NAME, 3, strict=True)
    envs.reset(seed=0)
    masks = envs.action_masks()
    with pytest.raises(IllegalMove, match="environment 2 cannot pass"):
        envs.step([*masks.argmax(axis=1)[:2], masks[2].argmin()])
    assert (envs.step(masks.argmax(axis=1))[4]["action_mask"].sum(axis=1) == 12).all()


def episode(env, **options):
    (seen, _), is_over, rewards = env.reset(**options), False, []
    first = seen
    while not is_over:
        seen, reward, is_over, _, _ = env.step(scrambled(seen, env.action_masks()))
        rewards.append(reward)
    return int(first[LAYOUT["pass_to"]].argmax()), rewards


def test_episodes_are_the_rounds_of_a_game(checks):
    env = gymnasium.make(NAME)
    episodes = [episode(env, seed=1), *(episode(env) for _ in range(3))]
    assert [(direction, len(rewards)) for direction, rewards in episodes] == [(1, 16), (3, 16), (2, 16), (0, 13)]
    assert not any(any(rewards[:-1]) for _, rewards in episodes) and any(rewards[-1] for _, rewards in episodes)
    assert episode(env, seed=1) == episodes[0]

    env, lengths = aec_env(), []
    for seed in (1, None, None, None):
        env.reset(seed=seed)
        lengths.append(0)
        for _ in env.agent_iter():
            seen, _, is_over, _, _ = env.last()
            lengths[-1] += not is_over
            env.step(None if is_over else seen["action_mask"].argmax())
    assert lengths == [64, 64, 64, 52]


def test_only_the_agent_on_turn_has_a_mask_or_sees_its_chosen_cards(checks):
    env = aec_env()
    env.reset(seed=0)
    before = env.observe("player_1")
    env.step(env.last()[0]["action_mask"].argmax())
    assert data_equivalence(env.observe("player_1"), before) and not before["action_mask"].any()


def test_the_batched_environment_equals_separate_ones():
    options = {"opponents": ["house:random", Low], "rules": Rules(target=30)}
    batched, separate = (gymnasium.make_vec(NAME, 4, mode, **options) for mode in (None, "sync"))
    assert type(batched).__module__.startswith("hearts_arena")
    result, rng = batched.reset(seed=5), np.random.default_rng(0)
    assert data_equivalence(result, separate.reset(seed=5))
    for _ in range(150):
        actions = np.where(rng.random(4) < 0.02, 51, scrambled(result[0], result[-1]["action_mask"]))
        result = batched.step(actions)
        assert data_equivalence(result, separate.step(actions))
    some = np.array([True, False, False, True])
    assert data_equivalence(*(each.reset(options={"reset_mask": some})[0] for each in (batched, separate)))
    assert data_equivalence(pickle.loads(pickle.dumps(batched)).reset(seed=5), separate.reset(seed=5))


def test_an_opponent_with_a_path_has_a_process_and_plays_as_its_class_does():
    class Highest(Bot):
        def pass_cards(self, view):
            return view.hand[-3:]

        def play(self, view):
            return view.legal[-1]

    before = own_descendants()
    path = write_bot("highest.py", play="return view.legal[-1]")
    envs = [gymnasium.make(NAME, opponents=bot) for bot in (path, Highest)]
    for env in envs:
        env.reset(seed=1)  # This game is cut short.
    assert [episode(envs[0], seed=1), episode(envs[0])] == [episode(envs[1], seed=1), episode(envs[1])]
    assert own_descendants() > before
    envs[0].close()
    assert own_descendants() == before


def test_an_opponent_that_crashes_is_reported_and_the_house_plays_on(capsys):
    crasher = write_bot("crasher.py", top="import os", play="os._exit(3)")
    with gymnasium.make(NAME, opponents=[crasher, EXAMPLES / "ducker.py"]) as env:
        assert [len(episode(env, seed=seed)[1]) for seed in (1, 2)] == [16, 16]
        assert env.reset()[1]["opponent_failed"] and not gymnasium.make(NAME).reset()[1]["opponent_failed"]
    assert "crasher ended with status 3" in capsys.readouterr().err


def test_wrong_opponents_are_refused():
    with pytest.raises(ValueError, match="no house bot 'house:stedy'"):
        gymnasium.make(NAME, opponents="house:stedy")
    with pytest.raises(ValueError, match="1 to 3 opponents, not 4"):
        gymnasium.make(NAME, opponents=["house:low"] * 4)


def test_rendering_shows_the_seats_own_cards():
    env = gymnasium.make(NAME, render_mode="ansi")
    env.reset(seed=0)
    assert " ".join(env._learner.view.hand) in env.render()
