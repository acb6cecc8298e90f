"""This module has what the PettingZoo and Gymnasium environments share: spaces, actions, the penalty and rendering."""

from collections.abc import Sequence
from operator import index
from typing import Any

import numpy as np
from gymnasium import spaces

from hearts_arena.engine.observing import CARDS
from hearts_arena.env.observation import OBSERVATION_SIZE
from hearts_arena.rules.cards import Card
from hearts_arena.rules.legality import IllegalMove
from hearts_arena.rules.round import Round
from hearts_arena.rules.variants import MOON, Rules
from hearts_arena.rules.view import View

RENDER_MODES = ["ansi", "human"]


def observation_space() -> spaces.Space[Any]:
    return spaces.Box(0, 1, (OBSERVATION_SIZE,), np.uint8)


def penalty(rules: Rules, whole_game: bool) -> float:
    """This function returns the reward for an illegal action. Ending an episode so must be worse than playing it."""
    return float(-2 * MOON - (rules.target if whole_game else 0))


def card_of(action: Any) -> Card:
    """This function raises `ValueError` for an action that is outside the action space."""
    try:
        return Card.from_id(index(action))
    except (TypeError, ValueError):
        raise ValueError(f"an action is a card's id, from 0 to {CARDS - 1}, and not {action!r:.60}") from None


def why_illegal(round_: Round, seat: int, chosen: Sequence[Card], card: Card) -> str:
    """This function returns the rule that a due seat's action breaks, or nothing if it is legal."""
    if round_.turn is None and (card in chosen or card not in round_.view(seat).hand):
        return f"cannot pass {card}: it is {'already chosen' if card in chosen else 'not in the hand'}"
    if round_.turn is not None and card not in round_.legal():
        try:
            round_.play(card)
        except IllegalMove as error:
            return str(error)
    return ""


def checked_render_mode(mode: str | None) -> str | None:
    if mode not in (None, *RENDER_MODES):
        raise ValueError(f"render_mode must be None, 'ansi' or 'human', not {mode!r}")
    return mode


def rendered(view: View, chosen: Sequence[Card], mode: str | None) -> str | None:
    """This function returns what a seat sees as text for the mode `ansi`, and prints it for `human`."""
    hand = " ".join(card for card in view.hand if card not in chosen)
    cards = f"Passing: {' '.join(chosen)}" if view.passing else f"Trick: {' '.join(view.trick)}"
    text = f"Round {view.round_number + 1}, seat {view.seat}. Points {view.points}, totals {view.totals}\n"
    text += f"  Hand: {hand}\n  {cards}"
    if mode == "human":
        print(text)
    return text if mode == "ansi" else None
