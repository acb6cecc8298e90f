"""This module runs a bot that is a gRPC client, through a relay on this machine."""

import math
import secrets
import subprocess
import time
from collections import deque
from collections.abc import Iterable

import grpc

from hearts_arena.client.pacing import Pacer
from hearts_arena.loading.source import BotSource
from hearts_arena.local.bots.command import CommandProcess
from hearts_arena.local.bots.process import START_SECONDS, Entry, ended, start_command
from hearts_arena.local.bots.relay import HEARTBEAT_SECONDS, Relay, Stream
from hearts_arena.local.inside.watchdog import SLACK_SECONDS
from hearts_arena.local.messages import Ended, Failed, Message, Ready
from hearts_arena.protocol.lines import MAY_USE_LINES
from hearts_arena.protocol.replies import Mistake, Reply
from hearts_arena.v1 import referee_pb2 as pb

_STANDARD_ERROR = 2
_MAX_ERROR = 4000
_CLOSED = "the bot's side of the stream has ended"


class GrpcProcess(CommandProcess):
    """A `GrpcProcess` plays the referee's part on the bot's stream, and lets the bot resume it.

    At home the bot gets its prompts in batches that it has shown it can afford, and each is charged a share of its
    batch, so a bot that meets the clock at one table meets it at many. With an `entry` on a server, whose clocks run
    regardless, nothing is held back. `hello` and `token` are those that the bot has sent.
    """

    def __init__(self, source: BotSource, tables: int, entry: Entry | None) -> None:
        self.hello: pb.Hello | None = None
        self.token = secrets.token_hex(16) if entry is None else entry.server.token
        self.has_resigned = False
        self.capacity = 0
        self._name = source.name
        self._is_at_home = entry is None
        self._relay = Relay(self.token, entry.server if entry else None)
        environment = source.environment(self._relay.address, self.token, tables)
        if entry is not None:
            environment |= source.line_environment(entry.bot, entry.version) | {"HEARTS_LADDER": entry.ladder}
        try:
            streams = {"stdin": subprocess.DEVNULL, "stdout": _STANDARD_ERROR}
            self.tree = start_command(source, environment, **streams)
        except BaseException:
            self._relay.close()
            raise
        self._stream: Stream | None = None
        self._streams: set[Stream] = set()
        self._welcome: pb.Event | None = None
        self._games: dict[str, list[pb.Event]] = {}  # These are what a new stream is told again.
        self._waiting: deque[pb.Event] = deque()
        self._open: dict[str, pb.Event] = {}
        self._answers: list[pb.Answer] = []
        self._pacer = Pacer(tables)
        self._asked_at = self._wanted_games_at = time.monotonic()
        self._deadline = math.inf

    def fileno(self) -> int:
        return self._relay.fileno()

    def send(self, response: bytes, clocks_started: float | None) -> None:
        events = [event for event in pb.PlayResponse.FromString(response).events if self._note(event)]
        self._write([*events, *self._next_prompts()])

    def read(self) -> list[Message]:
        messages: list[Message] = []
        for stream, request in self._relay.take():
            if request is None:
                self._closed(stream)
            elif request.HasField("hello") or stream not in self._streams:
                messages += self._greet(stream, request)
            elif stream is self._stream:
                self._hear(request)
        if self._answers and not (self._is_at_home and self._open):
            messages += self._replies()
            self._write(self._next_prompts())
        return messages

    def check(self, now: float) -> list[Message]:
        never_worked = self.hello is None
        if (status := self.tree.status()) is not None:
            moment = f". {MAY_USE_LINES}" if never_worked and not status else " before the games were over"
            return [ended(f"the command of {self._name}", status, moment, never_worked)]
        if not self._is_at_home:
            return []
        if self.has_resigned:
            return [Ended(f"{self._name} resigned")]
        if self._open and now > self._deadline:
            return [*self._replies(), Ended(f"{self._name} did not answer in time", hung=True)]
        if self._games or (self.capacity and self._stream) or (self._welcome and not self._allowance):
            self._wanted_games_at = now
        elif now - self._wanted_games_at > START_SECONDS:
            text = f"{self._name} has not asked for a game in {START_SECONDS:g} s. Try `hearts check` on it"
            return [Ended(text, never_worked=True)]
        return []

    def dismiss(self, at_once: bool) -> None:
        for stream in self._streams:
            stream.end()

    def kill(self) -> None:
        super().kill()
        self._relay.close()

    @property
    def _allowance(self) -> float:
        return self._welcome.welcome.clock.allowance_seconds if self._welcome else 0

    def _note(self, event: pb.Event) -> bool:
        """This method keeps what it must of an event, and returns whether the bot is to have the event now."""
        match event.WhichOneof("kind"):
            case "prompt":
                self._waiting.append(event)
                return False
            case "welcome":
                is_first, self._welcome = self._welcome is None, event
                event.welcome.heartbeat_seconds = HEARTBEAT_SECONDS
                del event.welcome.fallback_addresses[:]
                self._pacer.set_terms(self._allowance or None, event.welcome.max_capacity)
                for stream in self._streams if is_first else ():
                    self._catch_up(stream)
                return False
            case "game_started":
                self._games[event.game_started.game_id] = [event]
            case "round_over":
                self._games.get(event.round_over.game_id, [])[1:] = [event]
            case "fault":
                self._open.pop(event.fault.game_id, None)
            case "game_over" | "voided":
                self._open.pop(game_id := event.game_over.game_id or event.voided.game_id, None)
                self._games.pop(game_id, None)
            case "move" | "heartbeat":
                return False
        return True

    def _next_prompts(self) -> list[pb.Event]:
        if self._is_at_home and self._open:
            return []
        count = min(len(self._waiting), self._pacer.capacity) if self._is_at_home else len(self._waiting)
        prompts = [self._waiting.popleft() for _ in range(count)]
        if prompts and not self._open:
            self._asked_at = time.monotonic()
            longest = max(each.prompt.seconds_left for each in prompts) + (count - 1) * self._allowance
            self._deadline = self._asked_at + longest + SLACK_SECONDS if self._allowance else math.inf
        self._open.update((each.prompt.game_id, each) for each in prompts)
        return prompts

    def _write(self, events: Iterable[pb.Event], stream: Stream | None = None) -> None:
        if (stream := stream or self._stream) and (response := pb.PlayResponse(events=events)).events:
            stream.send(response.SerializeToString())

    def _greet(self, stream: Stream, request: pb.PlayRequest) -> list[Message]:
        """This method takes a new stream. A second instance of the bot is welcomed, but gets no games."""
        if stream in self._streams or not request.HasField("hello"):
            stream.end(grpc.StatusCode.INVALID_ARGUMENT, "a stream must have one Hello, as its first message")
            return []
        hello, earlier = request.hello, self.hello
        self._streams.add(stream)
        if self._stream is None or (earlier and hello.instance_id and hello.instance_id == earlier.instance_id):
            if self._stream is not None:
                self._stream.end(grpc.StatusCode.ABORTED, "the same instance has connected again")
            self._stream, self.hello, self.token = stream, hello, stream.token
            self.capacity = hello.capacity if hello.HasField("capacity") else 1
        self._catch_up(stream)
        return [] if earlier else [Ready()]

    def _catch_up(self, stream: Stream) -> None:
        if self._welcome is not None:
            is_playing = stream is self._stream
            self._welcome.welcome.game_ids[:] = self._games if is_playing else ()
            repeated = [*(event for game in self._games.values() for event in game), *self._open.values()]
            self._write([self._welcome, *repeated * is_playing], stream)

    def _closed(self, stream: Stream) -> None:
        # A bot that has asked to leave may close its side, and wait for the last results.
        if stream is not self._stream or self.capacity or self._games:
            stream.end(grpc.StatusCode.UNAVAILABLE, _CLOSED)
            self._streams.discard(stream)
            self._stream = None if stream is self._stream else self._stream

    def _hear(self, request: pb.PlayRequest) -> None:
        for answer in request.answers.answers:
            if (event := self._open.get(answer.game_id)) and event.prompt.decision_id == answer.decision_id:
                del self._open[answer.game_id]
                self._answers.append(answer)
        if request.HasField("capacity"):
            self.capacity = request.capacity.games
        self.has_resigned = self.has_resigned or request.HasField("resign")

    def _replies(self) -> list[Message]:
        answers, self._answers, now = self._answers, [], time.monotonic()
        spent, self._asked_at = now - self._asked_at, now
        self._pacer.spent(spent, len(answers), passing=False)
        self._pacer.review()
        failures = [Failed(each.game_id, each.error[:_MAX_ERROR]) for each in answers if each.error]
        replies: list[Reply] = [
            (a.game_id, a.decision_id, a.cards[:], Mistake(a.error) if a.error else None, spent / len(answers), 1)
            for a in answers
        ]
        return [*failures, replies]
