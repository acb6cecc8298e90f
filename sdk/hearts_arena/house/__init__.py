"""This package holds the house bots, which play every variant.

A new house bot is exported here, and given a version in `HOUSE_VERSIONS` in loading/source.py.
"""

from typing import TYPE_CHECKING

from hearts_arena.house.search import Search
from hearts_arena.house.simple import Low, Random
from hearts_arena.house.steady import Steady

if TYPE_CHECKING:
    from hearts_arena.house.expert.bot import Expert

__all__ = ["Expert", "Low", "Random", "Search", "Steady"]


def __getattr__(name: str) -> object:
    """This function imports `Expert` only when a program names it, since that loads numpy and numba."""
    if name != "Expert":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from hearts_arena.house.expert.bot import Expert

    return Expert
