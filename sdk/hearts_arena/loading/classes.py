"""This module sends a `Bot` class to a process of its own, though the class may have no file, as in a notebook.

The class goes as it stands, with its attributes and all that its methods name in the author's own modules.
"""

import io
import linecache
import marshal
import pickle
import sys
from collections.abc import Collection, Iterable, Mapping
from contextlib import ExitStack, suppress
from functools import cached_property, lru_cache, partial
from hashlib import sha256
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import cloudpickle

from hearts_arena.bot import Bot
from hearts_arena.errors import UserError
from hearts_arena.loading.script import is_own_file
from hearts_arena.loading.source import SentClass

_CACHED_FUNCTION: Any = type(lru_cache(print))


def send(bot_class: type[Bot]) -> SentClass:
    pickled, own = io.BytesIO(), _own_modules(bot_class)
    # With the lines of a notebook's cells, which have no time of change, a traceback can quote them.
    cells = {name: entry for name, entry in linecache.cache.items() if entry[1:2] == (None,)}
    pickle.dump((sys.path, cells), pickled)
    with ExitStack() as undo:
        for name in own - {"__main__", *cloudpickle.list_registry_pickle_by_value()}:
            cloudpickle.register_pickle_by_value(sys.modules[name])
            undo.callback(cloudpickle.unregister_pickle_by_value, sys.modules[name])
        try:
            _Pickler(pickled, own).dump(bot_class)
        except Exception as error:  # An object may refuse with any error.
            raise UserError(
                f"{bot_class.__name__} cannot be sent to a process of its own: {error}. Make that object in the "
                "class's `setup`, or save the bot in a file and give its path"
            ) from None
    return SentClass(pickled.getvalue(), _digest(bot_class, own))


def receive(sent: SentClass) -> type[Bot]:
    """This function makes the class again. It takes over the process's `sys.path`."""
    pickled = io.BytesIO(sent.pickled)
    sys.path[:], cells = pickle.load(pickled)
    linecache.cache.update(cells)
    bot_class: type[Bot] = pickle.load(pickled)
    return bot_class


def _own_modules(bot_class: type) -> set[str]:
    """This function names the modules in the working folder, or beside the class or the main script.

    Importing those afresh would lose what the program has changed in them, such as the weights that it has trained.
    """
    files = {
        name: file
        for name, module in list(sys.modules.items())
        if isinstance(module, ModuleType)
        and str(file := vars(module).get("__file__")).endswith(".py")
        and vars(module).get("__name__") == name
        and name.partition(".")[0] not in ("hearts_arena", *sys.stdlib_module_names)
        and "site-packages" not in str(file)
    }
    homes = {"__main__", *(cls.__module__ for cls in bot_class.__mro__)} & files.keys()
    folders = {Path.cwd().resolve(), *(Path(str(files[name])).resolve().parent for name in homes)}
    return {"__main__", *(name for name, file in files.items() if any(is_own_file(str(file), at) for at in folders))}


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    """A `_Pickler` also takes what cloudpickle would refuse or change."""

    def __init__(self, file: io.BytesIO, own_modules: Collection[str]) -> None:
        super().__init__(file)
        self._own_modules = own_modules

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, CodeType):  # It would lose its file's name, which tracebacks need.
            return marshal.loads, (marshal.dumps(value),)
        if type(value) is cached_property:  # Before Python 3.12 it holds a lock.
            return cached_property, (value.func,), {"attrname": value.attrname}
        if isinstance(value, _CACHED_FUNCTION) and value.__module__ in self._own_modules:  # It would be only a name.
            return _cached, (value.__wrapped__, value.cache_parameters())
        return super().reducer_override(value)


def _cached(function: Any, parameters: dict[str, Any]) -> Any:
    return lru_cache(**parameters)(function)


def _digest(bot_class: type, own_modules: Collection[str]) -> str:
    """This function digests the code and the values that a class reaches. Its pickle differs from run to run."""
    digest, seen, waiting = sha256(), dict[int, object](), list[Any]([bot_class])
    while waiting:
        value = waiting.pop()
        if value is None or isinstance(value, str | int | float | bytes):
            content = value if isinstance(value, bytes) else ascii(value).encode()
            digest.update(b"%d:" % len(content))
            digest.update(content)
        elif id(value) not in seen:
            seen[id(value)] = value
            with suppress(Exception):  # An object that will not show its parts counts for nothing.
                waiting += _parts_of(value, own_modules)
    return digest.hexdigest()


def _parts_of(value: Any, own_modules: Collection[str]) -> Iterable[object]:
    if isinstance(value, ModuleType):
        return _named(vars(value)) if value.__name__ in own_modules else [value.__name__]
    if isinstance(value, type | FunctionType) and _is_library(value.__module__, own_modules):
        return [value.__qualname__]
    if isinstance(value, type):
        return [*value.__bases__, vars(value).get("__init__"), *_named(vars(value))]
    if isinstance(value, FunctionType):
        named = [value.__globals__.get(name) for name in _names_in(value.__code__)]
        return [value.__code__, value.__defaults__, *named, *(cell.cell_contents for cell in value.__closure__ or ())]
    if isinstance(value, CodeType):
        return [value.co_code, *value.co_names, *value.co_consts]
    if isinstance(value, classmethod | staticmethod | property | partial | _CACHED_FUNCTION):
        return [getattr(value, name, None) for name in ("__wrapped__", "fget", "func", "args", "keywords")]
    if isinstance(value, set | frozenset):
        return sorted(ascii(item) for item in value if isinstance(item, str | int | float))
    if isinstance(value, dict | tuple | list):
        return [*value, *value.values()] if isinstance(value, dict) else value
    if hasattr(value, "tolist"):  # It is an array or a tensor.
        return [value.tobytes() if hasattr(value, "tobytes") else marshal.dumps(value.tolist(), 2)]
    return [type(value), *_named(getattr(value, "__dict__", {}))]


def _is_library(module: str, own_modules: Collection[str]) -> bool:
    return module in sys.modules and module not in own_modules


def _named(members: Mapping[str, object]) -> list[object]:
    return [part for item in members.items() if not item[0].startswith("__") for part in item]


def _names_in(code: CodeType) -> list[str]:
    return [
        *code.co_names,
        *(name for each in code.co_consts if isinstance(each, CodeType) for name in _names_in(each)),
    ]
