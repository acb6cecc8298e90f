"""This module has numba compile plain Python functions. Only `Kernel.load` and its like import it, since it is slow."""

from __future__ import annotations

import dis
import re
from collections.abc import Callable, Iterator
from itertools import pairwise
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Annotated, Any, get_args, get_origin, get_type_hints

import numba
from numba import types
from numba.extending import register_jitable

from hearts_arena.engine.cache import cache_folder, folder_name, source_digest
from hearts_arena.engine.instructions import REPLACED

# The engine allocates nothing, so it can do without numba's reference counts and its checks for division by zero.
ENGINE_OPTIONS: dict[str, Any] = {"_nrt": False, "error_model": "numpy", "forceinline": True, "no_cfunc_wrapper": True}

_PLAIN_TYPES: dict[object, Any] = {int: types.int64, bool: types.boolean, float: types.float64}
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
_PLACE = re.compile(r'(?:File "|Raised from )(.+?)(?:", line | \()([1-9]\d*)')
_known: set[Callable[..., Any]] = set(REPLACED)


def compile_kernel(function: Callable[..., Any]) -> Any:
    """This function returns machine code for the types in a function's annotations, and keeps it in the cache."""
    hints = get_type_hints(function, include_extras=True)
    arguments = tuple(numba_type(hint) for name, hint in hints.items() if name != "return")
    make_callable_from(function, ENGINE_OPTIONS)
    usual, numba.config.CACHE_LOCATOR_CLASSES = numba.config.CACHE_LOCATOR_CLASSES, f"{__name__}.Locator"
    try:
        machine_code = numba.njit(cache=cache_folder() is not None, **ENGINE_OPTIONS)(function)
    finally:
        numba.config.CACHE_LOCATOR_CLASSES = usual
    machine_code.compile(arguments)
    machine_code.disable_compile()
    return machine_code


class CannotCompile(Exception):
    """A `CannotCompile` has numba's reason in one line, and the `place` in the source if numba names one."""

    def __init__(self, reason: str, place: str = "") -> None:
        super().__init__(reason)
        self.place = place


def compile_callback(function: Callable[[Any], int], argument: type) -> Callable[[Any], int]:
    """This function compiles an author's function so that a kernel can call it. Its indices are checked."""
    make_callable_from(function, {"boundscheck": True})
    given = numba_type(argument)
    try:
        own = numba.njit((given,), boundscheck=True)(function)
    except Exception as error:  # numba has no one class for all that it refuses.
        raise _explained(error) from None
    result = own.nopython_signatures[0].return_type
    if not isinstance(result, types.Integer):
        raise CannotCompile(f"it must return a whole number on every path, and it returns {result}")
    callback: Callable[[Any], int] = numba.njit(types.int64(given))(lambda value: own(value))
    return callback


def _explained(error: Exception) -> CannotCompile:
    """This function finds the cause, and the innermost line of the author's own, in a report of many lines."""
    lines = [line.strip() for line in _COLOUR.sub("", str(error)).splitlines()]
    causes = [after for line, after in pairwise(["Failed in", *lines]) if "Failed in" in line and after]
    places = [match for match in _PLACE.finditer("\n".join(lines)) if "numba" not in Path(match[1]).parts]
    own = [cause for cause in causes if "Failed in" not in cause] or [type(error).__name__]
    return CannotCompile(own[-1], f"{places[0][1]}, line {places[0][2]}" if places else "")


def numba_type(hint: Any) -> Any:
    """This function translates an annotation."""
    if hint in _PLAIN_TYPES:
        return _PLAIN_TYPES[hint]
    if get_origin(hint) is Annotated:
        note = get_args(hint)[1]
        return numba.core.sigutils.normalize_signature(f"({note},)")[0][0] if type(note) is str else numba_type(note)
    if get_origin(hint) is Callable:
        arguments, result = get_args(hint)
        return types.FunctionType(numba_type(result)(*map(numba_type, arguments)))
    fields = get_type_hints(hint, include_extras=True).values()
    return types.BaseTuple.from_types([numba_type(field) for field in fields], hint)


def make_callable_from(function: Any, options: dict[str, Any]) -> None:
    """This function lets machine code call the plain functions that `function` names, and those that they name."""
    for callee in _functions_named_by(function):
        if callee not in _known:
            _known.add(callee)
            register_jitable(no_cpython_wrapper=True, **options)(callee)
            make_callable_from(callee, options)


def _functions_named_by(function: FunctionType) -> Iterator[FunctionType]:
    cells = dict(zip(function.__code__.co_freevars, function.__closure__ or (), strict=True))
    value: object = None
    for step in dis.get_instructions(function):
        if step.opname == "LOAD_GLOBAL":
            value = function.__globals__.get(step.argval)
        elif step.opname == "LOAD_DEREF" and step.argval in cells:
            value = cells[step.argval].cell_contents
        elif step.opname in ("LOAD_ATTR", "LOAD_METHOD") and isinstance(value, ModuleType):
            value = getattr(value, step.argval, None)
        else:
            value = None
        # numba has its own versions of numpy's functions.
        if isinstance(value, FunctionType) and not value.__module__.startswith(("numpy", "numba")):
            yield value


class Locator:
    """A `Locator` tells numba where a kernel is cached. Unlike numba's own, it accepts a folder that is read-only."""

    def __init__(self, source: str) -> None:
        self._folder = Path(cache_folder() or "", folder_name(numba.__version__))
        self._py_file = source

    @classmethod
    def from_function(cls, function: FunctionType, source: str) -> Locator:
        return cls(source)

    def get_cache_path(self) -> str:
        return str(self._folder)

    def ensure_cache_path(self) -> None:
        self._folder.mkdir(exist_ok=True)

    def get_source_stamp(self) -> str:
        return source_digest()

    def get_disambiguator(self) -> str:
        return "kernel"
