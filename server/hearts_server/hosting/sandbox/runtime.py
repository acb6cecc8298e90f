"""This module finds the parts of this machine that an upload sees: system programs, runtimes, and the SDK."""

import json
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import hearts_arena
from hearts_server.core.errors import NotPossible

_OWN = "/opt/hearts"
# Not the whole of /usr or of a Python's prefix, since people keep projects and settings in those too.
_PUBLIC_PARTS = ("bin", "lib", "lib32", "lib64", "libexec", "share", "pyvenv.cfg")
_FROM_ETC = ("/etc/ld.so.cache", "/etc/alternatives", "/etc/ssl/openssl.cnf")
# Each of these programs needs those parts of the folder above its own, and its settings in /etc.
_OTHER_RUNTIMES = {"node": ("lib",), "java": ("lib", "conf", "release")}
_ASK_SECONDS = 60
_WHERE_ARE_YOU = """
import json, site, sys
user = [site.getusersitepackages()] if site.ENABLE_USER_SITE else []
print(json.dumps([sys.version_info[:2], sys.executable, [sys.prefix, sys.base_prefix], user, sys.path]))
"""


@dataclass(frozen=True)
class Runtime:
    """A runtime's `binds` map a path in the sandbox to the host's, and its `links` map one to its target.

    `empty_folders` stand in for those on Python's path that a bot may not see, such as an editable install's. Python
    3.15 would complain in every bot's log that they are missing.
    """

    python: str
    binds: dict[str, str]
    links: dict[str, str]
    empty_folders: list[str]
    environment: dict[str, str]


def find_runtime(python: Path | None, memory_bytes: int) -> Runtime:
    """This function takes an interpreter or its environment's folder, or None for the node's own."""
    executable, prefixes, user_packages, search_path = _ask(python or Path(sys.executable))
    binds: dict[str, str] = {}
    links: dict[str, str] = {}
    real_prefix = Path(executable).resolve().parent.parent
    for prefix in dict.fromkeys(["/usr", "/usr/local", "/", *prefixes, str(real_prefix)]):
        for path in (Path(prefix, part) for part in _PUBLIC_PARTS):
            if path.is_symlink():
                links[str(path)] = str(path.readlink())
            elif path.exists():
                binds[str(path)] = str(path)
    binds |= {path: path for path in (*_FROM_ETC, *user_packages) if Path(path).exists()}
    binds[f"{_OWN}/sdk/hearts_arena"] = str(Path(hearts_arena.__file__).parent)
    for name, parts in _OTHER_RUNTIMES.items():
        if found := shutil.which(name):
            program = Path(found).resolve()
            links[f"{_OWN}/bin/{name}"] = str(program)
            needed = [program, *(program.parent.parent / part for part in parts), *Path("/etc").glob(f"{name}*")]
            binds |= {str(path): str(path) for path in needed if path.exists() and str(path) not in links}
    # What lies within another bind is there already, and no mount point could be made for it.
    for mounts in (binds, links):
        for inner in [each for each in mounts if any(str(parent) in binds for parent in Path(each).parents)]:
            del mounts[inner]
    folders = [path for path in map(Path, search_path) if path.is_absolute() and path.is_dir()]
    unseen = [str(path) for path in folders if not any(map(path.is_relative_to, (*binds, *links)))]
    environment = {
        "PATH": f"{Path(executable).parent}:{_OWN}/bin:/usr/local/bin:/usr/bin:/bin",
        "PYTHONPATH": ":".join([f"{_OWN}/sdk", *user_packages]),
        "PYTHONUNBUFFERED": "1",
        "HOME": "/tmp",
        "LANG": "C.UTF-8",
        "GRPC_VERBOSITY": "NONE",
        **_heap_sizes(memory_bytes >> 20),
        "JOBLIB_MULTIPROCESSING": "0",  # scikit-learn would otherwise warn that it cannot start processes.
        # A bot has one core, so further arenas and threads would only cost it memory.
        **dict.fromkeys(("MALLOC_ARENA_MAX", "OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS"), "1"),
    }
    return Runtime(executable, binds, links, unseen, environment)


def _heap_sizes(limit: int) -> dict[str, str]:
    """This function has runtimes collect garbage before the limit, in MiB. They would go by the machine's memory."""
    heap = limit - max(96, limit // 8)
    return {
        "GOMEMLIMIT": f"{heap}MiB",
        "NODE_OPTIONS": f"--max-old-space-size={heap - min(64, heap // 4)}",
        # With the usual young generation, no one array could take more than two thirds of the heap.
        "JAVA_TOOL_OPTIONS": f"-Xmx{heap}m -XX:NewRatio=7 -XX:-UsePerfData",
    }


def _ask(python: Path) -> tuple[str, list[str], list[str], list[str]]:
    program = (python / "bin" / "python" if python.is_dir() else python).absolute()
    try:
        command = [str(program), "-E", "-c", _WHERE_ARE_YOU]
        answer = subprocess.run(command, capture_output=True, cwd="/", timeout=_ASK_SECONDS, check=True).stdout
        version, executable, prefixes, user_packages, search_path = json.loads(answer)
    except (OSError, ValueError, subprocess.SubprocessError):
        raise NotPossible(f"{program} is no working Python: name another with --upload-python") from None
    if version < [3, 11]:
        raise NotPossible(f"{program} is older than Python 3.11: name another with --upload-python")
    return executable, prefixes, user_packages, search_path
