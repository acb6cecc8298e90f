"""This module compiles the engine for uploads, which have no cache that they could write it to."""

import asyncio
import logging
import re
import shutil
import subprocess
from hashlib import sha256
from pathlib import Path

import hearts_arena
from hearts_arena.engine.cache import READY_MADE, cache_folder, folder_name
from hearts_arena.loading.source import BotSource
from hearts_arena.processes.child import Child
from hearts_server.hosting.sandbox.bubblewrap import ENGINE_FOLDER, Sandbox
from hearts_server.hosting.sandbox.selftest import Installed, output_of
from hearts_server.hosting.workspace import Workspace

_log = logging.getLogger(__name__)
_LOAD = (
    "from hearts_arena import fast; from hearts_arena.house import Expert; from hearts_arena.engine import observing; "
    "observing.load(); print('compiled:', fast.compiled)"
)
_NAMES_OF_THE_ENGINE = re.compile(rb"\b(fast|Expert|Search)\b")
_PROCESSOR = re.compile(r"^(?:model name|flags|Features|CPU part)\s*:.*", re.MULTILINE)
_POLL_SECONDS = 0.05


class UploadEngine:
    """An `UploadEngine` is the machine code that a node's uploads share. Without it they interpret the engine."""

    def __init__(self, workspace: Workspace) -> None:
        self.has_failed = False
        self._is_ready = False
        self._workspace = workspace
        self._settled = asyncio.Event()

    async def environment_for(self, source: BotSource) -> dict[str, str]:
        """This method returns an upload's variables. While the engine compiles, only a bot that names it waits."""
        if not self._settled.is_set() and await asyncio.to_thread(_names_the_engine, source):
            await self._settled.wait()
        return {READY_MADE: ENGINE_FOLDER if self._is_ready else ""}

    async def prepare(self, sandbox: Sandbox, installed: Installed, cpu: int) -> None:
        """This method compiles the engine and tries it in the sandbox, unless the very same was done before."""
        if installed.compiled_engine:
            try:
                problem = await self._problem(sandbox, installed, cpu)
            except OSError as error:
                problem = str(error)
            if problem:
                _log.warning("Uploads get the engine uncompiled, because it failed in the sandbox: %s", problem)
            self.has_failed, self._is_ready = bool(problem), not problem
        self._settled.set()

    async def _problem(self, sandbox: Sandbox, installed: Installed, cpu: int) -> str:
        cache = cache_folder() or self._workspace.root
        folder = cache / folder_name(installed.libraries["numba"])
        processor = sorted(set(_PROCESSOR.findall(Path("/proc/cpuinfo").read_text(encoding="utf-8"))))
        setting = installed, processor, sandbox.runtime.python, sandbox.options.memory_bytes
        proof = folder / f"tested-{sha256(repr(setting).encode()).hexdigest()[:16]}"
        is_tested = proof.exists()
        if not is_tested:
            await self._compile(sandbox, cache)
        await asyncio.to_thread(_copy_for_all, folder, self._workspace.engine_folder / folder.name)
        if not is_tested:
            command, variables = [sandbox.runtime.python, "-c", _LOAD], {READY_MADE: ENGINE_FOLDER}
            process = sandbox.start(command, self._workspace.socket_folder, variables, cpu)
            try:
                output, ending = await output_of(process, sandbox, sandbox.options.start_seconds)
            finally:
                await process.end()
            if not output.endswith("compiled: True\n"):
                return output.strip().rpartition("\n")[2][:300] or f"it ended {ending or 'too late'}"
            proof.touch()
        return ""

    async def _compile(self, sandbox: Sandbox, cache: Path) -> None:
        """This method runs the uploads' Python outside the sandbox, with this SDK and none of the node's libraries."""
        async with self._workspace.scratch_space() as (_, folder):
            (folder / "hearts_arena").symlink_to(Path(hearts_arena.__file__).parent)
            command, variables = [sandbox.runtime.python, "-c", _LOAD], {READY_MADE: str(cache)}
            quiet = subprocess.DEVNULL
            with Child(command, cwd=folder, env=variables, stdout=quiet, stderr=quiet) as compiler:
                while compiler.poll() is None:
                    await asyncio.sleep(_POLL_SECONDS)


def _names_the_engine(source: BotSource) -> bool:
    return any(_NAMES_OF_THE_ENGINE.search(path.read_bytes()) for path in source.files() if path.suffix == ".py")


def _copy_for_all(folder: Path, copy: Path) -> None:
    """This function copies the cache so that a bot, which runs as another user, can read it."""
    copy.mkdir()
    copy.chmod(0o755)
    for path in folder.glob("*.nb[ic]"):
        Path(shutil.copy(path, copy)).chmod(0o644)
