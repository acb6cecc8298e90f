"""Spreads a match's deals over processes. The results come back in order, so the number of workers changes nothing."""

import multiprocessing
import os
import signal
from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess

from hearts_arena.errors import UserError
from hearts_server.local.troubles import Troubles
from hearts_server.workbench.pairing import Match, play_pairings
from hearts_server.workbench.sequential import Pairing

_STOP_SECONDS = 2.0
_POLL_SECONDS = 0.25  # On Windows, Ctrl-C does not interrupt a wait.


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def pairings(match: Match, deals: int, jobs: int, tell: Callable[[str], None]) -> Generator[Pairing, None, None]:
    """`tell` hears of the bots' troubles. One job runs in this process, where a debugger works."""
    troubles, jobs = Troubles(tell), min(jobs, deals)
    if jobs == 1:
        yield from play_pairings(match, range(deals), troubles)
        return
    with ExitStack() as stack:
        workers = [_start(match, range(job, deals, jobs), stack) for job in range(jobs)]
        for number in range(deals):
            yield _receive(*workers[number % jobs], troubles)


def _start(match: Match, deals: range, stack: ExitStack) -> tuple[BaseProcess, Connection]:
    # Spawned on every system, since a fork copies gRPC's and numpy's threads badly.
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe(duplex=False)
    process = context.Process(target=_work, args=(match, deals, theirs))
    with theirs, _worker_environment():
        process.start()
    stack.callback(_stop, process, ours)
    return process, ours


@contextmanager
def _worker_environment() -> Iterator[None]:
    """Keeps a `random.py` in the working folder out of a new Python's imports, and each worker on one core."""
    wanted = ("PYTHONSAFEPATH", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS")
    added = [name for name in wanted if name not in os.environ]
    os.environ.update(dict.fromkeys(added, "1"))
    try:
        yield
    finally:
        for name in added:
            del os.environ[name]


def _receive(process: BaseProcess, connection: Connection, troubles: Troubles) -> Pairing:
    while True:
        try:
            message = connection.recv() if connection.poll(_POLL_SECONDS) else None
        except (EOFError, BrokenPipeError):
            process.join()
            raise UserError(f"a bot ended the process that it played in, with status {process.exitcode}") from None
        if isinstance(message, Pairing):
            return message
        if isinstance(message, UserError):
            raise message
        if message is not None:
            troubles.report(*message)


def _stop(process: BaseProcess, connection: Connection) -> None:
    connection.close()
    if os.name == "posix":  # On Windows this is a kill, which would leave a bot's command running.
        process.terminate()
    process.join(_STOP_SECONDS)
    process.kill()
    process.join()


class _Forwarded(Troubles):
    def __init__(self, connection: Connection) -> None:
        super().__init__(lambda text: None)
        self._connection = connection

    def report(self, key: str, text: str) -> None:
        if self.is_news(key):
            self._connection.send((key, text))


def _work(match: Match, deals: range, connection: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    os.environ.pop("PYTHONSAFEPATH", None)
    with suppress(KeyboardInterrupt, BrokenPipeError):
        try:
            with closing(play_pairings(match, deals, _Forwarded(connection))) as played:
                for pairing in played:
                    connection.send(pairing)
        except UserError as error:
            connection.send(UserError(str(error)))
        finally:
            signal.signal(signal.SIGTERM, signal.SIG_IGN)
