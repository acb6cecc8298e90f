"""This module holds what `house:search` and `house:expert` share: their parameter, and what a round costs a seat."""

from collections.abc import Mapping
from typing import Any

from hearts_arena.rules.variants import JACK_BONUS, MOON, Rules

MAX_SAMPLES = 100_000


def samples_in(params: Mapping[str, str], bot: str, default: int) -> int:
    """This function reads the one parameter of a bot that searches."""
    for name in params:
        if name != "samples":
            raise ValueError(f"{bot} has no parameter {name!r}: its only one is samples")
    text = params.get("samples", str(default))
    try:
        samples = int(text)
    except ValueError:
        samples = 0
    if not 1 <= samples <= MAX_SAMPLES:
        raise ValueError(f"samples must be a whole number from 1 to {MAX_SAMPLES}, not {text!r:.40}")
    return samples


def round_cost(score: Any, table_total: Any, rules: Rules) -> Any:
    """This function returns a seat's score, less its share of the points that a moon adds to the table.

    It takes numbers or arrays.
    """
    usual = MOON + JACK_BONUS if rules.jack_of_diamonds else MOON
    return score - (table_total - usual) / rules.players
