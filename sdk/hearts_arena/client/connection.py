"""This module keeps a bot's `Play` stream open, and dials again whenever it breaks."""

from __future__ import annotations

import asyncio
import math
import random
import secrets
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any

import grpc

from hearts_arena.client.endpoint import Endpoint
from hearts_arena.errors import UserError
from hearts_arena.protocol.answers import as_request
from hearts_arena.protocol.replies import Reply
from hearts_arena.v1 import referee_pb2 as pb

FIRST_CONTACT_SECONDS = 4.0  # Lets a bot and its referee be started together.
GRACE_SECONDS = 30.0  # How long the referee keeps a lost seat, and so how long a leaving bot tries to get back.
_WELCOME_SECONDS = 10.0
_SHORT_WELCOME_SECONDS = 4.0  # When another node is known to answer.
_MISSED_HEARTBEATS = 3
_SAME_NODE_SECONDS = 2.0  # How long a node that has our games gets to come back, as through a proxy that reloads.
_PROBE_SECONDS = 1.0
_PROBED_AT_ONCE = 4
_PLAY = f"/{pb.DESCRIPTOR.services_by_name['RefereeService'].full_name}/Play"
_WORTH_RETRYING = (
    grpc.StatusCode.UNAVAILABLE,
    grpc.StatusCode.CANCELLED,
    grpc.StatusCode.INTERNAL,
    grpc.StatusCode.UNKNOWN,
    grpc.StatusCode.DEADLINE_EXCEEDED,
)


class Connection:
    """A `Connection` is the network's side of a bot.

    It calls `on_response` with each encoded `PlayResponse`, and must then be given to `note` each event of it that is
    no prompt. It calls `on_lost` with the cause each time that it dials again.
    """

    def __init__(
        self,
        endpoint: Endpoint,
        hello: pb.Hello,
        awaited_games: Callable[[], Iterable[str]],
        on_response: Callable[[bytes], None],
        on_lost: Callable[[str], None],
    ) -> None:
        self._nodes = _Nodes(endpoint)
        self._hello = pb.Hello(bot=hello.bot, version=hello.version, ladder=hello.ladder, params=hello.params)
        self._hello.instance_id = secrets.token_hex(16)
        self._awaited_games = awaited_games
        self._on_response = on_response
        self._on_lost = on_lost
        self._capacity = 1
        self._resigning = False
        self._replies: list[Reply] = []
        self._running: set[str] = set()
        self._is_welcome = False
        self._last_event_at = 0.0
        self._silence_allowed = math.inf
        self._ready = asyncio.Event()

    def answer(self, replies: list[Reply]) -> None:
        self._replies += replies
        self._ready.set()

    def note(self, event: pb.Event) -> None:
        """This method learns from an event which games are running, and where else to dial."""
        match event.WhichOneof("kind"):
            case "welcome":
                self._is_welcome = True
                self._running = set(event.welcome.game_ids)
                self._silence_allowed = _MISSED_HEARTBEATS * event.welcome.heartbeat_seconds or math.inf
                self._nodes.learn(event.welcome.fallback_addresses)
            case "heartbeat" if event.heartbeat.fallback_addresses:
                self._nodes.learn(event.heartbeat.fallback_addresses)
            case "game_started":
                self._running.add(event.game_started.game_id)
            case "game_over" | "voided":
                self._running.discard(event.game_over.game_id or event.voided.game_id)
            case "move":
                self._nodes.told_to_move(event.move.address)

    def set_capacity(self, games: int) -> None:
        """This method asks for this many games at once. 0 is final: the connection ends after the running games."""
        if self._capacity and games != self._capacity:
            self._capacity = games
            self._ready.set()

    def resign(self) -> None:
        """This method gives up the running games and ends the connection."""
        self._resigning = True
        self._capacity = 0
        self._ready.set()

    async def run(self) -> None:
        """This method returns when the bot has left or the referee has no more games. A refusal is a `UserError`."""
        nodes, failures, lost_at = self._nodes, 0, time.monotonic()
        while True:
            # Running games are on the current node. It is left only if it fails just after another has answered,
            # which shows that the trouble is the node's and not our own network's.
            may_leave = failures > 0 and (
                not self._running or time.monotonic() - self._last_event_at > _SAME_NODE_SECONDS
            )
            other = await nodes.reachable_other() if may_leave else None
            self._is_welcome, self._silence_allowed = False, _SHORT_WELCOME_SECONDS if other else _WELCOME_SECONDS
            if (problem := await self._attempt(nodes.current)) is None:
                return
            if self._resigning or (not self._capacity and not any(self._awaited_games())):
                return
            failures += 1
            if self._is_welcome:
                failures, lost_at = 1, time.monotonic()
                if nodes.moving_to is not None and not self._running:
                    nodes.move()
                    failures = 0
                else:
                    self._on_lost(str(problem))
            elif other is not None:
                nodes.current, nodes.moving_to, failures = other, None, 0
            elif time.monotonic() - lost_at > self._retry_seconds():
                raise problem
            await asyncio.sleep(_backoff(failures))

    def _retry_seconds(self) -> float:
        if not self._last_event_at:
            return FIRST_CONTACT_SECONDS
        return math.inf if self._capacity else GRACE_SECONDS

    async def _attempt(self, endpoint: Endpoint) -> UserError | None:
        """This method returns None when the stream ends with OK, or else why to dial again. It raises a refusal."""
        try:
            await self._stream(endpoint)
        except grpc.RpcError as error:
            if error.code() not in _WORTH_RETRYING:
                raise endpoint.explain(error) from None
            return endpoint.explain(error)
        except TimeoutError:
            return UserError(f"cannot reach {endpoint.server}: it does not answer")
        return None

    async def _stream(self, endpoint: Endpoint) -> None:
        """This method returns when the referee ends the stream with OK, and raises `TimeoutError` on silence."""
        dialled = time.monotonic()
        async with endpoint.aio_channel() as channel:
            # The generated stub would decode what is only to be passed on.
            call: Any = channel.stream_stream(_PLAY)(metadata=endpoint.metadata)
            reader = asyncio.create_task(self._read(call))
            writer = asyncio.create_task(self._write(call))
            try:
                silent_checks = 0
                while not (await asyncio.wait([reader], timeout=0.5))[0]:
                    # Twice, so that waking from our own stall is not mistaken for the referee's silence.
                    silent = time.monotonic() - max(dialled, self._last_event_at) > self._silence_allowed
                    silent_checks = silent_checks + 1 if silent or self._resigning else 0
                    if silent_checks > 1:
                        raise TimeoutError
                reader.result()
            finally:
                reader.cancel()
                writer.cancel()
                await asyncio.gather(reader, writer, return_exceptions=True)

    async def _read(self, call: Any) -> None:
        while (response := await call.read()) is not grpc.aio.EOF:
            self._last_event_at = time.monotonic()
            self._on_response(response)
            if self._replies:
                await asyncio.sleep(0)  # The writer goes first, since the game waits for it.

    async def _write(self, call: Any) -> None:
        """This method is the stream's only writer, since overlapping writes raise. Its errors show in the reader."""
        hello = pb.PlayRequest(hello=self._hello)
        hello.hello.capacity = announced = self._capacity
        hello.hello.game_ids.extend(self._awaited_games())
        self._replies.clear()  # The referee asks again for those that it still needs.
        await call.write(hello.SerializeToString())
        while not self._resigning:
            if self._replies:
                replies, self._replies = self._replies, []
                await call.write(as_request(replies))
            if announced != self._capacity:
                announced = self._capacity
                await call.write(pb.PlayRequest(capacity=pb.Capacity(games=announced)).SerializeToString())
            await self._ready.wait()
            self._ready.clear()
        await call.write(pb.PlayRequest(resign=pb.Resign()).SerializeToString())


