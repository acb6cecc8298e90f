"""This module runs a server and its background tasks until it is told to stop."""

import asyncio
import gc
import os
import re
import signal
import socket
from collections.abc import AsyncIterator, Callable, Coroutine, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from typing import Any, TypeVar, TypeVarTuple

from hearts_arena.loop import new_loop

# A batch of moves makes thousands of short-lived objects. At Python's usual 700, collecting took a tenth of a node.
_OBJECTS_PER_COLLECTION = 20_000
_CANCEL_SECONDS = 1.0
_T = TypeVar("_T")
_Arguments = TypeVarTuple("_Arguments")


@contextmanager
def on_interrupt(handler: Callable[[], None], second: Callable[[], None] | None = None) -> Iterator[None]:
    """This function calls `handler` on the first Ctrl-C, SIGTERM or hang-up, any `second` on the next, and then raises.

    It uses plain signal handlers, since an event loop on Windows has none of its own.
    """
    signals = [signal.SIGINT, signal.SIGTERM]
    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) is signal.SIG_DFL:  # It is not under nohup.
        signals.append(signal.SIGHUP)

    handlers = [handler] if second is None else [handler, second]

    def take_next(number: int, frame: object) -> None:
        called = handlers.pop(0)
        for each in () if handlers else signals:
            signal.signal(each, signal.default_int_handler)
        called()

    previous = {each: signal.signal(each, take_next) for each in signals}
    try:
        yield
    finally:
        for each, old in previous.items():
            signal.signal(each, old)


class Stop(asyncio.Event):
    """This event is set by Ctrl-C or SIGTERM. So is `at_once`, except by a first SIGTERM, which allows draining."""

    def __init__(self) -> None:
        super().__init__()
        self.at_once = asyncio.Event()


def outlast_reloads() -> None:
    """This function lets SIGHUP stop a server only if its terminal has closed, and then as Ctrl-C would.

    Service managers and the programs that renew certificates send it to ask for a reload.
    """

    def has_terminal() -> bool:
        with suppress(OSError):
            os.close(os.open("/dev/tty", os.O_RDONLY))
            return True
        return False

    had_terminal = has_terminal()

    def on_hang_up(number: int, frame: object) -> None:
        nonlocal had_terminal
        if had_terminal and not (had_terminal := has_terminal()):
            signal.raise_signal(signal.SIGINT)

    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) is signal.SIG_DFL:
        signal.signal(signal.SIGHUP, on_hang_up)


def tell_systemd_ready() -> None:
    """This function lets a unit of `Type=notify` count as started."""
    if address := os.environ.get("NOTIFY_SOCKET"):
        with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel:
            channel.sendto(b"READY=1", re.sub("^@", "\0", address))


def run_until_stopped(main: Callable[[Stop], Coroutine[Any, Any, _T]]) -> _T:
    """This function runs `main` on a new event loop."""
    stop = Stop()
    gc.set_threshold(_OBJECTS_PER_COLLECTION)
    with asyncio.Runner(loop_factory=new_loop) as runner:
        loop = runner.get_loop()

        def hurry() -> None:
            loop.call_soon_threadsafe(stop.at_once.set)
            loop.call_soon_threadsafe(stop.set)

        def terminate(number: int, frame: object) -> None:
            signal.signal(signal.SIGTERM, signal.getsignal(signal.SIGINT))
            loop.call_soon_threadsafe(stop.set)

        with on_interrupt(hurry):
            signal.signal(signal.SIGTERM, terminate)
            return runner.run(main(stop))


async def to_the_end(function: Callable[[*_Arguments], _T], *arguments: *_Arguments) -> _T:
    """This function calls another on a thread, and waits for its end even if it is cancelled.

    A thread cannot be stopped, and what it wrote after the removal of its folder would stay.
    """
    work = asyncio.create_task(asyncio.to_thread(function, *arguments))
    try:
        return await asyncio.shield(work)
    finally:
        await asyncio.gather(work, return_exceptions=True)


class Background:
    """These tasks run beside a body of code. If one of them fails, so does the body."""

    def __init__(self, group: asyncio.TaskGroup) -> None:
        self._group = group
        self._tasks: set[asyncio.Task[Any]] = set()

    def start(self, work: Coroutine[Any, Any, _T]) -> asyncio.Task[_T]:
        task = self._group.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task

    async def stop(self) -> None:
        # Again and again, because on Python 3.11 a wait that is just ending, as in a Redis call, can swallow one.
        while self._tasks:
            for task in self._tasks:
                task.cancel()
            await asyncio.wait(self._tasks, timeout=_CANCEL_SECONDS)


@asynccontextmanager
async def background() -> AsyncIterator[Background]:
    """This function cancels the tasks when the body ends. It raises the first failure as it is, not in a group."""
    try:
        async with asyncio.TaskGroup() as group:
            tasks = Background(group)
            try:
                yield tasks
            finally:
                await tasks.stop()
    except BaseExceptionGroup as failures:
        raise failures.exceptions[0] from None
