"""This module is a Python bot's end of the pipe to the command that started it."""

import os
import threading
from collections import deque
from collections.abc import Iterable
from typing import Any

from hearts_arena.local.messages import Message, pack, unpack
from hearts_arena.processes.cores import wait_on
from hearts_arena.processes.pipe import READ_BYTES, FrameReader, write_all


class Supervisor:
    """A `Supervisor` sends and receives messages. Receiving waits, and raises `EOFError` once there are no more."""

    def __init__(self, reads: int, writes: int) -> None:
        self.core: int | None = None
        self._reads, self._writes = reads, writes
        self._frames = FrameReader()
        self._received: deque[Any] = deque()
        self._lock = threading.Lock()
        self._pid = os.getpid()

    def send(self, message: Message) -> None:
        """This method may be called on any of the bot's threads. In a process that the bot has forked it is silent."""
        if os.getpid() == self._pid:
            with self._lock:
                write_all(self._writes, pack(message))

    def peek(self) -> Any:
        while not self._received:
            self._received.extend(self.receive_all())
        return self._received[0]

    def receive(self) -> Any:
        self.peek()
        return self._received.popleft()

    def receive_all(self) -> Iterable[Any]:
        """This method returns all that has come, which is nothing if only a part of a message has."""
        if self._received:
            received, self._received = self._received, deque()
            return received
        if not (data := wait_on(self.core, os.read, self._reads, READ_BYTES)):
            raise EOFError
        return map(unpack, self._frames.feed(data))
