"""The choice of rules, and what follows from the size of the table."""

from dataclasses import dataclass

from hearts_arena.rules.cards import ALL, cards_of, mask_of, parse_cards

PASS_SIZE = 3
MOON = 26
JACK_BONUS = -10
MAX_ROUNDS = 100
MAX_TARGET = 10_000

_REMOVED = {3: "2D", 4: "", 5: "2C 2D", 6: "2C 3C 2D 3D"}
_PASS_CYCLES = {3: (1, -1, 0), 4: (1, -1, 2, 0), 5: (1, -1, 2, -2, 0), 6: (1, -1, 2, -2, 3, 0)}

DECKS = {players: ALL & ~mask_of(parse_cards(removed)) for players, removed in _REMOVED.items()}
OPENING_LEADS = {players: next(c for c in cards_of(deck) if c.suit == "C") for players, deck in DECKS.items()}
HAND_SIZES = {players: deck.bit_count() // players for players, deck in DECKS.items()}


@dataclass(frozen=True, slots=True)
class Rules:
    """Which Hearts is played. The defaults are the standard game, and the variants combine freely."""

    players: int = 4
    passing: bool = True
    jack_of_diamonds: bool = False
    queen_waits: bool = False
    queen_breaks_hearts: bool = False
    target: int = 100

    def __post_init__(self) -> None:
        if type(self.players) is not int or self.players not in DECKS:
            raise ValueError(f"players must be from 3 to 6, not {self.players!r}")
        if type(self.target) is not int or not 1 <= self.target <= MAX_TARGET:
            raise ValueError(f"target must be from 1 to {MAX_TARGET}, not {self.target!r}")
        for switch in ("passing", "jack_of_diamonds", "queen_waits", "queen_breaks_hearts"):
            if not isinstance(getattr(self, switch), bool):
                raise ValueError(f"{switch} must be True or False, not {getattr(self, switch)!r}")


STANDARD = Rules()


def pass_offset(rules: Rules, round_number: int) -> int:
    """How many seats to the left the cards go in this round; 0 when there is no pass."""
    cycle = _PASS_CYCLES[rules.players]
    return cycle[round_number % len(cycle)] if rules.passing else 0
