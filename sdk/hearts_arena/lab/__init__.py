"""This package runs experiments from Python: games, comparisons and tournaments. docs/lab.md is its manual.

The names below are public, with the attributes of what they return. Its modules are private.
"""

from hearts_arena.lab.comparing import CompareResult, compare
from hearts_arena.lab.playing import PlayResult, play
from hearts_arena.lab.sweeps import sweep
from hearts_arena.lab.tournaments import TournamentResult, tournament

__all__ = ["CompareResult", "PlayResult", "TournamentResult", "compare", "play", "sweep", "tournament"]
