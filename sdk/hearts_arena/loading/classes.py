"""This module sends a `Bot` class to a process of its own, though the class may have no file, as in a notebook.

The class goes as it stands, with its attributes and the globals that its methods name.
"""

import io
import linecache
import marshal
import pickle
import sys
from collections.abc import Iterator
from contextlib import ExitStack
from functools import lru_cache
from hashlib import sha256
from pathlib import Path
from types import CodeType, FunctionType
from typing import Any

import cloudpickle

from hearts_arena.bot import Bot
from hearts_arena.errors import UserError
from hearts_arena.loading.source import SentClass

_CACHED_FUNCTION = type(lru_cache(print))
_DEEPEST = 8


def send(bot_class: type[Bot]) -> SentClass:
    pickled = io.BytesIO()
    with ExitStack() as undo:
        for name in {cls.__module__ for cls in _own_classes(bot_class)} - cloudpickle.list_registry_pickle_by_value():
            if (module := sys.modules.get(name)) and "site-packages" not in Path(
                vars(module).get("__file__") or ""
            ).parts:
                cloudpickle.register_pickle_by_value(module)
                undo.callback(cloudpickle.unregister_pickle_by_value, module)
        # With the lines of a notebook's cells, which have no time of change, a traceback can quote them.
        cells = {name: entry for name, entry in linecache.cache.items() if entry[1:2] == (None,)}
        pickle.dump((sys.path, cells), pickled)
        try:
            _Pickler(pickled).dump(bot_class)
        except Exception as error:  # An object may refuse with any error.
            raise UserError(
                f"{bot_class.__name__} cannot be sent to a process of its own: {error}. Make that object in the "
                "class's `setup`, or save the bot in a file and give its path"
            ) from None
    return SentClass(pickled.getvalue(), sha256(repr(list(_described(bot_class, _DEEPEST))).encode()).hexdigest())


def receive(sent: SentClass) -> type[Bot]:
    """This function makes the class again. It takes over the process's `sys.path`."""
    pickled = io.BytesIO(sent.pickled)
    sys.path[:], cells = pickle.load(pickled)
    linecache.cache.update(cells)
    bot_class: type[Bot] = pickle.load(pickled)
    return bot_class


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, CodeType):  # cloudpickle would drop its file's name, which tracebacks need.
            return marshal.loads, (marshal.dumps(value),)
        # A function with `functools.cache` pickles only as a name, which means nothing in the other process.
        if isinstance(value, _CACHED_FUNCTION) and value.__module__ in (
            "__main__",
            *cloudpickle.list_registry_pickle_by_value(),
        ):
            return _cached, (value.__wrapped__, value.cache_parameters())
        return super().reducer_override(value)


def _cached(function: Any, parameters: dict[str, Any]) -> Any:
    return lru_cache(**parameters)(function)


def _own_classes(bot_class: type) -> list[type]:
    return [cls for cls in bot_class.__mro__ if cls.__module__.partition(".")[0] not in ("builtins", "hearts_arena")]


def _described(value: object, depth: int) -> Iterator[object]:
    """This function yields a class's code and plain values. Unlike its pickle, they are the same in every run."""
    parts: list[object] = []
    if isinstance(value, str | bytes | int | float):
        yield value
    elif isinstance(value, type):
        parts = [item for cls in _own_classes(value) for item in vars(cls).items() if not item[0].startswith("__")]
        parts += [vars(cls).get("__init__") for cls in _own_classes(value)]
    elif isinstance(value, classmethod | staticmethod):
        parts = [value.__func__]
    elif isinstance(value, FunctionType):
        parts = [value.__code__, value.__defaults__]
    elif isinstance(value, CodeType):
        parts = [value.co_code, value.co_names, value.co_consts]
    elif isinstance(value, tuple | list):
        parts = list(value)
    for part in parts if depth else ():
        yield from _described(part, depth - 1)
