"""This module plays a bot on a server, for `hearts connect`. It joins the bot's process to a `Connection`."""

from __future__ import annotations

import asyncio
import math
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Protocol

from hearts_arena import loop as event_loop
from hearts_arena.client.connection import Connection
from hearts_arena.client.endpoint import Endpoint
from hearts_arena.client.pacing import Pacer
from hearts_arena.errors import UserError
from hearts_arena.loading.source import BotSource
from hearts_arena.local.bots.grpc_client import GrpcProcess
from hearts_arena.local.bots.poller import Poller
from hearts_arena.local.bots.process import CHECK_SECONDS, BotProcess, Entry
from hearts_arena.local.bots.starting import start_bot
from hearts_arena.local.faults import FaultReporter
from hearts_arena.local.messages import Ended, Failed, Load, Message, Note, Ready
from hearts_arena.processes.cores import CoreBinding
from hearts_arena.protocol.replies import Reply
from hearts_arena.v1 import referee_pb2 as pb

_PASS = pb.DECISION_PASS
_QUICK_SECONDS = 0.0005
_ANSWER_MILLISECONDS = 2
_CORE_SECONDS = 0.5


class Listener(Protocol):
    """A `Listener` is told what the author may want to know."""

    def starting(self, hello: pb.Hello) -> None:
        """This method is told the names under which the bot plays, which a gRPC client chooses for itself."""

    def heard(self, event: pb.Event) -> None:
        """This method gets every event but a prompt, a game's start, a round's end or a heartbeat."""

    def lost(self, cause: str) -> None:
        """This method is called when the connection breaks, before it is dialled again."""

    def lost_games(self, games: int) -> None:
        """This method is called when games turn out to have ended while the connection was broken."""


@dataclass(slots=True)
class _Game:
    """A `_Game` has a running game's latest decision, and the bot's `answer` to it once there is one.

    While the decision is open, `asked_in` is the encoded response that has its prompt.
    """

    decision: int = 0
    is_pass: bool = False
    asked_in: bytes = b""
    answer: Reply | None = None
    rounds_told: int = 0


