"""This module declares the rules that can be chosen, and what follows from the size of the table.

A rule switch is declared once, as a field of `Rules`. Its flag, its words, its fields in the protocol and its key in a
record all follow from `SWITCHES`.
"""

from dataclasses import dataclass, field, fields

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
class Switch:
    """A `Switch` describes one rule that is either on or off.

    `name` is the field of `Rules`, of the protocol's messages and of a record. With hyphens, it is also the flag.
    `help` is the flag's help text. `words` is what a description of the rules says when the switch is not at its
    default.
    """

    name: str
    default: bool
    help: str
    words: str


def _switch(default: bool, *, help: str, words: str) -> bool:
    return field(default=default, metadata={"help": help, "words": words})


@dataclass(frozen=True, slots=True)
class Rules:
    """`Rules` say which Hearts is played. The defaults are the standard game, and the variants combine freely."""

    players: int = 4
    passing: bool = _switch(True, help="Rounds start with a pass, as is usual.", words="no passing")
    jack_of_diamonds: bool = _switch(
        False, help="Taking that card scores -10.", words="the jack of diamonds scores -10"
    )
    queen_waits: bool = _switch(
        False,
        help="The queen of spades waits until hearts are broken.",
        words="the queen waits for hearts to be broken",
    )
    queen_breaks_hearts: bool = _switch(
        False, help="The queen of spades breaks hearts.", words="the queen breaks hearts"
    )
    target: int = 100
    # A new switch goes here, at the end, because callers and pickles give the fields by position. Its default must be
    # False, which is what a message without it means. `./run generate` then adds it to the protocol.

    def __post_init__(self) -> None:
        if type(self.players) is not int or self.players not in DECKS:
            raise ValueError(f"players must be from 3 to 6, not {self.players!r}")
        if type(self.target) is not int or not 1 <= self.target <= MAX_TARGET:
            raise ValueError(f"target must be from 1 to {MAX_TARGET}, not {self.target!r}")
        for switch in SWITCHES:
            if not isinstance(value := getattr(self, switch.name), bool):
                raise ValueError(f"{switch.name} must be True or False, not {value!r}")


def _load_pickled(rules: Rules, values: list[object]) -> None:
    """This function gives their defaults to the switches that are newer than a pickle."""
    Rules.__init__(rules, *values)  # type: ignore[arg-type]


# Before Python 3.11.4, `dataclass` replaces a `__setstate__` that the class itself defines.
Rules.__setstate__ = _load_pickled  # type: ignore[attr-defined]

SWITCHES = tuple(Switch(each.name, bool(each.default), **each.metadata) for each in fields(Rules) if each.metadata)
STANDARD = Rules()


def checked_rules(rules: Rules) -> Rules:
    """This function is for public functions, whose callers may put another argument in this one's place."""
    if not isinstance(rules, Rules):
        raise TypeError(f"rules must be a Rules, as in Rules(players=3), and not {rules!r:.80}")
    return rules


def pass_offset(rules: Rules, round_number: int) -> int:
    """This function returns how many seats to the left the cards go in this round, or 0 when there is no pass."""
    cycle = _PASS_CYCLES[rules.players]
    return cycle[round_number % len(cycle)] if rules.passing else 0
