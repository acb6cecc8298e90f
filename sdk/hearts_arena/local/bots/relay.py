"""This module is the small gRPC server on this machine to which a bot.toml's program connects."""

import socket
import threading
from collections import deque
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import Any

import grpc
from google.protobuf.message import DecodeError

from hearts_arena.client.endpoint import Endpoint
from hearts_arena.v1 import referee_pb2 as pb

HEARTBEAT_SECONDS = 5.0
_PLAY = "/hearts_arena.v1.RefereeService/Play"
_HEARTBEAT = pb.PlayResponse(events=[pb.Event(heartbeat=pb.Heartbeat())]).SerializeToString()
_MOST_CALLS = 128
_OPTIONS = [
    ("grpc.so_reuseport", 0),
    # Without these, clients that send keep-alive pings are dropped.
    ("grpc.keepalive_permit_without_calls", 1),
    ("grpc.http2.min_ping_interval_without_data_ms", 0),
    ("grpc.http2.max_ping_strikes", 0),
]


class Stream:
    """A `Stream` is one `Play` call, which was made with `token`."""

    def __init__(self, token: str) -> None:
        self.token = token
        self.outbox: SimpleQueue[bytes | tuple[grpc.StatusCode, str]] = SimpleQueue()

    def send(self, response: bytes) -> None:
        self.outbox.put(response)

    def end(self, code: grpc.StatusCode = grpc.StatusCode.OK, cause: str = "") -> None:
        self.outbox.put((code, cause))


class Relay(grpc.GenericRpcHandler):
    """A `Relay` gathers the requests of `Play` calls on its own threads, and makes `fileno` readable when any come.

    A call must have `token`, unless that is empty. Calls of other methods are passed on to `upstream`.
    """

    def __init__(self, token: str, upstream: Endpoint | None) -> None:
        self._token = token
        self._upstream = upstream
        self._arrivals: deque[tuple[Stream, pb.PlayRequest | None]] = deque()
        self._woken, self._wake = socket.socketpair()
        self._server = grpc.server(ThreadPoolExecutor(_MOST_CALLS), [self], options=_OPTIONS)
        self.address = f"127.0.0.1:{self._server.add_insecure_port('127.0.0.1:0')}"
        self._server.start()

    def fileno(self) -> int:
        return self._woken.fileno()

    def take(self) -> list[tuple[Stream, pb.PlayRequest | None]]:
        """This method returns the requests that have come, with None where a stream has ended."""
        self._woken.recv(1 << 16)
        return [self._arrivals.popleft() for _ in range(len(self._arrivals))]

    def close(self) -> None:
        self._server.stop(0).wait()
        self._woken.close()
        self._wake.close()

    def service(self, details: grpc.HandlerCallDetails) -> Any:
        if details.method == _PLAY:
            return grpc.stream_stream_rpc_method_handler(self._play)
        if (upstream := self._upstream) is None:
            return None
        return grpc.stream_stream_rpc_method_handler(lambda *call: _passed_on(upstream, details.method, *call))

    def _play(self, requests: Iterator[bytes], context: Any) -> Iterator[bytes]:
        token = dict(context.invocation_metadata()).get("authorization", "").split()[-1:]
        if self._token and token != [self._token]:
            cause = "send HEARTS_TOKEN in the metadata, as `authorization: Bearer TOKEN`"
            context.abort(grpc.StatusCode.UNAUTHENTICATED, cause)
        context.send_initial_metadata(())  # Some clients wait for the headers before they write.
        stream = Stream("".join(token))
        if not context.add_callback(stream.end):
            return
        threading.Thread(target=self._read, args=[stream, requests], daemon=True).start()
        while True:
            try:
                item = stream.outbox.get(timeout=HEARTBEAT_SECONDS - 1)
            except Empty:
                item = _HEARTBEAT
            if isinstance(item, tuple):
                context.set_code(item[0])
                context.set_details(item[1])
                return
            yield item

    def _read(self, stream: Stream, requests: Iterator[bytes]) -> None:
        try:
            with suppress(grpc.RpcError):
                for request in requests:
                    self._arrive(stream, pb.PlayRequest.FromString(request))
        except DecodeError:
            stream.end(grpc.StatusCode.INVALID_ARGUMENT, "a message could not be read as a PlayRequest")
        self._arrive(stream, None)

    def _arrive(self, stream: Stream, request: pb.PlayRequest | None) -> None:
        self._arrivals.append((stream, request))
        with suppress(OSError):
            self._wake.send(b"\0")


def _passed_on(upstream: Endpoint, method: str, requests: Iterator[bytes], context: Any) -> Iterator[bytes]:
    """This function makes a call for the program, which may read the standings at the address where it plays."""
    metadata = [item for item in context.invocation_metadata() if item[0] == "authorization"]
    with upstream.channel() as channel:
        invoke: Any = channel.stream_stream(method)
        call = invoke(requests, metadata=tuple(metadata))
        context.add_callback(call.cancel)
        try:
            yield from call
        except grpc.RpcError as error:
            context.abort(error.code(), error.details() or "")