class RemotePlay:
    """A `RemotePlay` plays up to `tables` games at once, until it is asked to leave or has started `games` of them.

    The bot is told each event once, however often a resumed stream repeats it.
    """

    def __init__(
        self,
        source: BotSource,
        endpoint: Endpoint,
        hello: pb.Hello,
        listener: Listener,
        reporter: FaultReporter,
        tables: int,
        games: int | None,
    ) -> None:
        self._start = partial(
            start_bot, Load(source), tables, {}, Entry(endpoint, hello.ladder, hello.bot, hello.version)
        )
        self._endpoint, self._hello = endpoint, hello
        self._listener, self._reporter = listener, reporter
        self._pacer = Pacer(tables)
        self._games_left = math.inf if games is None else games
        self._games: dict[str, _Game] = {}
        self._awaited: set[str] = set()  # These are running, or over and not yet rated.
        self._welcome: pb.Event | None = None
        self._loop = event_loop.new_loop()
        self._poller = Poller()
        self._await_answer = partial(self._poller.read, _ANSWER_MILLISECONDS)
        self._binding = CoreBinding()
        self._has_one_quick_game = False
        self._process: BotProcess | None = None
        self._is_ready = self._was_asked_to_leave = False
        self._connection: Connection | None = None
        self._connecting = asyncio.Event()
        self._failure: BaseException | None = None

    def leave(self) -> None:
        """This method makes `run` return once the running games are over. It is safe in a signal handler."""
        with suppress(RuntimeError):  # The loop has closed.
            self._loop.call_soon_threadsafe(self._leave)

    def give_up(self) -> None:
        """This method forfeits the running games, and has `run` raise `KeyboardInterrupt`. It is as safe as `leave`."""
        with suppress(RuntimeError):
            self._loop.call_soon_threadsafe(self._stop, KeyboardInterrupt())

    def run(self) -> None:
        """This method plays until the connection ends, and raises `UserError` on a refusal or if the bot dies."""
        try:
            with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
                runner.run(self._play())
        except BaseException as error:
            self._failure = error
        self._poller.close(at_once=self._failure is not None)
        if self._failure is not None:
            raise self._failure

    async def _play(self) -> None:
        self._launch()
        chores = [asyncio.create_task(chore) for chore in (self._check_often(), self._share_a_core())]
        try:
            await self._connecting.wait()
            if self._connection is not None:
                await self._connection.run()
        finally:
            for chore in chores:
                chore.cancel()
            self._binding.release()
            if self._process is not None:
                self._loop.remove_reader(self._process.fileno())

    def _launch(self) -> None:
        self._binding.release()  # The new process would inherit it.
        self._process, self._is_ready = (process := self._start()), False
        self._poller.add(process, self._hear_bot, lambda: self._loop.remove_reader(process.fileno()))
        self._loop.add_reader(process.fileno(), self._read_bot, self._poller.read)

    def _read_bot(self, read: Callable[[], None]) -> None:
        try:
            read()
        except BaseException as error:
            self._stop(error)
        if type(self._process) is GrpcProcess:
            if self._process.has_resigned:
                self._stop(None)
            self._ask_for_games()

    async def _check_often(self) -> None:
        while True:
            await asyncio.sleep(self._process.check_seconds if self._process else CHECK_SECONDS)
            self._read_bot(self._poller.check)

    async def _share_a_core(self) -> None:
        """With one game and a quick bot, most of the time goes on waking threads that only take turns.

        They then all wait on one core, and the bot's answer is waited for without a turn of the event loop.
        """
        while True:
            await asyncio.sleep(_CORE_SECONDS)
            self._has_one_quick_game = self._pacer.limit == 1 and self._pacer.cost < _QUICK_SECONDS
            self._binding.release()
            core = self._binding.bind() if self._has_one_quick_game and self._games else None
            if self._is_ready and self._process is not None:
                self._process.wait_on(core)

    def _leave(self) -> None:
        self._was_asked_to_leave, self._games_left = True, 0
        if isinstance(self._process, GrpcProcess):
            self._process.tree.interrupt()
        elif self._connection is None:
            self._stop(KeyboardInterrupt())
        self._ask_for_games()

    def _stop(self, failure: BaseException | None) -> None:
        self._failure = self._failure or failure
        if self._connection is not None:
            self._connection.resign()
        self._connecting.set()

    def _ask_for_games(self) -> None:
        if self._connection is not None:
            wanted = self._process.capacity if self._process is not None else 0
            self._connection.set_capacity(int(max(0, min(self._pacer.capacity, self._games_left, wanted))))

    # These methods hear from the bot.

    def _hear_bot(self, message: Message) -> None:
        if isinstance(message, list):
            self._pass_on(message)
            return
        if isinstance(message, Failed):
            self._reporter.failed_in(self._hello.bot, message.game_id, message.trace)
        elif isinstance(message, Note):
            self._reporter.report(message.key, message.text)
        elif isinstance(message, Ready):
            self._is_ready = True
            self._connect() if self._connection is None else self._ask_again()
        elif isinstance(message, Ended):
            self._lose_bot(message)
        self._ask_for_games()

    def _connect(self) -> None:
        endpoint = self._endpoint
        if isinstance(process := self._process, GrpcProcess) and process.hello is not None:
            own = process.hello
            params = own.params or self._hello.params
            self._hello = pb.Hello(bot=own.bot, version=own.version, ladder=own.ladder, params=params)
            endpoint = replace(endpoint, token=process.token)
        self._listener.starting(self._hello)
        self._connection = Connection(
            endpoint, self._hello, self._awaited.copy, self._hear_referee, self._listener.lost
        )
        self._connecting.set()

    def _pass_on(self, replies: list[Reply]) -> None:
        assert self._connection is not None
        wanted = []
        for reply in replies:
            game_id, decision, _, mistake, seconds, among = reply
            game = self._games.get(game_id)
            if game is not None and game.asked_in and game.decision == decision:
                game.asked_in, game.answer = b"", reply
                wanted.append(reply)
                self._pacer.spent(seconds / among, 1, game.is_pass)
                if mistake is not None and mistake.is_illegal:
                    self._reporter.failed_in(self._hello.bot, game_id, mistake.text)
        self._connection.answer(wanted)
        if self._pacer.review():
            self._ask_for_games()

    def _lose_bot(self, ending: Ended) -> None:
        was_client, self._process = isinstance(self._process, GrpcProcess), None
        if ending.hung and not ending.never_worked:
            self._reporter.ended(ending)
            self._launch()
        elif was_client and (self._was_asked_to_leave or ending.status == 0):  # Such a bot may leave when it likes.
            if self._games:
                self._reporter.report("", f"{ending.text}, and forfeits those that it had.")
            self._stop(None)
        else:
            self._stop(UserError(ending.text + "\nIt forfeits its running games." * bool(self._games)))

    def _ask_again(self) -> None:
        """This method gives a new process the prompts that one which hung has left."""
        prompts = [
            event
            for response in {game.asked_in for game in self._games.values()}
            for event in pb.PlayResponse.FromString(response).events
            if (game := self._games.get(event.prompt.game_id)) and game.asked_in == response
        ]
        self._tell_bot(pb.PlayResponse(events=[self._welcome or pb.Event(), *prompts]).SerializeToString())

    # These methods hear from the referee.

    def _hear_referee(self, response: bytes) -> None:
        assert self._connection is not None
        events, games = pb.PlayResponse.FromString(response).events, self._games
        repeats, ended_meanwhile = [], None
        for index, event in enumerate(events):
            prompt = event.prompt
            if game_id := prompt.game_id:
                game = games.get(game_id) or self._begin(game_id)
                if (decision := prompt.decision_id) > game.decision:
                    game.decision, game.asked_in, game.answer = decision, response, None
                    game.is_pass = prompt.decision == _PASS
                    continue
                # Asking the bot twice would disturb its state and its random numbers.
                if game.answer is not None and decision == game.decision:
                    self._connection.answer([game.answer])
                repeats.append(index)
            else:
                self._connection.note(event)
                if not self._note(kind := event.WhichOneof("kind"), event):
                    repeats.append(index)
                elif kind == "welcome":
                    ended_meanwhile = self._awaited.difference(event.welcome.game_ids)
        if repeats:
            news = [event for index, event in enumerate(events) if index not in repeats]
            response = pb.PlayResponse(events=news).SerializeToString()
        if ended_meanwhile:  # Only now, since their closing events may have followed the welcome.
            response += self._give_up_on(ended_meanwhile)
        self._tell_bot(response)

    def _give_up_on(self, game_ids: set[str]) -> bytes:
        """This method forgets games that the referee no longer has, and returns the response that tells the bot."""
        self._awaited -= game_ids
        if unheard := game_ids & self._games.keys():
            self._listener.lost_games(len(unheard))
        for game_id in unheard:
            del self._games[game_id]
        return pb.PlayResponse(
            events=[pb.Event(voided=pb.Voided(game_id=each)) for each in unheard]
        ).SerializeToString()

    def _tell_bot(self, response: bytes) -> None:
        if self._is_ready and self._process is not None and response:
            self._process.send(response, time.monotonic())
            if self._has_one_quick_game and any(game.asked_in for game in self._games.values()):
                self._read_bot(self._await_answer)

    def _note(self, kind: str | None, event: pb.Event) -> bool:
        """This method keeps track of the games, and returns whether the event is new."""
        if kind == "round_over":
            game = self._games.get(event.round_over.game_id)
            if is_new := game is not None and event.round_over.round_number >= game.rounds_told:
                assert game is not None
                game.rounds_told = event.round_over.round_number + 1
            return is_new
        if kind == "game_started":
            return event.game_started.game_id not in self._games and bool(self._begin(event.game_started.game_id))
        if kind == "welcome":
            self._welcome, welcome = event, event.welcome
            self._pacer.set_terms(welcome.clock.allowance_seconds or None, welcome.max_capacity)
            self._ask_for_games()
        elif kind == "fault" and (game := self._games.get(event.fault.game_id)):
            game.asked_in, game.answer = b"", None
        elif kind == "game_over":
            if self._games.pop(event.game_over.game_id, None) is None:
                return False
            if self._welcome is None or not self._welcome.welcome.ladder:
                self._awaited.discard(event.game_over.game_id)
        elif kind in ("rated", "voided"):
            self._games.pop(game_id := event.rated.game_id or event.voided.game_id, None)
            self._awaited.discard(game_id)
        elif kind in ("heartbeat", None):
            return False
        self._listener.heard(event)
        return True

    def _begin(self, game_id: str) -> _Game:
        self._games[game_id] = game = _Game()
        self._awaited.add(game_id)
        self._games_left -= 1
        self._ask_for_games()
        return game
