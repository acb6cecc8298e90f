"""Gives each bot's modules a namespace of their own, so that two bots can both have a `helpers.py`.

A bot's folder becomes a package with a made-up name. Its modules get an `__import__` that looks there first, so the
author writes `import helpers` as usual. The folder never joins `sys.path`, where a file called `random.py` would
break the standard library.
"""

from __future__ import annotations

import builtins
import importlib
import itertools
import os
import sys
from collections.abc import Mapping, Sequence
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import find_spec, module_from_spec, spec_from_file_location
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any, ClassVar

_numbers = itertools.count()


class Namespace(MetaPathFinder):
    """The modules of one loaded bot."""

    _entered: ClassVar[Namespace | None] = None

    def __init__(self, folder: Path) -> None:
        self.package = f"_hearts_bot_{next(_numbers)}"
        self._folder = str(folder)
        self._builtins = {**vars(builtins), "__import__": self._import}
        self._provided: dict[str, bool] = {}
        self._places = [self._folder]
        self._known_paths = set(sys.path)
        self._script: ModuleType | None = None
        spec = ModuleSpec(self.package, None, is_package=True)
        spec.submodule_search_locations = self._places
        sys.modules[self.package] = module_from_spec(spec)
        sys.meta_path.insert(0, self)
        importlib.invalidate_caches()

    def enter(self) -> None:
        """Makes the bot's folder the working one, so that `open("weights.json")` finds the file beside it."""
        entered = Namespace._entered
        if entered is not self:
            if entered is None or entered._folder != self._folder:
                os.chdir(self._folder)
            Namespace._entered = self

    def run(self, script: Path) -> ModuleType:
        os.chdir(self._folder)
        self.enter()
        name = f"{self.package}.{script.stem.replace('.', '_')}"
        spec = spec_from_file_location(name, script, loader=_BotLoader(name, str(script), self._builtins))
        assert spec is not None and spec.loader is not None
        module = self._script = sys.modules[name] = module_from_spec(spec)
        vars(sys.modules["__main__"]).setdefault("__getattr__", _script_attribute)
        spec.loader.exec_module(module)
        return module

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if name.startswith(f"{self.package}."):
            spec = PathFinder.find_spec(name, path)
            if spec is not None and isinstance(spec.loader, SourceFileLoader):
                spec.loader = _BotLoader(name, spec.loader.path, self._builtins)
            return spec
        return None

    def owns(self, module_name: str) -> bool:
        return module_name.startswith(f"{self.package}.")

    def _provides(self, name: str) -> bool:
        # Folders of its own that the bot adds to sys.path are its own here too.
        for added in [entry for entry in sys.path if entry not in self._known_paths]:
            self._known_paths.add(added)
            if Path(added).resolve().is_relative_to(self._folder):
                self._places.insert(0, str(Path(added).resolve()))
                self._provided.clear()
        if name not in self._provided:
            spec = None if name == "hearts_arena" else PathFinder.find_spec(name, self._places)
            # As in Python itself, a folder with no __init__.py gives way to an installed module.
            self._provided[name] = spec is not None and (spec.origin is not None or not _is_installed(name))
        return self._provided[name]

    def _import(
        self,
        name: str,
        globals: Mapping[str, Any] | None = None,
        locals: Mapping[str, Any] | None = None,
        fromlist: Sequence[str] | None = (),
        level: int = 0,
    ) -> ModuleType:
        top = name.partition(".")[0]
        own_name = (globals or {}).get("__name__") == f"{self.package}.{top}"
        # C code, such as pickle's, passes a list, and then looks in sys.modules under the plain name.
        if level or isinstance(fromlist, list) or not self._provides(top) or (own_name and _is_installed(top)):
            return builtins.__import__(name, globals, locals, fromlist or (), level)
        module = builtins.__import__(f"{self.package}.{name}", globals, locals, fromlist or ())
        return module if fromlist else sys.modules[f"{self.package}.{top}"]


def _script_attribute(name: str) -> Any:
    """A pickle that `python bot.py` saved looks for its classes in `__main__`."""
    if name.startswith("__") or Namespace._entered is None:
        raise AttributeError(name)
    return getattr(Namespace._entered._script, name)


def _is_installed(name: str) -> bool:
    if name in sys.modules:
        return not sys.modules[name].__name__.startswith("_hearts_bot_")
    spec = find_spec(name)
    return spec is not None and not isinstance(spec.loader, _ByPlainName)


class _BotLoader(SourceFileLoader):
    def __init__(self, name: str, path: str, bot_builtins: dict[str, Any]) -> None:
        super().__init__(name, path)
        self._builtins = bot_builtins

    def get_code(self, fullname: str) -> CodeType:
        # No cached bytecode: it misses an edit within the same second, and would litter the author's folder.
        source = self.get_data(self.path)
        if source[:2] in (b"\xff\xfe", b"\xfe\xff"):
            return compile(source.decode("utf-16"), self.path, "exec", dont_inherit=True)
        return compile(source, self.path, "exec", dont_inherit=True)

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__builtins__"] = self._builtins
        plain_name = self.name.partition(".")[2]
        if plain_name in sys.stdlib_module_names:
            # With a `random.py` beside it, a bot's `import random` may mean either. It gets both.
            vars(module)["__getattr__"] = lambda name: _standard_attribute(plain_name, name)
        super().exec_module(module)


def _standard_attribute(module: str, name: str) -> Any:
    if name.startswith("__") and name != "__path__":
        raise AttributeError(name)
    return getattr(importlib.import_module(module), name)


class _ByPlainName(MetaPathFinder, Loader):
    """The last resort for `pickle` and `importlib`, which ask for a bot's module by its plain name."""

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        bot = Namespace._entered
        if bot is None or path is not None or PathFinder.find_spec(name, bot._places) is None:
            return None
        return ModuleSpec(name, self)

    def exec_module(self, module: ModuleType) -> None:
        name = module.__name__

        def attribute(key: str) -> Any:
            assert Namespace._entered is not None
            return getattr(importlib.import_module(f"{Namespace._entered.package}.{name}"), key)

        vars(module)["__getattr__"] = attribute


sys.meta_path.append(_ByPlainName())
