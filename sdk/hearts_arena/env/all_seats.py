"""This module holds the PettingZoo environment, in which each seat is an agent."""

from typing import Any, ClassVar

import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv

from hearts_arena.engine.observing import CARDS
from hearts_arena.env import episodes
from hearts_arena.env.observation import encode_all
from hearts_arena.rules.cards import Card, mask_of
from hearts_arena.rules.dealing import SECRET_BYTES
from hearts_arena.rules.game import Game
from hearts_arena.rules.legality import IllegalMove
from hearts_arena.rules.variants import PASS_SIZE, Rules


class AllSeatsEnv(AECEnv):  # type: ignore[misc]
    """An `AllSeatsEnv` plays a game. After a round's episode, `reset()` with no seed goes on to the next round."""

    metadata: ClassVar[dict[str, Any]] = {
        "name": "hearts_v0",
        "render_modes": episodes.RENDER_MODES,
        "is_parallelizable": False,
    }

    def __init__(self, rules: Rules, whole_game: bool, strict: bool, render_mode: str | None) -> None:
        self.render_mode = episodes.checked_render_mode(render_mode)
        self.possible_agents = [f"player_{seat}" for seat in range(rules.players)]
        self.action_spaces: dict[str, spaces.Space[Any]] = {
            agent: spaces.Discrete(CARDS) for agent in self.possible_agents
        }
        self.observation_spaces = {
            agent: spaces.Dict(
                observation=episodes.observation_space(), action_mask=spaces.Box(0, 1, (CARDS,), np.int8)
            )
            for agent in self.possible_agents
        }
        self._rules = rules
        self._whole_game = whole_game
        self._strict = strict
        self._rng = np.random.default_rng()
        self._game: Game | None = None
        self._chosen: list[Card] = []
        self._seat = 0

    def observation_space(self, agent: str) -> spaces.Dict:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space[Any]:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        if seed is not None:
            self._rng, self._game = np.random.default_rng(seed), None
        if self._game is None or self._game.over or not self._round.over:
            self._game = Game(self._rules, self._rng.bytes(SECRET_BYTES))
        self.agents = self.possible_agents[:]
        self.rewards, self._cumulative_rewards = dict.fromkeys(self.agents, 0.0), dict.fromkeys(self.agents, 0.0)
        self.terminations, self.truncations = dict.fromkeys(self.agents, False), dict.fromkeys(self.agents, False)
        self.infos: dict[str, dict[str, Any]] = {agent: {} for agent in self.agents}
        self._open_round(self._game)
        self.agent_selection = self.possible_agents[self._seat]

    def observe(self, agent: str) -> dict[str, Any]:
        seat = self.possible_agents.index(agent)
        is_due = seat == self._seat
        observations, masks = encode_all([self._round.view(seat)], [mask_of(self._chosen) if is_due else 0])
        may_act = is_due and not self.terminations.get(agent, True)
        return {"observation": observations[0], "action_mask": (masks[0] & may_act).astype(np.int8)}

    def step(self, action: Any) -> None:
        agent = self.agent_selection
        if self.terminations[agent] or self.truncations[agent]:
            self._was_dead_step(action)
            return
        card = episodes.card_of(action)
        reason = episodes.why_illegal(self._round, self._seat, self._chosen, card)
        if reason and self._strict:
            raise IllegalMove(f"{agent} {reason}")
        self._cumulative_rewards[agent], self.rewards = 0.0, dict.fromkeys(self.agents, 0.0)
        if reason:
            self.rewards[agent] = episodes.penalty(self._rules, self._whole_game)
            self.terminations = dict.fromkeys(self.agents, True)
        else:
            self._move(card)
        self.agent_selection = self.possible_agents[self._seat]
        self._accumulate_rewards()
        if self.render_mode == "human":
            self.render()

    def render(self) -> str | None:
        return episodes.rendered(self._round.view(self._seat), self._chosen, self.render_mode)

    def close(self) -> None:
        """This environment holds nothing that has to be released."""

    def _open_round(self, game: Game) -> None:
        self._round, self._seat, self._chosen = game.round, game.round.turn or 0, []

    def _move(self, card: Card) -> None:
        round_, game = self._round, self._game
        assert game is not None
        if round_.turn is not None:
            round_.play(card)
        elif len(self._chosen) < PASS_SIZE - 1:
            self._chosen.append(card)
        else:
            round_.pass_cards(self._seat, [*self._chosen, card])
            self._seat, self._chosen = self._seat + 1, []
        self._seat = self._seat if round_.turn is None else round_.turn
        if round_.over:
            self.rewards = {agent: float(-points) for agent, points in zip(self.agents, round_.points, strict=True)}
            if self._whole_game and not game.over:
                self._open_round(game)
            else:
                self.terminations = dict.fromkeys(self.agents, True)
