"""This module holds the Gymnasium environments, in which one seat learns against bots."""

from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.utils import EzPickle, seeding
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import NDArray

from hearts_arena.engine.observing import CARDS
from hearts_arena.env import episodes
from hearts_arena.env.observation import Masks, Observations, encode_all
from hearts_arena.env.opponents import LearnersTables
from hearts_arena.errors import as_value_errors
from hearts_arena.local.entries import NamedBot, listed
from hearts_arena.local.plan import FILLER
from hearts_arena.rules.cards import mask_of
from hearts_arena.rules.legality import IllegalMove
from hearts_arena.rules.variants import STANDARD, Rules, checked_rules

Info = dict[str, Any]

_ONLY_THE_FIRST = np.arange(CARDS) == 0


class _Episodes:
    """`_Episodes` are the running episodes of one environment, or of a batch, with their latest observations."""

    def __init__(
        self, count: int, opponents: NamedBot | list[NamedBot], rules: Rules, whole_game: bool, strict: bool
    ) -> None:
        with as_value_errors():
            self.tables = LearnersTables(count, listed(opponents), checked_rules(rules), whole_game)
        self.learners = self.tables.learners
        self.masks: Masks = np.zeros((count, CARDS), np.bool_)
        self._penalty = episodes.penalty(rules, whole_game)
        self._strict = strict

    def act(self, actions: dict[int, Any]) -> None:
        """This method takes actions by their learners' indexes. If it raises, none has been taken."""
        checked = []
        for index, action in actions.items():
            learner, card = self.learners[index], episodes.card_of(action)
            assert learner.seat is not None
            reason = episodes.why_illegal(learner.seat.table.round, learner.seat.index, learner.chosen, card)
            if reason and self._strict:
                raise IllegalMove(f"environment {index} {reason}" if len(self.learners) > 1 else reason)
            checked.append((learner, card, reason))
        for learner, card, reason in checked:
            if reason:
                learner.reward, learner.is_done = self._penalty, True
            else:
                learner.act(card)

    def opponents_failed(self) -> list[bool]:
        """This method tells, for each table, whether the referee has moved for an opponent in its game."""
        tables = [learner.seat.table for learner in self.learners if learner.seat is not None]
        return [any(seat.faults or seat.forfeited for seat in table.seats) for table in tables]

    def observe(self) -> Observations:
        self.tables.let_opponents_move()
        chosen = [mask_of(learner.chosen) for learner in self.learners]
        observations, self.masks = encode_all([learner.view for learner in self.learners], chosen)
        # A batch takes an action after an episode's end, and ignores it. A softmax over no actions would be NaN.
        self.masks[[learner.is_done for learner in self.learners]] = _ONLY_THE_FIRST
        return observations


class OneSeatEnv(gymnasium.Env[Observations, np.int64], EzPickle):
    """A `OneSeatEnv` plays a game. After a round's episode, `reset()` with no seed goes on to the next round."""

    metadata = {"render_modes": episodes.RENDER_MODES, "render_fps": 1}  # noqa: RUF012 - Gymnasium declares it.

    def __init__(
        self,
        *,
        opponents: NamedBot | list[NamedBot] = FILLER,
        rules: Rules = STANDARD,
        whole_game: bool = False,
        strict: bool = False,
        render_mode: str | None = None,
    ) -> None:
        options = {"opponents": opponents, "rules": rules, "whole_game": whole_game, "strict": strict}
        EzPickle.__init__(self, **options, render_mode=render_mode)
        self.render_mode = episodes.checked_render_mode(render_mode)
        self.observation_space, self.action_space = episodes.observation_space(), gymnasium.spaces.Discrete(CARDS)
        self._episodes = _Episodes(1, opponents, rules, whole_game, strict)
        (self._learner,) = self._episodes.learners

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Observations, Info]:
        super().reset(seed=seed)
        self._episodes.tables.begin_episode(0, self.np_random, may_go_on=seed is None)
        return self._observe()

    def step(self, action: np.int64) -> tuple[Observations, float, bool, bool, Info]:
        if self._learner.is_done:
            raise ResetNeeded("no episode is running: call reset() before step()")
        self._episodes.act({0: action})
        observation, info = self._observe()
        return observation, self._learner.reward, self._learner.is_done, False, info

    def action_masks(self) -> Masks:
        """This method says which actions are legal now, as sb3-contrib asks it."""
        mask: Masks = self._episodes.masks[0].copy()
        return mask

    def render(self) -> Any:
        if self._learner.seat is None:
            raise ResetNeeded("no episode is running: call reset() before render()")
        return episodes.rendered(self._learner.view, self._learner.chosen, self.render_mode)

    def close(self) -> None:
        self._episodes.tables.close()

    def _observe(self) -> tuple[Observations, Info]:
        (observation,) = self._episodes.observe()
        if self.render_mode == "human":
            self.render()
        (failed,) = self._episodes.opponents_failed()
        return observation, {"action_mask": self._episodes.masks[0].astype(np.int8), "opponent_failed": failed}


