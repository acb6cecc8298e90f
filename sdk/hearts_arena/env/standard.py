"""This module offers the environments to PettingZoo and Gymnasium, either of which may be missing."""

from __future__ import annotations

from contextlib import suppress
from typing import TYPE_CHECKING

from hearts_arena.errors import install_command
from hearts_arena.rules.variants import STANDARD, Rules, checked_rules

if TYPE_CHECKING:
    from pettingzoo import AECEnv


def aec_env(
    rules: Rules = STANDARD, *, whole_game: bool = False, strict: bool = False, render_mode: str | None = None
) -> AECEnv:
    """This function returns a PettingZoo environment, with an agent for each seat."""
    try:
        from pettingzoo.utils.wrappers import OrderEnforcingWrapper

        from hearts_arena.env.all_seats import AllSeatsEnv
    except ModuleNotFoundError as error:
        advice = "aec_env needs PettingZoo, which the `learn` extra has on Python 3.14 or earlier."
        advice += f" Install it with: {install_command('learn')}"
        raise ModuleNotFoundError(advice, name=error.name) from None
    return OrderEnforcingWrapper(AllSeatsEnv(checked_rules(rules), whole_game, strict, render_mode))


with suppress(ModuleNotFoundError):
    import gymnasium

    # With no wrappers around the environment, `action_masks()` can be called on what `gymnasium.make` returns.
    gymnasium.register(
        "Hearts-v0",
        entry_point=f"{__package__}.one_seat:OneSeatEnv",
        vector_entry_point=f"{__package__}.one_seat:OneSeatVectorEnv",
        order_enforce=False,
        disable_env_checker=True,
    )
