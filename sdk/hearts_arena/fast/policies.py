"""This module compiles an author's policy before any clock runs, and explains why one cannot be compiled."""

import inspect
import math
from functools import partial
from types import FunctionType
from typing import TypeVar

from hearts_arena.engine.kernel import has_compiler
from hearts_arena.engine.playout import Turn
from hearts_arena.engine.rollouts import Policy
from hearts_arena.rules.legality import IllegalMove

_Function = TypeVar("_Function", bound=Policy)
_READY = "_hearts_policy"  # A function keeps what the engine calls in its place under this name.
_ADVICE = (
    "A policy may use numbers, tuples, numpy arrays, and other functions that keep to those. It cannot use cards, "
    "views or `:=`. To run it uncompiled, set NUMBA_DISABLE_JIT=1."
)


def policy(function: _Function) -> _Function:
    """This decorator compiles a policy where it is defined, and returns the same function.

    A policy takes a `Turn` and returns the mask of one legal card. One that cannot be compiled raises `TypeError`.
    """
    if not inspect.isfunction(function) or len(inspect.signature(function).parameters) != 1:
        raise TypeError(f"a policy is a plain function of one argument, the turn, and {function!r:.100} is not")
    setattr(function, _READY, _Ready(function))
    return function


def ready_to_call(function: Policy, time_left: float) -> Policy:
    """This function returns what the engine calls for a policy. It compiles a new one only where no clock runs."""
    if not hasattr(function, _READY):
        if time_left < math.inf and inspect.isfunction(function):
            raise TypeError(
                f"{_place_of(function)}: put @fast.policy above this function, outside the bot's class, so that it is "
                "compiled before the clock runs"
            )
        policy(function)
    ready: _Ready = getattr(function, _READY)
    return ready.call


class _Ready:
    """This holds what the engine calls for a policy. Machine code cannot be pickled, so it is compiled on arrival."""

    def __init__(self, function: Policy) -> None:
        self._function = function
        self.call: Policy = _compiled(function) if has_compiler() else partial(_call_checked, function)

    def __reduce__(self) -> tuple[object, ...]:
        # The function itself holds this object, and so is only half unpickled when this is.
        own = self._function
        twin = FunctionType(own.__code__, own.__globals__, own.__name__, own.__defaults__, own.__closure__)
        return _Ready, (twin,)


def _compiled(function: Policy) -> Policy:
    from hearts_arena.engine.compiler import CannotCompile, compile_callback

    try:
        return compile_callback(function, Turn)
    except CannotCompile as error:
        place = _place_of(function)
        raise TypeError(f"{error.place or place}: the policy cannot be compiled: {error}\n{_ADVICE}") from None


def _call_checked(function: Policy, turn: Turn) -> int:
    card = function(turn)
    if isinstance(card, bool) or not hasattr(card, "__index__"):
        raise IllegalMove(f"{_place_of(function)}: the policy must return a card as a mask, and returned {card!r:.60}")
    return int(card)


def _place_of(function: Policy) -> str:
    return f"{function.__code__.co_filename}, line {function.__code__.co_firstlineno}"
