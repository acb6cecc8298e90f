"""The house bots, which play every variant."""

from hearts_arena.house.search import Search
from hearts_arena.house.simple import Low, Random
from hearts_arena.house.steady import Steady

__all__ = ["Low", "Random", "Search", "Steady"]
