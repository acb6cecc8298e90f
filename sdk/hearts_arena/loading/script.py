"""This module imports a bot's script as `python bot.py` would run it, in a process that has no other author's bot.

The script is not called `__main__`, so its `if __name__ == "__main__":` block stays out. Beyond that, the bot's own
files are only forgiven more than Python forgives: UTF-16, `from . import helpers`, and the name of a standard module.
"""

import ast
import os
import sys
from collections.abc import Callable
from importlib import machinery
from importlib.machinery import FileFinder, ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import find_spec, module_from_spec, spec_from_file_location
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

# This is what `multiprocessing` calls the main script in a worker, which it runs from its path.
_UNIMPORTABLE = "__mp_main__"
_standard_modules: dict[str, ModuleType] = {}


def import_script(script: Path) -> ModuleType:
    """This function makes the script's folder the working one and the first on `sys.path`, and runs the script."""
    folder, name = script.parent, script.stem
    is_taken = "." in name or name in sys.modules or find_spec(name) is not None
    os.chdir(folder)
    sys.argv = [str(script)]
    sys.path_hooks.insert(0, _finder_of_own_files(folder, hidden=script if is_taken else None))
    sys.path_importer_cache.pop(str(folder), None)
    sys.path.insert(0, str(folder))
    _forget_modules_named_like_files_in(folder)

    found = None if is_taken else find_spec(name)
    is_importable = found is not None and found.origin == str(script)
    name = name if is_importable else _UNIMPORTABLE
    loader = _OwnFileLoader(name, str(script))
    spec = spec_from_file_location(name, script, loader=loader)
    assert spec is not None
    # A pickle that `python bot.py` saved looks for its classes in `__main__`.
    module = sys.modules[name] = sys.modules["__main__"] = module_from_spec(spec)
    if not is_importable:
        module.__spec__ = None
    loader.exec_module(module)
    return module


def is_own_file(path: str, folder: Path) -> bool:
    """This function tells whether a path is part of the bot in `folder`, which may also hold a virtual environment."""
    real = Path(path).resolve()
    if not real.is_relative_to(folder):
        return False
    pythons = {Path(prefix).resolve() for prefix in (sys.prefix, sys.base_prefix)} - {folder, *folder.parents}
    return "site-packages" not in real.relative_to(folder).parts and not any(map(real.is_relative_to, pythons))


def _forget_modules_named_like_files_in(folder: Path) -> None:
    """This function lets a bot's `import queue` find its own `queue.py`, though the SDK has imported Python's."""
    for name in [name for name in sys.modules if "." not in name and name not in ("hearts_arena", "__main__")]:
        own, loaded = PathFinder.find_spec(name, [str(folder)]), getattr(sys.modules[name], "__spec__", None)
        if own is not None and own.origin is not None and loaded is not None and loaded.has_location:
            _standard_modules[name] = sys.modules[name]
            for each in [each for each in sys.modules if each.partition(".")[0] == name]:
                del sys.modules[each]


def _finder_of_own_files(folder: Path, hidden: Path | None) -> Callable[[str], FileFinder]:
    """This function returns a path hook. A script called `random.py` is `hidden`, so that it can import Python's."""

    class Finder(FileFinder):
        def find_spec(self, fullname: str, target: ModuleType | None = None) -> ModuleSpec | None:
            spec = super().find_spec(fullname, target)
            return None if spec is not None and spec.origin == str(hidden) else spec

    def hook(path: str) -> FileFinder:
        if not Path(path).is_dir() or not is_own_file(path, folder):
            raise ImportError("it is no folder of the bot's")
        return Finder(
            path,
            (machinery.ExtensionFileLoader, machinery.EXTENSION_SUFFIXES),
            (_OwnFileLoader, machinery.SOURCE_SUFFIXES),
            (machinery.SourcelessFileLoader, machinery.BYTECODE_SUFFIXES),
        )

    return hook


class _OwnFileLoader(SourceFileLoader):
    """This loader caches no bytecode, which would miss an edit within the same second and litter the bot's folder."""

    def get_code(self, fullname: str) -> CodeType:
        data = self.get_data(self.path)
        source = data.decode("utf-16") if data[:2] in (b"\xff\xfe", b"\xfe\xff") else data
        if b"from ." not in data.replace(b"\0", b""):
            return compile(source, self.path, "exec", dont_inherit=True)
        tree = compile(source, self.path, "exec", ast.PyCF_ONLY_AST, dont_inherit=True)
        level = fullname.count(".") + self.is_package(fullname) + 1
        tree = ast.fix_missing_locations(_ImportsFromFolder(level).visit(tree))
        return compile(tree, self.path, "exec", dont_inherit=True)

    def exec_module(self, module: ModuleType) -> None:
        if self.name in sys.stdlib_module_names:
            # With a `random.py` beside the bot, `import random` may mean either, so it gives the names of both.
            vars(module)["__getattr__"] = self._standard_attribute
        super().exec_module(module)

    def _standard_attribute(self, name: str) -> Any:
        if self.name not in _standard_modules and not name.startswith("__"):
            elsewhere = [path for path in sys.path if not Path(self.path).is_relative_to(Path(path).resolve())]
            if (spec := PathFinder.find_spec(self.name, elsewhere)) is not None and spec.loader is not None:
                _standard_modules[self.name] = module = module_from_spec(spec)
                spec.loader.exec_module(module)
        if self.name not in _standard_modules or (name.startswith("__") and name != "__path__"):
            raise AttributeError(f"module {self.name!r} has no attribute {name!r}")
        return getattr(_standard_modules[self.name], name)


class _ImportsFromFolder(ast.NodeTransformer):
    """This transformer makes plain each relative import whose `level` leads to the bot's folder: it is no package."""

    def __init__(self, level: int) -> None:
        self._level = level

    def visit_ImportFrom(self, node: ast.ImportFrom) -> ast.stmt:
        if node.level != self._level:
            return node
        return ast.copy_location(
            ast.ImportFrom(node.module, node.names, 0) if node.module else ast.Import(node.names), node
        )
