"""This module pauses, moves, measures and ends one command that runs under bubblewrap."""

import asyncio
import os
import signal
import subprocess
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from hearts_arena.processes.child import Child
from hearts_arena.processes.cores import confine
from hearts_arena.processes.tree import ending_in_words
from hearts_server.hosting.sandbox.memory import MemoryMeter

_PIPE_BYTES = 256 << 10
_F_SETPIPE_SZ = 1031  # Linux has one number for it everywhere, and not every Python has its name.
_REAP_SECONDS = 0.005


class Usage(NamedTuple):
    """Usage is in seconds so far: on a CPU, and ready to run while the machine ran something else."""

    running: float
    kept_waiting: float


class Streams(NamedTuple):
    """These descriptors replace a bot's empty standard input, and the standard output that goes to its log."""

    stdin: int | None = None
    stdout: int | None = None


NO_STREAMS = Streams()


class SandboxProcess:
    """This is one process group: bubblewrap's processes, and the bot `depth` generations below the first.

    The group is in a session with no terminal. Its id stays ours until `end`, so no signal can reach a stranger.
    """

    def __init__(
        self, command: Sequence[str], descriptors: Sequence[int], depth: int, streams: Streams = NO_STREAMS
    ) -> None:
        import fcntl  # Windows has none, and no sandbox.

        self._output, writer = os.pipe()
        try:
            with suppress(OSError):
                fcntl.fcntl(writer, _F_SETPIPE_SZ, _PIPE_BYTES)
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
        self._bot: int | None = None

    def single_out_bot(self) -> None:
        """This method has `pause` and `resume` wake the bot alone from now on. It must not be paused."""
        # A Python that was built for an old Linux, as conda-forge's are, goes on signalling the whole group.
        if self._bot is None and hasattr(os, "pidfd_open") and hasattr(signal, "pidfd_send_signal"):
            with suppress(OSError, IndexError):  # Linux before 5.3 cannot.
                self._bot = os.pidfd_open(self._descendant(self._depth))

    def pause(self) -> None:
        self._signal(signal.SIGSTOP)

    def resume(self) -> None:
        self._signal(signal.SIGCONT)

    def move_to(self, cpu: int) -> bool:
        """This method returns whether the bot now runs on that core. In a container, even root may not move it."""
        with suppress(OSError, IndexError):
            confine(self._descendant(self._depth), {cpu})
            return True
        return False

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
            waits = [int(counts.split()[1]) for counts in self._of_threads("schedstat")]
            return Usage(self.cpu_seconds() or 0.0, sum(waits) / 1e9)
        return None

    def cpu_seconds(self) -> float | None:
        """This method returns None if the bot's process is not there."""
        try:
            # This is how clock_getcpuclockid names the clock of a process.
            return time.clock_gettime(~self._descendant(self._depth) << 3 | 2)
        except (OSError, IndexError):
            return None

    def is_working(self) -> bool:
        """This method returns false only if every thread of the bot is surely asleep."""
        with suppress(OSError, IndexError):
            return any(stat.rpartition(b")")[2].split()[0] not in b"SZ" for stat in self._of_threads("stat"))
        return True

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
        if self._bot is not None:
            os.close(self._bot)
            self._bot = None
        while not self._process.has_gone():
            await asyncio.sleep(_REAP_SECONDS)

    def _signal(self, number: int) -> None:
        if self._bot is None:
            self._process.signal_group(number)
        else:
            with suppress(ProcessLookupError):
                signal.pidfd_send_signal(self._bot, number)

    def _of_threads(self, name: str) -> list[bytes]:
        threads = f"/proc/{self._descendant(self._depth)}/task"
        return [Path(f"{threads}/{thread}/{name}").read_bytes() for thread in os.listdir(threads)]  # noqa: PTH208

    def _descendant(self, generation: int) -> int:
        while len(self._family) <= generation:
            parent = self._family[-1]
            self._family.append(int(Path(f"/proc/{parent}/task/{parent}/children").read_bytes().split()[0]))
        return self._family[generation]
