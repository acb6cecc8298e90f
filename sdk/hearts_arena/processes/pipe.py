"""This module connects a process with its child by a two-way pipe, and divides what crosses it into frames."""

import os
import select
import socket
import struct
import threading
from contextlib import suppress
from queue import SimpleQueue

READ_BYTES = 1 << 16
_LENGTH = struct.Struct("<I")
_HEADER = _LENGTH.size
_CAN_WAIT_ON_PIPES = hasattr(os, "fork")  # Windows can wait only on sockets, and has no write that cannot block.


class Pipe:
    """A `Pipe` is the parent's end, where no write blocks. The child is given `child_reads` and `child_writes`.

    The caller must call `handed_over` once the child has started.
    """

    def __init__(self) -> None:
        self.child_reads, self._output = os.pipe()
        self._input, self.child_writes = os.pipe()
        self._open = {self.child_reads, self.child_writes, self._input, self._output}
        self._backlog: SimpleQueue[bytes] | None = None
        self._socket: socket.socket | None = None
        self._is_writable = True
        self._first_was_read = False
        if _CAN_WAIT_ON_PIPES:
            os.set_blocking(self._output, False)
        else:
            self._socket, far_end = socket.socketpair()
            self._open.remove(self._input)
            threading.Thread(target=_copy, args=[self._input, far_end], daemon=True).start()

    def handed_over(self) -> None:
        self._close(self.child_writes)
        if not _CAN_WAIT_ON_PIPES:
            self._close(self.child_reads)

    def fileno(self) -> int:
        """This method returns what to wait on before `read`."""
        return self._input if self._socket is None else self._socket.fileno()

    def read(self) -> bytes:
        """This method returns what has come, or nothing once the child has closed its end."""
        return os.read(self._input, READ_BYTES) if self._socket is None else self._socket.recv(READ_BYTES)

    def write(self, data: bytes) -> None:
        """This method sends data. From the first time that the pipe is full, a thread does the writing."""
        if not self._is_writable:
            return
        if self._backlog is None and _CAN_WAIT_ON_PIPES:
            try:
                data = data[os.write(self._output, data) :]
            except BlockingIOError:
                pass
            except BrokenPipeError:
                return
        if data:
            if self._backlog is None:
                self._backlog = SimpleQueue()
                self._open.remove(self._output)
                threading.Thread(target=self._write_backlog, args=[self._backlog], daemon=True).start()
            self._backlog.put(data)

    def child_is_reading(self) -> bool:
        """This method tells whether the child has read what was first written, and so has finished starting."""
        if self.child_reads in self._open and not has_data(self.child_reads):
            self._first_was_read = True
            self._close(self.child_reads)
        return self._first_was_read

    def close_output(self) -> None:
        """This method has the child see the end of its input, after all that has been written."""
        self._is_writable = False
        self._close(self._output)
        if self._backlog is not None:
            self._backlog.put(b"")

    def close(self) -> None:
        self.close_output()
        for descriptor in list(self._open):
            self._close(descriptor)
        if self._socket is not None:
            self._socket.close()

    def _close(self, descriptor: int) -> None:
        if descriptor in self._open:
            self._open.remove(descriptor)
            os.close(descriptor)

    def _write_backlog(self, backlog: SimpleQueue[bytes]) -> None:
        if _CAN_WAIT_ON_PIPES:
            os.set_blocking(self._output, True)
        with suppress(OSError), os.fdopen(self._output, "wb") as output:
            while data := backlog.get():
                output.write(data)
                output.flush()
                if not _CAN_WAIT_ON_PIPES and not self._first_was_read:
                    with suppress(OSError):
                        os.fsync(self._output)  # On Windows, this waits until the other end has read it all.
                    self._first_was_read = True


def has_data(descriptor: int) -> bool:
    """This function tells whether a read from a pipe would return at once. It needs POSIX."""
    poll = select.poll()
    poll.register(descriptor, select.POLLIN)
    return bool(poll.poll(0))


def _copy(descriptor: int, target: socket.socket) -> None:
    with suppress(OSError), target, os.fdopen(descriptor, "rb", buffering=0) as source:
        while data := source.read(READ_BYTES):
            target.sendall(data)


def framed(payload: bytes) -> bytes:
    """This function puts a payload's length before it."""
    return _LENGTH.pack(len(payload)) + payload


class FrameReader:
    """A `FrameReader` finds the `framed` payloads in a stream. One of more than `limit` bytes raises `ValueError`."""

    def __init__(self, limit: int = 1 << 32) -> None:
        self._limit = limit
        self._unread = b""

    def feed(self, data: bytes) -> list[bytes]:
        """This method returns the payloads that `data` completes."""
        if not self._unread and int.from_bytes(data[:_HEADER], "little") == len(data) - _HEADER:
            return [data[_HEADER:]]  # Most reads bring one whole frame.
        data, start, payloads = self._unread + data, 0, []
        while len(data) - start >= _HEADER:
            (length,) = _LENGTH.unpack_from(data, start)
            if length > self._limit:
                raise ValueError(f"a message of {length:,} bytes is over the limit of {self._limit:,}")
            if (end := start + _HEADER + length) > len(data):
                break
            payloads.append(data[end - length : end])
            start = end
        self._unread = data[start:]
        return payloads


def write_all(descriptor: int, data: bytes) -> None:
    """This function is the child's way to write, which waits while the pipe is full."""
    while data:
        data = data[os.write(descriptor, data) :]
