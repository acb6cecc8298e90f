"""This module starts a command under bubblewrap. There is no other way to run an upload."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path

from hearts_server.core.errors import NotPossible
from hearts_server.hosting import limits
from hearts_server.hosting.limits import HostingOptions
from hearts_server.hosting.sandbox.process import NO_STREAMS, SandboxProcess, Streams
from hearts_server.hosting.sandbox.runtime import find_runtime
from hearts_server.hosting.sandbox.seccomp import compile_filter
from hearts_server.hosting.workspace import Workspace

BOT_FOLDER = "/bot"
SOCKET_FOLDER = "/run/hearts"
ENGINE_FOLDER = "/opt/hearts/engine"
_NOBODY = "65534"
_OLDEST_BWRAP = (0, 8)  # The first with --disable-userns.


class Sandbox:
    """A sandbox knows how to confine a command on this machine, or raises `NotPossible` with the remedy.

    Bots see the workspace's socket and engine. `private` stays hidden even if it lies in a folder that bots see.
    """

    def __init__(self, options: HostingOptions, workspace: Workspace, private: Path) -> None:
        if sys.platform != "linux":
            raise NotPossible("the sandbox needs Linux: run the server there, or in WSL 2 or a virtual machine")
        self._bwrap = _find_bwrap()
        self._taskset, self._prlimit = _util_linux("taskset"), _util_linux("prlimit")
        self._setpriv = _util_linux("setpriv") if os.geteuid() == 0 else None
        self._filter = compile_filter()
        self._folder = workspace.root
        self.options = options
        self.runtime = find_runtime(options.python, options.memory_bytes)
        own = {SOCKET_FOLDER: str(workspace.socket_folder), ENGINE_FOLDER: str(workspace.engine_folder)}
        self._binds = self.runtime.binds | own
        self._masks = [
            str(Path(inside, private.relative_to(outside)))
            for inside, outside in ((inside, Path(outside).resolve()) for inside, outside in self._binds.items())
            if private.is_relative_to(outside)
        ]

    def start(
        self,
        command: Sequence[str],
        folder: Path,
        environment: Mapping[str, str],
        cpu: int,
        streams: Streams = NO_STREAMS,
    ) -> SandboxProcess:
        """This method runs `command` on one CPU, with `folder` as its working folder, which it can only read."""
        options, binds = self.options, {**self._binds, BOT_FOLDER: str(folder)}
        outer: list[str] = []
        if self._setpriv is not None:
            outer, binds = self._as_nobody(self._setpriv, binds), {path: path for path in binds}
        inner = [
            *("--unshare-all", "--unshare-user", "--disable-userns", "--uid", _NOBODY, "--gid", _NOBODY),
            *("--cap-drop", "ALL", "--die-with-parent", "--hostname", "hearts", "--clearenv"),
            *("--proc", "/proc", "--dev", "/dev", "--size", str(options.scratch_bytes), "--tmpfs", "/tmp"),
            *self._mounts(binds),
            *(part for path in self.runtime.empty_folders for part in ("--dir", path)),
            *(part for path in self._masks for part in ("--tmpfs", path, "--remount-ro", path)),
            *("--remount-ro", "/proc", "--remount-ro", "/dev", "--remount-ro", "/", "--chdir", BOT_FOLDER),
            *(part for item in {**self.runtime.environment, **environment}.items() for part in ("--setenv", *item)),
        ]
        limited = [
            *(self._prlimit, f"--nproc={limits.THREADS}", "--core=0"),
            *(f"--nofile={limits.OPEN_FILES}", f"--fsize={options.scratch_bytes}", "--sigpending=256", "--"),
        ]
        with ExitStack() as stack:
            # In a file, since anyone on the machine can read a command line, and these hold the token.
            arguments = _in_private_file(stack, self._folder, b"".join(os.fsencode(part) + b"\0" for part in inner))
            seccomp = _in_private_file(stack, self._folder, self._filter)
            bwrap = [
                "/stage/bwrap" if outer else self._bwrap,
                "--args",
                str(arguments),
                "--seccomp",
                str(seccomp),
                "--",
            ]
            pinned = [self._taskset, "--cpu-list", str(cpu)]
            return SandboxProcess(
                [*pinned, *outer, *bwrap, *limited, *command], [arguments, seccomp], 4 if outer else 2, streams
            )

    def _as_nobody(self, setpriv: str, binds: Mapping[str, str]) -> list[str]:
        """This method adds a first stage that binds the files as root, and then drops root, for which limits fail."""
        return [
            # Ending this namespace ends the second stage, which the first has no right to signal.
            *(self._bwrap, "--unshare-pid", "--die-with-parent", "--dev", "/dev", "--proc", "/proc", "--dir", "/tmp"),
            # Linux lets the second stage mount a /proc only where one is in full view. The bot never sees this one.
            *("--bind", "/proc", "/host-proc"),
            *self._mounts({**binds, "/stage/setpriv": setpriv, "/stage/bwrap": self._bwrap}),
            *("--", "/stage/setpriv", f"--reuid={_NOBODY}", f"--regid={_NOBODY}", "--clear-groups", "--inh-caps=-all"),
        ]

    def _mounts(self, binds: Mapping[str, str]) -> list[str]:
        # bubblewrap would make the missing parents readable by their owner alone.
        parents = sorted({str(parent) for path in (*binds, *self.runtime.links) for parent in Path(path).parents[:-1]})
        return [
            *(part for path in parents for part in ("--dir", path)),
            *(part for inside, outside in binds.items() for part in ("--ro-bind", outside, inside)),
            *(part for link, target in self.runtime.links.items() for part in ("--symlink", target, link)),
        ]


def _in_private_file(stack: ExitStack, folder: Path, content: bytes) -> int:
    """This function returns the descriptor of a file that has no name, and that no other user can read.

    Not every Python has `os.memfd_create`, and a pipe may hold too little.
    """
    file = stack.enter_context(tempfile.TemporaryFile(dir=folder))  # noqa: SIM115 - The stack closes it.
    file.write(content)
    file.flush()
    file.seek(0)
    return file.fileno()


def _find_bwrap() -> str:
    program = shutil.which("bwrap")
    if program is None:
        raise NotPossible("bubblewrap is not installed: install the system's package `bubblewrap`, as ./run does")
    said = subprocess.run([program, "--version"], capture_output=True, text=True, check=False).stdout.strip()
    if tuple(map(int, re.findall(r"\d+", said))) < _OLDEST_BWRAP:
        raise NotPossible(f"{said or program} is too old: install bubblewrap 0.8 or later")
    return os.path.realpath(program)


def _util_linux(name: str) -> str:
    if program := shutil.which(name, path="/usr/bin:/bin"):
        return program
    raise NotPossible(f"{name} is not installed: install the system's package `util-linux`")
