"""This module serves the `Play` stream of referee.proto."""

import asyncio
from typing import Any

import grpc
from google.protobuf.message import DecodeError

from hearts_arena.errors import UserError
from hearts_arena.v1 import referee_pb2 as pb
from hearts_server.core.errors import Unavailable
from hearts_server.referee.referee import Lobby, Referee
from hearts_server.referee.streams import play_over
from hearts_server.rpc.calls import Context, caller_of

HELLO_SECONDS = 10.0
MAX_MESSAGE_BYTES = 4 << 20
_SERVICE = pb.DESCRIPTOR.services_by_name["RefereeService"].full_name


class RefereeService:
    def __init__(self, referee: Referee, lobby: Lobby) -> None:
        self._referee = referee
        self._lobby = lobby

    def add_to(self, server: grpc.aio.Server) -> None:
        """This method does without the generated code, whose responses would have to be decoded and encoded again."""
        play: dict[str, Any] = {"Play": grpc.stream_stream_rpc_method_handler(self.Play, pb.PlayRequest.FromString)}
        server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler(_SERVICE, play)])

    async def Play(self, requests: object, context: Context) -> None:
        await context.send_initial_metadata(())  # Some clients wait for the headers before they write.
        stream = _GrpcStream(context)
        try:
            first = await asyncio.wait_for(stream.read(), HELLO_SECONDS)
        except TimeoutError:
            raise Unavailable(f"no Hello came within {HELLO_SECONDS:g} s") from None
        await play_over(stream, first, self._referee, self._lobby, caller_of(context).token)


class _GrpcStream:
    ended = (
        f"the bot's side of the stream has ended, or it sent a message over the limit of {MAX_MESSAGE_BYTES >> 20} MiB"
    )

    def __init__(self, context: Context) -> None:
        self._context = context

    async def read(self) -> pb.PlayRequest | None:
        try:
            request = await self._context.read()
        except DecodeError:
            raise UserError("a message could not be read as a PlayRequest") from None
        except grpc.aio.BaseError:
            return None
        return request if isinstance(request, pb.PlayRequest) else None

    async def write(self, response: bytes) -> None:
        try:
            await self._context.write(response)
        except grpc.aio.BaseError:
            raise ConnectionError from None
