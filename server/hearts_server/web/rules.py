"""This module works out what the page of rules shows for one set of rules."""

from dataclasses import asdict

from hearts_arena.rules.cards import ALL, cards_of
from hearts_arena.rules.trick import Trick
from hearts_arena.rules.variants import DECKS, HAND_SIZES, OPENING_LEADS, Rules, pass_offset
from hearts_server.core.wording import pass_direction

_EXAMPLE_TRICK = ("7D", "KD", "9H", "4D", "AC", "8D")


def rules_values(rules: Rules) -> dict[str, object]:
    offsets = [pass_offset(rules, number) for number in range(rules.players - 1)]
    return {
        "game": asdict(rules),
        "hand_size": HAND_SIZES[rules.players],
        "left_out": cards_of(ALL & ~DECKS[rules.players]),
        "opening_lead": OPENING_LEADS[rules.players],
        "passes": [pass_direction(offset, rules.players) for offset in offsets],
        "trick": Trick(_EXAMPLE_TRICK[: rules.players], 0, rules),
    }