class _Nodes:
    """`_Nodes` holds the server's known nodes, of which `current` is the one to dial.

    The address that the user gave is never forgotten, since it may be a proxy.
    """

    def __init__(self, given: Endpoint) -> None:
        self.current = self._given = given
        self.moving_to: Endpoint | None = None
        self._others: list[Endpoint] = []

    def learn(self, addresses: Iterable[str]) -> None:
        self._others = [self.current, *filter(None, map(self._at, addresses))]

    def told_to_move(self, address: str) -> None:
        self.moving_to = self._at(address)

    def move(self) -> None:
        self.current, self.moving_to = self.moving_to or self.current, None

    async def reachable_other(self) -> Endpoint | None:
        """This method returns another node that answers now, if there is one."""
        others = [each for each in dict.fromkeys([self._given, *self._others]) if each != self.current]
        probes = [
            asyncio.create_task(_probe(each)) for each in random.sample(others, min(len(others), _PROBED_AT_ONCE))
        ]
        try:
            for probe in asyncio.as_completed(probes):
                if reached := await probe:
                    return reached
            return None
        finally:
            for each in probes:
                each.cancel()
            await asyncio.gather(*probes, return_exceptions=True)

    def _at(self, address: str) -> Endpoint | None:
        with suppress(UserError):
            return self._given.at(address)
        return None


def _backoff(failures: int) -> float:
    """This function returns the wait before a retry. It is random, so that a dead node's bots do not dial at once."""
    return min(0.025 * 2.0 ** min(failures, 10), 2.0) * (1 - random.random() / 2)


async def _probe(endpoint: Endpoint) -> Endpoint | None:
    async with endpoint.aio_channel() as channel:
        with suppress(TimeoutError):
            async with asyncio.timeout(_PROBE_SECONDS):
                await channel.channel_ready()
            return endpoint
    return None
