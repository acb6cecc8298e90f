"""These tests hold the source to the layers of docs/architecture.md."""

import ast
import subprocess
import sys
from collections import defaultdict
from graphlib import TopologicalSorter

import pytest

from tests.support.commands import ROOT

# A part may import from itself and from the rows above it, but not from the others of its own row.
LAYERS = {
    "hearts_arena": [
        {"errors", "loop", "processes", "rating", "stopwatch", "v1", "whole_files"},
        {"rules", "text"},
        {"bot", "engine", "records", "terminal"},
        {"driver", "fast", "house", "wire"},
        {"loading", "table"},
        {"protocol"},
        {"client"},
        {"local"},
        {"env", "lab"},
    ],
    "hearts_server": [
        {"core", "spreadsheets", "system"},
        {"rating", "referee"},
        {"store"},
        {"ladder"},
        {"hosting", "cluster"},
        {"finals"},
        {"services"},
        {"rpc", "web"},
        {"node"},
        {"workbench", "practice"},
        {"cli"},
        {"__main__"},
    ],
}
# These only translate, so they reach the server's state through `services` alone.
TRANSLATORS = {
    "rpc": {"core", "system", "rating", "referee", "services", "rpc"},
    "web": {"core", "spreadsheets", "system", "rating", "services", "web"},
}
PURE = (
    "hearts_arena.rules",
    "hearts_arena.rating",
    "hearts_arena.table",
    "hearts_arena.protocol",
    "hearts_server.core",
    "hearts_server.rating",
    "hearts_server.cluster.placement",
    "hearts_server.finals.estimate",
    "hearts_server.finals.progress",
    "hearts_server.finals.picker",
)
TREES = {
    ".".join(path.relative_to(ROOT / top).with_suffix("").parts).removesuffix(".__init__"): ast.parse(path.read_bytes())
    for top in ("sdk", "server")
    for path in (ROOT / top).rglob("*.py")
}


def imports_of(tree):
    """This function yields each imported module, from inside functions and `TYPE_CHECKING` blocks too."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0
            names = [f"{node.module}.{alias.name}" for alias in node.names]
            yield from (name if name in TREES else node.module for name in names)


IMPORTS = [(module, imported) for module, tree in TREES.items() for imported in imports_of(tree)]
OWN_IMPORTS = [(module, imported) for module, imported in IMPORTS if imported in TREES]


def part_of(module):
    return module.split(".")[1]


def row_of(module):
    (row,) = [row for row, parts in enumerate(LAYERS[module.split(".")[0]]) if part_of(module) in parts]
    return row


def test_imports_point_one_way():
    assert len(OWN_IMPORTS) > 500
    for module, imported in OWN_IMPORTS:
        if module.split(".")[0] != imported.split(".")[0]:
            assert module.startswith("hearts_server"), (module, imported)
        elif "." in module and "." in imported and part_of(module) != part_of(imported):
            assert row_of(imported) < row_of(module), (module, imported)


def test_no_modules_import_each_other_in_a_circle():
    graph = defaultdict(set)
    for module, imported in OWN_IMPORTS:
        graph[module].add(imported)
    assert set(TopologicalSorter(graph).static_order()) >= graph.keys()


def test_grpc_and_the_site_go_through_the_services():
    for module, imported in OWN_IMPORTS:
        if module.startswith("hearts_server.") and imported.startswith("hearts_server."):
            assert part_of(imported) in TRANSLATORS.get(part_of(module), {part_of(imported)}), (module, imported)


def test_only_the_store_sees_redis():
    inner = tuple(f"hearts_server.store.{name}" for name in ("codec", "keys"))
    for module, imported in IMPORTS:
        if imported.partition(".")[0] == "redis" or imported.startswith(inner):
            assert module.startswith("hearts_server.store."), (module, imported)
    for module, tree in TREES.items():
        names = {node.attr if isinstance(node, ast.Attribute) else getattr(node, "id", "") for node in ast.walk(tree)}
        assert module.startswith("hearts_server.store") or not names & {"_db", "Database"}, module


def test_pure_code_reads_no_clock_and_does_no_io():
    for module, imported in IMPORTS:
        if module.startswith(PURE):
            assert imported.partition(".")[0] not in ("grpc", "asyncio", "time", "os"), (module, imported)


def test_each_folder_of_tests_has_its_package():
    for folder, package in (("sdk", "hearts_arena"), ("server", "hearts_server")):
        for path in (ROOT / "tests" / folder).rglob("test_*.py"):
            assert ".".join([package, *path.parent.relative_to(ROOT / "tests" / folder).parts]) in TREES, path


@pytest.mark.parametrize(
    ("code", "heavy"),
    [
        (
            "import hearts_server.cli.main as main; main._add_commands('play'); main._add_commands('admin')",
            {"grpc", "redis", "numpy", "numba", "starlette", "asyncio"},
        ),
        ("import hearts_arena, hearts_arena.house; hearts_arena.house.Search()", {"numpy", "numba"}),
        ("import hearts_server.practice.open_referee", {"redis", "numpy", "starlette"}),
    ],
)
def test_commands_at_home_load_no_library_that_they_do_not_need(code, heavy):
    code = f"import sys; {code}; print({heavy} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout == "set()\n"
