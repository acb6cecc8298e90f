"""This module makes single calls to a server, through the protocol's typed stubs."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Protocol, TypeVar

from google.protobuf.message import Message

from hearts_arena.client.endpoint import Endpoint
from hearts_server.cli.support.output import Json
from hearts_server.cli.support.slow_links import pulse

if TYPE_CHECKING:
    import grpc

_TIMEOUT_SECONDS = 15.0
_PAGE_TIMEOUT_SECONDS = 600.0  # A page can be some MiB. Pings notice a dead server long before.
_HEALTH_CHECK = "/grpc.health.v1.Health/Check"
_PAGE_SIZE = 1000


class _AsksForPage(Protocol):
    page_size: int
    page_token: str


class _IsPage(Protocol):
    next_page_token: str


_Request = TypeVar("_Request")
_Response = TypeVar("_Response")
_PageRequest = TypeVar("_PageRequest", bound=_AsksForPage)
_Page = TypeVar("_Page", bound=_IsPage)


class Remote:
    """A `Remote` is a channel to a server, with a stub for each service.

    A call is written as `remote.call(remote.ladder.GetLadder, GetLadderRequest())`. It carries the endpoint's token,
    and a failure raises `UserError`. The caller must pass what a user typed through `printable`, since an argument can
    hold bytes that are not text, which protobuf refuses.
    """

    def __init__(self, endpoint: Endpoint, channel: grpc.Channel) -> None:
        from hearts_arena.v1 import admin_pb2_grpc, bots_pb2_grpc, contest_pb2_grpc, course_pb2_grpc, ladder_pb2_grpc

        self.endpoint = endpoint
        self.admin = admin_pb2_grpc.AdminServiceStub(channel)
        self.bots = bots_pb2_grpc.BotServiceStub(channel)
        self.contest = contest_pb2_grpc.ContestServiceStub(channel)
        self.course = course_pb2_grpc.CourseServiceStub(channel)
        self.ladder = ladder_pb2_grpc.LadderServiceStub(channel)
        self._health: grpc.UnaryUnaryMultiCallable[bytes, bytes] = channel.unary_unary(_HEALTH_CHECK)

    def call(
        self,
        method: grpc.UnaryUnaryMultiCallable[_Request, _Response],
        request: _Request,
        timeout: float | None = _TIMEOUT_SECONDS,
    ) -> _Response:
        """This method makes one call. A call that may read a whole log should have no `timeout`."""
        with self._explained():
            return method(request, timeout, self.endpoint.metadata)

    def round_trip(self) -> None:
        """This method makes the smallest call that there is. Any failure will show in the call that it runs beside."""
        import grpc

        with suppress(grpc.RpcError):
            self._health(b"", _TIMEOUT_SECONDS)

    def send_pulse(self) -> None:
        """This method lets the server hear from this end, and waits for no answer."""
        self._health.future(b"", _TIMEOUT_SECONDS).add_done_callback(lambda call: None)

    def pages(
        self, method: grpc.UnaryUnaryMultiCallable[_PageRequest, _Page], request: _PageRequest
    ) -> Iterator[_Page]:
        """This method yields each page of a list, and there is always a first. It changes `request` as it goes."""
        request.page_size = request.page_size or _PAGE_SIZE
        while True:
            page = self.call(method, request, _PAGE_TIMEOUT_SECONDS)
            yield page
            if not page.next_page_token:
                return
            request.page_token = page.next_page_token

    def download(
        self, method: grpc.UnaryStreamMultiCallable[_Request, _Response], request: _Request
    ) -> Iterator[_Response]:
        with self._explained():
            yield from method(request, None, self.endpoint.metadata)

    def upload(
        self, method: grpc.StreamUnaryMultiCallable[_Request, _Response], parts: Iterator[_Request], timeout: float
    ) -> _Response:
        with self._explained():
            return method(parts, timeout, self.endpoint.metadata)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        import grpc

        try:
            yield
        except grpc.RpcError as error:
            raise self.endpoint.explain(error) from None


@contextmanager
def dial(endpoint: Endpoint) -> Iterator[Remote]:
    with endpoint.channel() as channel, pulse((remote := Remote(endpoint, channel)).send_pulse):
        yield remote


def as_json(message: Message) -> Json:
    """This function turns a message into plain values.

    Unlike protobuf's own JSON, it keeps zeros, leaves 64-bit numbers as numbers, and writes an enum's value as a word.
    """
    plain: Json = {}
    for field in message.DESCRIPTOR.fields:
        value = getattr(message, field.name)
        if isinstance(value, Message):
            plain[field.name] = as_json(value) if message.HasField(field.name) else None
        elif isinstance(value, str | int | float):
            plain[field.name] = _plain(message, field.name, value)
        else:
            plain[field.name] = [_plain(message, field.name, each) for each in value]
    return plain


def enum_word(message: Message, field: str) -> str:
    """This function returns the value of an enum field as a word, such as "no_entry" for GRADE_STATUS_NO_ENTRY."""
    return str(_plain(message, field, getattr(message, field)))


def _plain(message: Message, field: str, value: object) -> object:
    enum = message.DESCRIPTOR.fields_by_name[field].enum_type
    if enum is None or not isinstance(value, int):
        return as_json(value) if isinstance(value, Message) else value
    names = enum.values_by_number
    return names.get(value, names[0]).name.removeprefix(names[0].name.removesuffix("UNSPECIFIED")).lower()
