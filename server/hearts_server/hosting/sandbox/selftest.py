"""This module tries the sandbox before any upload is taken, and finds what bots will have in it."""

import asyncio
import json
import logging
import platform
import re
import shutil
import time
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

from hearts_arena.processes.tree import ending_in_words
from hearts_server.core.errors import NotPossible
from hearts_server.hosting.sandbox.bubblewrap import Sandbox
from hearts_server.hosting.sandbox.process import SandboxProcess

_log = logging.getLogger(__name__)
_PATIENCE_SECONDS = 120.0
_POLL_SECONDS = 0.02
_NAMESPACE_REMEDY = (
    "Allow user namespaces: set the sysctls user.max_user_namespaces=15000 and, where they exist, "
    "kernel.unprivileged_userns_clone=1 and kernel.apparmor_restrict_unprivileged_userns=0. A container must allow "
    "them too, and leave /proc unmasked"
)


# Each command has the runtime start a program and say its version. Java's own option for that starts its machine too.
_RUNTIME_TRIALS = {
    "node": (["node", "--print", "'version ' + process.versions.node"], re.compile(r"^version (\S+)", re.MULTILINE)),
    "java": (["java", "-version"], re.compile(r'version "([^"]+)"')),
}


@dataclass(frozen=True)
class Installed:
    """These are the versions of what a bot can use. `node` and `java` are empty unless they start in the sandbox."""

    architecture: str
    python: str
    node: str
    java: str
    libraries: dict[str, str]
    compiled_engine: bool


async def try_sandbox(sandbox: Sandbox, folder: Path, private_file: Path, cpu: int) -> Installed:
    """This function raises `NotPossible` unless the sandbox holds.

    `folder` stands in for a bot's, and `private_file` is one that no bot may see.
    """
    probe = (files(__package__) / "probe.py").read_text(encoding="utf-8")
    process = sandbox.start([sandbox.runtime.python, "-c", probe, str(private_file)], folder, {}, cpu)
    try:
        output, ending = await output_of(process, sandbox, _PATIENCE_SECONDS, until="}}\n")
        if not output.endswith("}}\n"):
            raise NotPossible(_diagnosis(output.strip(), ending))
        if process.scratch_files() is None or not process.memory():
            raise NotPossible("the node cannot watch a bot through /proc: use a kernel with CONFIG_PROC_CHILDREN")
    finally:
        await process.end()
    report = json.loads(output.splitlines()[-1])
    if report["breaches"]:
        raise NotPossible(f"a bot in the sandbox could {report['breaches'][0]}: install the system's own bubblewrap")
    libraries = dict(sorted(report["libraries"].items(), key=lambda item: item[0].lower()))
    node, java = [await _version_of(name, sandbox, folder, cpu) for name in _RUNTIME_TRIALS]
    return Installed(platform.machine(), report["python"], node, java, libraries, "numba" in libraries)


async def _version_of(runtime: str, sandbox: Sandbox, folder: Path, cpu: int) -> str:
    """This function returns nothing for a runtime that is missing, or that does not start under the limits."""
    if shutil.which(runtime) is None:
        return ""
    command, version = _RUNTIME_TRIALS[runtime]
    process = sandbox.start(command, folder, {}, cpu)
    try:
        output, ending = await output_of(process, sandbox, sandbox.options.start_seconds)
    finally:
        await process.end()
    if ending == ending_in_words(0) and (match := version.search(output)):
        return match[1]
    _log.warning("Uploads cannot use %s, which does not start in the sandbox: %s", runtime, output[:300] or ending)
    return ""


async def output_of(
    process: SandboxProcess, sandbox: Sandbox, seconds: float, until: str | None = None
) -> tuple[str, str | None]:
    """This function waits until a process prints `until`, ends or breaks a limit. It also returns how it ended."""
    output, deadline = b"", time.monotonic() + seconds
    while True:
        await asyncio.sleep(_POLL_SECONDS)
        ending = "over the limit on memory" if process.memory() > sandbox.options.memory_bytes else process.ending()
        output += process.read()
        if ending or time.monotonic() > deadline or (until and output.endswith(until.encode())):
            return output.decode(errors="replace"), ending


def _diagnosis(output: str, ending: str | None) -> str:
    last_line = output.rpartition("\n")[2][:300] or (f"it ended {ending}" if ending else "it hangs")
    if last_line.startswith(("bwrap:", "setpriv:")):
        return f"bubblewrap cannot make a sandbox here ({last_line}). {_NAMESPACE_REMEDY}"
    return (
        f"Python cannot load the SDK in the sandbox ({last_line}). It needs protobuf, files that every "
        "user may read, and enough memory: see --upload-python and --upload-memory"
    )
