"""This module runs a bot's stream, with one reader and one writer, whether gRPC or a pipe carries it."""

import asyncio
from contextlib import suppress
from typing import Protocol

from hearts_arena.errors import UserError
from hearts_arena.v1 import referee_pb2 as pb
from hearts_server.core.errors import Unavailable
from hearts_server.referee.outbox import Outbox
from hearts_server.referee.referee import Lobby, Referee
from hearts_server.referee.session import Session
from hearts_server.system.lifetime import background

_LAST_WRITE_SECONDS = 2.0


class Stream(Protocol):
    """A stream carries the protocol's messages. `ended` says what it may mean that the bot's side has ended."""

    ended: str

    async def read(self) -> pb.PlayRequest | None:
        """This method returns None at the end, and raises `UserError` for what is no message."""

    async def write(self, response: bytes) -> None:
        """This method takes an encoded `PlayResponse`, and raises `ConnectionError` if the bot has gone."""


async def play_over(stream: Stream, first: pb.PlayRequest | None, referee: Referee, lobby: Lobby, token: str) -> None:
    """This function serves a stream whose `first` message has been read. It raises what the stream should end with."""
    if first is None:
        raise UserError(f"no Hello came: {stream.ended}")
    if not first.HasField("hello"):
        raise UserError("the first message of a stream must be a Hello")
    session, outbox = await referee.connect(lobby, token, first.hello)
    try:
        async with background() as tasks:
            tasks.start(_read(stream, referee, session, outbox))
            writer = tasks.start(_write(stream, session, outbox))
            await outbox.closed.wait()
            await asyncio.wait([writer], timeout=_LAST_WRITE_SECONDS)
    finally:
        session.detach(outbox, None)
    if outbox.error is not None:
        raise outbox.error


async def _read(stream: Stream, referee: Referee, session: Session, outbox: Outbox) -> None:
    try:
        while (request := await stream.read()) is not None and outbox is session.outbox:
            session.receive(request)
            if referee.inline.busy:
                referee.run_inline()
        # A bot that has asked to leave may close its side and wait for the last results.
        if session.online or session.games:
            raise Unavailable(stream.ended)
    except UserError as error:
        session.detach(outbox, error)


async def _write(stream: Stream, session: Session, outbox: Outbox) -> None:
    with suppress(ConnectionError):  # The peer has gone, which the reader finds as well.
        while not outbox.closed.is_set() or outbox.parts:
            await outbox.ready.wait()
            if response := session.next_response(outbox):
                await stream.write(response)
            outbox.writing = False
