"""This package gives a bot that searches the compiled engine. docs/search.md is its manual.

Importing it compiles the engine, or reads that from the cache, so no later call takes the time from a bot's clock. The
names below are public, and its modules are private.
"""

from hearts_arena.engine.playout import Turn
from hearts_arena.engine.position import CLUBS, DIAMONDS, SPADES, highest, lowest
from hearts_arena.fast.policies import policy
from hearts_arena.fast.searching import deals, rollouts
from hearts_arena.fast.searching import load_engine as _load_engine
from hearts_arena.rules.cards import HEARTS, QUEEN

compiled = _load_engine()
"""`compiled` tells whether the `fast` extra is in use. The results are the same without it."""

__all__ = [
    "CLUBS",
    "DIAMONDS",
    "HEARTS",
    "QUEEN",
    "SPADES",
    "Turn",
    "compiled",
    "deals",
    "highest",
    "lowest",
    "policy",
    "rollouts",
]
