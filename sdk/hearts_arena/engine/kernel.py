"""This module runs a function of the engine as machine code once that is loaded, and interprets it until then."""

from collections.abc import Callable
from functools import cache
from typing import Any, Generic, ParamSpec, TypeVar

from hearts_arena.engine.cache import may_compile

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")

_OLDEST_NUMBA = (0, 62)  # The first in which a program can say where the cache is. pyproject.toml has it too.


@cache
def has_compiler() -> bool:
    """This function imports numba, and tells whether it can be used."""
    if not may_compile():
        return False
    try:
        import numba
    except ImportError:
        return False
    return bool(numba.version_info.short >= _OLDEST_NUMBA)


class Kernel(Generic[_Arguments, _Result]):
    """A `Kernel` is a function at which Python enters the engine. Its annotations give the compiler its types.

    Its arguments are numbers, arrays and named tuples. A tuple that holds arrays must start with one.
    """

    def __init__(self, function: Callable[_Arguments, _Result]) -> None:
        self._function: Callable[..., _Result] = function
        self._machine_code: Callable[..., _Result] | None = None

    @property
    def is_compiled(self) -> bool:
        return self._machine_code is not None

    def load(self) -> None:
        """This method compiles the function or reads it from the cache, if there is a compiler. No call ever does."""
        if self._machine_code is None and has_compiler():
            from hearts_arena.engine.compiler import compile_kernel

            self._machine_code = compile_kernel(self._function)

    def __call__(self, *args: _Arguments.args, **kwargs: _Arguments.kwargs) -> _Result:
        if self._machine_code is None:
            # The items of a memoryview are `int`. Those of numpy's arrays are slow, and lack `bit_length`.
            return self._function(*[_converted(each, memoryview) for each in args])
        from numpy import asarray

        return self._machine_code(*[_converted(each, asarray) for each in args])


def _converted(value: Any, convert: Callable[[Any], Any]) -> Any:
    if hasattr(value, "ndim"):
        return convert(value)
    if isinstance(value, tuple) and hasattr(value[0], "ndim"):
        return type(value)(*[_converted(each, convert) for each in value])
    return value
