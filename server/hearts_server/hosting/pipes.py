"""This module talks with the uploads that need no gRPC: a Python bot in frames, and a line bot in lines."""

import asyncio
import os
import socket
import time
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, ExitStack, asynccontextmanager, suppress
from typing import Self

from google.protobuf.message import DecodeError

from hearts_arena.errors import UserError
from hearts_arena.processes.pipe import READ_BYTES, FrameReader, framed, has_data
from hearts_arena.protocol.lines import HELLO, EndlessLine, LineDialogue
from hearts_arena.v1 import referee_pb2 as pb
from hearts_server.hosting.limits import LOG_BYTES_PER_SECOND, MESSAGE_BYTES

_START_POLL_SECONDS = 0.005
_LEAST_BYTES_COUNTED = 256
_BURST_SECONDS = 0.5


class PipeStream(ABC):
    """A pipe stream is a `Stream` over a bot's standard input, and over its standard output unless that is None.

    The bot's ends must be `handed_over` once it has started. A `with` block closes whatever has not been.
    """

    ended = "it closed its side of the pipe"
    stdin: int
    stdout: int | None = None

    def __init__(self) -> None:
        self._bots_ends = ExitStack()
        self._own_ends = ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *failure: object) -> None:
        self._bots_ends.close()
        self._own_ends.close()

    def handed_over(self) -> None:
        self._bots_ends.close()

    @abstractmethod
    def connected(self) -> AbstractAsyncContextManager[None]:
        """This method lets the stream be used until the block ends, and then ends the bot's input."""

    @abstractmethod
    async def read(self) -> pb.PlayRequest | None: ...

    @abstractmethod
    async def write(self, response: bytes) -> None: ...


class FrameStream(PipeStream):
    """This stream is a socket on which each message is `framed`. Its other side is `hearts_arena.client.hosted`."""

    def __init__(self) -> None:
        super().__init__()
        ours, theirs = socket.socketpair()
        self._socket = self._own_ends.enter_context(ours)
        self.stdin = self._bots_ends.enter_context(theirs).fileno()
        self._frames = FrameReader(MESSAGE_BYTES)
        self._unread: deque[bytes] = deque()

    @asynccontextmanager
    async def connected(self) -> AsyncIterator[None]:
        self._reader, self._writer = await asyncio.open_connection(sock=self._socket)
        try:
            yield
        finally:
            self._writer.close()

    async def read(self) -> pb.PlayRequest | None:
        try:
            while not self._unread:
                if not (data := await self._reader.read(READ_BYTES)):
                    return None
                self._unread.extend(self._frames.feed(data))
            return pb.PlayRequest.FromString(self._unread.popleft())
        except ConnectionError:
            return None
        except (ValueError, DecodeError):
            raise UserError("it wrote something of its own to the pipe that the SDK plays through") from None

    async def write(self, response: bytes) -> None:
        if self._writer.is_closing():
            raise ConnectionError
        self._writer.write(framed(response))
        await self._writer.drain()


class LineStream(PipeStream):
    """This stream translates for a line bot. It says `hello` for the bot, once that has begun to read its input."""

    def __init__(self, hello: pb.Hello, log: Callable[[bytes], None]) -> None:
        super().__init__()
        self._hello: pb.Hello | None = hello
        self._dialogue = LineDialogue(self._send, log)
        self._may_read_at = 0.0
        self.stdin, writes = os.pipe()
        self._own_ends.callback(os.close, self.stdin)  # It stays open, to show when the bot has read from it.
        self._input = self._own_ends.enter_context(os.fdopen(writes, "wb", buffering=0))
        reads, self.stdout = os.pipe()
        self._bots_ends.callback(os.close, self.stdout)
        self._output = self._own_ends.enter_context(os.fdopen(reads, "rb", buffering=0))
        self._input.write(HELLO)

    @asynccontextmanager
    async def connected(self) -> AsyncIterator[None]:
        loop, self._reader = asyncio.get_running_loop(), asyncio.StreamReader()
        with ExitStack() as stack:
            self._writer, _ = await loop.connect_write_pipe(asyncio.Protocol, self._input)
            stack.callback(self._writer.close)
            reading, _ = await loop.connect_read_pipe(lambda: asyncio.StreamReaderProtocol(self._reader), self._output)
            stack.callback(reading.close)
            yield

    async def read(self) -> pb.PlayRequest | None:
        while self._hello is not None:
            if not has_data(self.stdin):
                hello, self._hello = self._hello, None
                return pb.PlayRequest(hello=hello)
            with suppress(TimeoutError):
                async with asyncio.timeout(_START_POLL_SECONDS):
                    if await self._answers() is None:
                        return None
        while (answers := await self._answers()) == []:
            pass
        return None if answers is None else pb.PlayRequest(answers=pb.Answers(answers=answers))

    async def write(self, response: bytes) -> None:
        self._dialogue.tell(pb.PlayResponse.FromString(response).events, time.monotonic())

    def _send(self, data: bytes) -> None:
        if not self._writer.is_closing():
            self._writer.write(data)

    async def _answers(self) -> list[pb.Answer] | None:
        """This method reads once. It is slow to read a log, so that a bot which floods it waits on its own clock."""
        if (wait := self._may_read_at - time.monotonic()) > 0:
            await asyncio.sleep(wait)
        if not (data := await self._reader.read(READ_BYTES)):
            return None
        now = time.monotonic()
        try:
            answers = [answer for answer, _ in self._dialogue.hear(data, now)]
        except EndlessLine as error:
            raise UserError(f"it {error}") from None
        counted = len(data) if answers else max(len(data), _LEAST_BYTES_COUNTED)
        self._may_read_at = max(self._may_read_at, now - _BURST_SECONDS) + counted / LOG_BYTES_PER_SECOND
        return answers
