"""This module starts, pauses, measures and ends a command under bubblewrap. There is no other way to run an upload."""

import asyncio
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import NamedTuple

from hearts_arena.processes.child import Child
from hearts_arena.processes.tree import ending_in_words
from hearts_server.core.errors import NotPossible
from hearts_server.hosting import limits
from hearts_server.hosting.limits import HostingOptions
from hearts_server.hosting.sandbox.memory import MemoryMeter
from hearts_server.hosting.sandbox.runtime import find_runtime
from hearts_server.hosting.sandbox.seccomp import compile_filter

_PIPE_BYTES = 256 << 10
_REAP_SECONDS = 0.005
BOT_FOLDER = "/bot"
SOCKET_FOLDER = "/run/hearts"
_NOBODY = "65534"
_OLDEST_BWRAP = (0, 8)  # The first with --disable-userns.


class Usage(NamedTuple):
    """Usage is in seconds so far: on a CPU, and ready to run while the machine ran something else."""

    running: float
    kept_waiting: float


class Streams(NamedTuple):
    """These descriptors replace a bot's empty standard input, and the standard output that goes to its log."""

    stdin: int | None = None
    stdout: int | None = None


_NO_STREAMS = Streams()


class SandboxProcess:
    """This is one process group: bubblewrap's processes, and the bot `depth` generations below the first.

    The group is in a session with no terminal. Its id stays ours until `end`, so no signal can reach a stranger.
    """

    def __init__(
        self, command: Sequence[str], descriptors: Sequence[int], depth: int, streams: Streams = _NO_STREAMS
    ) -> None:
        import fcntl  # Windows has none, and no sandbox.

        self._output, writer = os.pipe()
        try:
            with suppress(OSError):
                fcntl.fcntl(writer, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)
            os.set_blocking(self._output, False)
            # It has no environment, since the bot can read that of its process 1. It is guarded, since bubblewrap
            # ties its later processes to the first only once it has built the sandbox.
            stdin, stdout = (subprocess.DEVNULL if streams.stdin is None else streams.stdin), streams.stdout or writer
            self._process = Child(
                command, guarded=True, env={}, cwd="/", stdin=stdin, stdout=stdout, stderr=writer, pass_fds=descriptors
            )
        except OSError:
            os.close(self._output)
            raise
        finally:
            os.close(writer)
        self._depth = depth
        self._family = [self._process.pid]
        self._meter: MemoryMeter | None = None

    def pause(self) -> None:
        self._process.signal_group(signal.SIGSTOP)

    def resume(self) -> None:
        self._process.signal_group(signal.SIGCONT)

    def signal_bot(self, number: int) -> None:
        """This method signals the bot alone, and lets it run."""
        with suppress(OSError, IndexError):
            if self.ending() is None:
                os.kill(self._descendant(self._depth), number)
                self.resume()

    def read(self, most: int = _PIPE_BYTES) -> bytes:
        """This method reads one pipeful of output at most, so a bot that floods the pipe waits on its own clock."""
        try:
            return os.read(self._output, most)
        except BlockingIOError:
            return b""

    def ending(self) -> str | None:
        """This method says how the process ended, as in "with status 1", or returns None while it runs."""
        result = os.waitid(os.P_PID, self._process.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT)
        if result is None:
            return None
        return ending_in_words(result.si_status if result.si_code == os.CLD_EXITED else -result.si_status)

    def memory(self) -> int:
        """This method returns the bytes that the bot uses, which are none if its process is not there."""
        with suppress(OSError, IndexError):
            self._meter = self._meter or MemoryMeter(self._descendant(self._depth))
            return self._meter.used()
        return 0

    def usage(self) -> Usage | None:
        """This method returns None if the bot's process is not there, or the kernel does not say."""
        with suppress(OSError, IndexError):
            pid = self._descendant(self._depth)
            waits = [int(path.read_bytes().split()[1]) for path in Path(f"/proc/{pid}/task").glob("*/schedstat")]
            # This is how clock_getcpuclockid names the clock of a process.
            return Usage(time.clock_gettime(~pid << 3 | 2), sum(waits) / 1e9)
        return None

    def scratch_files(self) -> int | None:
        """This method counts the files and folders in the sandbox's /tmp, or returns None if it is not there."""
        with suppress(OSError, IndexError):
            self._descendant(self._depth)  # Until the bot exists, process 1 may still have the host's /tmp.
            counts = os.statvfs(f"/proc/{self._descendant(self._depth - 1)}/root/tmp")
            return counts.f_files - counts.f_ffree
        return None

    def kill(self) -> None:
        self._process.signal_group(signal.SIGKILL)

    async def end(self) -> None:
        self._process.kill_group()
        os.close(self._output)
        while not self._process.has_gone():
            await asyncio.sleep(_REAP_SECONDS)

    def _descendant(self, generation: int) -> int:
        while len(self._family) <= generation:
            parent = self._family[-1]
            self._family.append(int(Path(f"/proc/{parent}/task/{parent}/children").read_bytes().split()[0]))
        return self._family[generation]


class Sandbox:
    """A sandbox knows how to confine a command on this machine, or raises `NotPossible` with the remedy.

    `socket_folder` holds the referee's socket. `private` stays hidden even if it lies in a folder that bots see.
    """

    def __init__(self, options: HostingOptions, socket_folder: Path, private: Path) -> None:
        if sys.platform != "linux":
            raise NotPossible("the sandbox needs Linux: run the server there, or in WSL 2 or a virtual machine")
        self._bwrap = _find_bwrap()
        self._taskset, self._prlimit = _util_linux("taskset"), _util_linux("prlimit")
        self._setpriv = _util_linux("setpriv") if os.geteuid() == 0 else None
        self._filter = compile_filter()
        self.options = options
        self.runtime = find_runtime(options.python, options.memory_bytes)
        self._binds = {**self.runtime.binds, SOCKET_FOLDER: str(socket_folder)}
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
        streams: Streams = _NO_STREAMS,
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
            arguments = _in_memory(stack, b"".join(os.fsencode(part) + b"\0" for part in inner))
            seccomp = _in_memory(stack, self._filter)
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


def _in_memory(stack: ExitStack, content: bytes) -> int:
    descriptor = os.memfd_create("hearts")
    stack.callback(os.close, descriptor)
    os.pwrite(descriptor, content, 0)
    return descriptor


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