class OneSeatVectorEnv(VectorEnv[Observations, NDArray[np.int64], NDArray[Any]], EzPickle):
    """A `OneSeatVectorEnv` gives what so many `OneSeatEnv`s would, but its opponents decide in batches."""

    metadata = {"autoreset_mode": AutoresetMode.NEXT_STEP}  # noqa: RUF012 - Gymnasium declares it.

    def __init__(
        self,
        num_envs: int,
        *,
        opponents: NamedBot | list[NamedBot] = FILLER,
        rules: Rules = STANDARD,
        whole_game: bool = False,
        strict: bool = False,
    ) -> None:
        if num_envs < 1:
            raise ValueError(f"num_envs must be 1 or more, not {num_envs}")
        EzPickle.__init__(self, num_envs, opponents=opponents, rules=rules, whole_game=whole_game, strict=strict)
        self.num_envs = num_envs
        self.single_observation_space = episodes.observation_space()
        self.single_action_space = gymnasium.spaces.Discrete(CARDS)
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)
        self._episodes = _Episodes(num_envs, opponents, rules, whole_game, strict)
        self._rngs = [seeding.np_random()[0] for _ in range(num_envs)]

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: Info | None = None
    ) -> tuple[Observations, Info]:
        if isinstance(seed, Sequence):
            seeds = list(seed)
        else:
            seeds = [None if seed is None else int(seed) + index for index in range(self.num_envs)]
        if len(seeds) != self.num_envs:
            raise ValueError(f"{self.num_envs} environments need as many seeds, not {len(seeds)}")
        for index in np.flatnonzero((options or {}).get("reset_mask", [True] * self.num_envs)).tolist():
            own = seeds[index]
            self._rngs[index] = self._rngs[index] if own is None else seeding.np_random(own)[0]
            self._episodes.tables.begin_episode(index, self._rngs[index], may_go_on=own is None)
        return self._observe()

    def step(self, actions: NDArray[np.int64]) -> tuple[Observations, NDArray[Any], NDArray[Any], NDArray[Any], Info]:
        learners, given = self._episodes.learners, np.asarray(actions)
        if learners[0].seat is None:
            raise ResetNeeded("no episode is running: call reset() before step()")
        if given.shape != (self.num_envs,):
            raise ValueError(f"`actions` must have the shape ({self.num_envs},), not {given.shape}")
        ended = [index for index, learner in enumerate(learners) if learner.is_done]
        self._episodes.act(
            {index: action for index, action in enumerate(given.tolist()) if not learners[index].is_done}
        )
        for index in ended:
            self._episodes.tables.begin_episode(index, self._rngs[index], may_go_on=True)
        observations, info = self._observe()
        rewards, done = np.array([each.reward for each in learners]), np.array([each.is_done for each in learners])
        return observations, rewards, done, np.zeros_like(done), info

    def action_masks(self) -> Masks:
        """This method says which actions are legal now in each environment."""
        return self._episodes.masks.copy()

    def close_extras(self, **options: Any) -> None:
        self._episodes.tables.close()

    def _observe(self) -> tuple[Observations, Info]:
        observations = self._episodes.observe()
        masks, failed = self._episodes.masks.astype(np.int8), np.array(self._episodes.opponents_failed())
        info = {"action_mask": masks, "opponent_failed": failed}
        return observations, info | {f"_{key}": np.ones(self.num_envs, np.bool_) for key in info}
