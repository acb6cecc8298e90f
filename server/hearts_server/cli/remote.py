"""Single calls to a server."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import grpc
from google.protobuf.message import Message

from hearts_arena.client.endpoint import Endpoint

_TIMEOUT_SECONDS = 15.0


class Remote:
    def __init__(self, endpoint: Endpoint, channel: grpc.Channel) -> None:
        self.endpoint = endpoint
        self.channel = channel

    def call(self, method: Any, request: Message) -> Any:
        """Calls a method of a stub on `channel`, with the token. Raises `UserError`."""
        try:
            return method(request, metadata=self.endpoint.metadata, timeout=_TIMEOUT_SECONDS)
        except grpc.RpcError as error:
            raise self.endpoint.explain(error) from None


@contextmanager
def dial(endpoint: Endpoint) -> Iterator[Remote]:
    with endpoint.channel() as channel:
        yield Remote(endpoint, channel)


def as_dict(message: Message) -> dict[str, Any]:
    """A message of plain fields, with its zeros, and with 64-bit numbers still numbers."""
    return {field.name: getattr(message, field.name) for field in message.DESCRIPTOR.fields}
