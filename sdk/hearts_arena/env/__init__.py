"""This package has the environments in which a policy is trained, and the bot that then plays it.

docs/training.md is its manual. The names below are public, and its modules are private.
"""

from hearts_arena.env.datasets import Dataset, dataset
from hearts_arena.env.observation import LAYOUT, OBSERVATION_SIZE, OBSERVATION_VERSION, encode
from hearts_arena.env.policy_bot import PolicyBot
from hearts_arena.env.self_play import SelfPlay, Step
from hearts_arena.env.standard import aec_env

__all__ = [
    "LAYOUT",
    "OBSERVATION_SIZE",
    "OBSERVATION_VERSION",
    "Dataset",
    "PolicyBot",
    "SelfPlay",
    "Step",
    "aec_env",
    "dataset",
    "encode",
]
