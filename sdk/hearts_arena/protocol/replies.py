"""This module defines a bot's reply to a prompt, as it comes from the bot's process, and hands it to a table."""

from collections.abc import Sequence
from typing import NamedTuple

from hearts_arena.rules.cards import DECK
from hearts_arena.table.table import FaultKind, Seat

_PLAYS = {card.id + 1: (card,) for card in DECK}


class Mistake(NamedTuple):
    """A `Mistake` says why a reply has no cards: the bot failed, or what it gave `is_illegal`, being no cards."""

    text: str
    is_illegal: bool = False


Reply = tuple[str, int, Sequence[int], Mistake | None, float, int]
"""A `Reply` is a plain tuple, since one crosses a pipe for each decision.

It holds the game's id, the decision's id, the cards by their numbers, any mistake, the seconds that the bot took, and
how many decisions it made in that time.
"""


def submit(seat: Seat, numbers: Sequence[int], seconds: float) -> None:
    """This function answers a seat's open decision with cards that are given by their numbers in the protocol."""
    try:
        cards = _PLAYS[numbers[0]] if len(numbers) == 1 else [_PLAYS[number][0] for number in numbers]
    except KeyError as error:
        seat.table.fail(seat, FaultKind.ILLEGAL, seconds, f"{error} is no card: they go from 1 to 52")
    else:
        seat.table.answer(seat, cards, seconds)
