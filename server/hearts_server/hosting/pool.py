"""This module starts uploads in sandboxes. Each gets a folder, turns on a core, and one connection to the referee."""

from __future__ import annotations

import asyncio
import logging
import secrets
from collections import Counter
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, nullcontext
from dataclasses import replace
from pathlib import Path

from hearts_arena.errors import UserError
from hearts_arena.loading.source import BotSource
from hearts_arena.v1 import referee_pb2 as pb
from hearts_server.core.errors import Forbidden, NotPossible, Unauthenticated, Unavailable
from hearts_server.core.model import HostingStatus
from hearts_server.hosting.cores import Cores
from hearts_server.hosting.hosted_bot import HostedBot, Kind
from hearts_server.hosting.limits import HostingOptions
from hearts_server.hosting.output import Output
from hearts_server.hosting.pipes import FrameStream, LineStream, PipeStream
from hearts_server.hosting.sandbox.bubblewrap import BOT_FOLDER, SOCKET_FOLDER, Sandbox
from hearts_server.hosting.sandbox.engine import UploadEngine
from hearts_server.hosting.sandbox.process import SandboxProcess, Streams
from hearts_server.hosting.sandbox.selftest import Installed, try_sandbox
from hearts_server.hosting.shares import share_of_this_machine
from hearts_server.hosting.workspace import SOCKET, Workspace
from hearts_server.referee.hosted_session import HostedSession
from hearts_server.referee.referee import Referee
from hearts_server.referee.session import Admission, Session
from hearts_server.referee.streams import play_over
from hearts_server.system.lifetime import background

_log = logging.getLogger(__name__)
_WATCH_SECONDS = 0.025


class SandboxPool:
    """The pool holds all the running sandboxes of a node, and is the lobby of the socket that they connect to.

    A token for that socket is made for one run, opens one stream, and is good nowhere else. `private_file` lies in the
    node's data folder, which no bot may see. `on_trial` and `failing` are kept here for the node's status.
    """

    def __init__(self, options: HostingOptions, referee: Referee, workspace: Workspace, private_file: Path) -> None:
        self.options = options
        self._referee = referee
        self._clock = clock = referee.clock
        self._workspace = workspace
        self._share = share_of_this_machine(options)
        self.cores = Cores(self._share.cpus, clock.now)
        self.on_trial: Counter[str] = Counter()
        self.failing: set[str] = set()
        self._engine = UploadEngine(workspace)
        self._trouble = ""
        self._private_file = private_file
        self._tested = asyncio.Event()
        self._outcome: tuple[Sandbox, Installed] | str = ""
        self._bots: dict[str, HostedBot] = {}
        self._admitted: set[str] = set()
        self._has_bots = asyncio.Event()

    @property
    def is_open(self) -> bool:
        """The pool counts as open until its sandbox has been tested and has failed."""
        return self.options.is_wanted and not (self._tested.is_set() and isinstance(self._outcome, str))

    @property
    def places(self) -> int:
        """This is how many uploads are loaded at once, or 0 if the node hosts none."""
        return self._share.places if self.is_open else 0

    @property
    def problem(self) -> str:
        """This is why the sandbox failed its test, if it did."""
        return self._outcome if isinstance(self._outcome, str) else ""

    @property
    def status(self) -> HostingStatus:
        cores = len(self.cores.cpus) if self.places else 0
        return HostingStatus(cores, self.places, self._trouble, dict(self.on_trial), sorted(self.failing))

    def troubled(self, cause: str) -> Unavailable:
        """This method notes that the machine, and no bot, is why an upload could not start, and returns the error."""
        if cause != self._trouble:
            _log.error("This node cannot start uploads: %s", cause)
        self._trouble = cause
        return Unavailable(f"the server cannot start uploads just now: {cause}")

    async def installed(self) -> Installed:
        """This method waits for the test of the sandbox, and raises `NotPossible` if that failed."""
        _, installed = await self._ready()
        return replace(installed, compiled_engine=False) if self._engine.has_failed else installed

    async def run(self) -> None:
        if not self.options.is_wanted:
            self._outcome = "this node was started with --no-uploads. Another of its nodes may take them"
            self._tested.set()
            return
        await self._test()
        async with background() as tasks:
            if not isinstance(self._outcome, str):
                tasks.start(self._engine.prepare(*self._outcome, self.cores.cpus[0]))
            while await self._has_bots.wait():
                await asyncio.sleep(_WATCH_SECONDS)
                now = self._clock.now()
                for bot in self._bots.values():
                    bot.watch(now)
                self.cores.look()

    @asynccontextmanager
    async def scratch_space(self) -> AsyncIterator[tuple[Path, Path]]:
        """This method yields a path for an archive and an empty folder. An `OSError` in the block is the machine's."""
        try:
            async with self._workspace.scratch_space() as paths:
                yield paths
        except OSError as error:
            raise self.troubled(error.strerror or str(error)) from None

    @asynccontextmanager
    async def start(
        self, source: BotSource, admission: Admission, on_change: Callable[[Session], None]
    ) -> AsyncIterator[HostedBot]:
        """This method runs an unpacked bot until the block ends. `on_change` hears of its session as a lobby would.

        It raises `Unavailable` at the end if the bot's process could not be made.
        """
        sandbox, _ = await self._ready()
        folder, token = source.folder, secrets.token_hex(20)
        assert folder is not None
        admission = replace(admission, grace=0, is_hosted=True)
        kind, command = _command_of(source, sandbox.runtime.python)
        address, who = f"unix:{SOCKET_FOLDER}/{SOCKET}", admission.identity
        environment = source.environment(address, token, admission.max_capacity, who.bot, who.version)
        environment |= await self._engine.environment_for(source)
        output = Output()
        try:
            stream = _stream_for(kind, admission, output)
        except OSError as error:
            raise self.troubled(error.strerror or str(error)) from None

        def launch(cpu: int) -> SandboxProcess:
            streams = Streams(stream.stdin, stream.stdout) if stream else Streams()
            process = sandbox.start(command, folder, environment, cpu, streams)
            if stream is not None:
                stream.handed_over()
            return process

        self._bots[token] = bot = HostedBot(admission, kind, self.cores, launch, self.options, output, on_change)
        self.cores.add(bot)
        self._has_bots.set()
        with stream or nullcontext():
            try:
                async with background() as tasks:
                    if stream is not None:
                        tasks.start(self._serve(stream, bot, token))
                    try:
                        yield bot
                    finally:
                        bot.stop(None)
            finally:
                self.cores.remove(bot)
                del self._bots[token]
                self._admitted.discard(token)
                if not self._bots:
                    self._has_bots.clear()
                await bot.end()
        if bot.launch_error is not None:
            raise self.troubled(bot.launch_error)

    def stop_all(self) -> None:
        """This method kills every bot, since a paused one cannot answer the goodbye that a gRPC server waits for."""
        for bot in self._bots.values():
            bot.stop(None)

    async def admit(self, token: str, hello: pb.Hello) -> Admission:
        if token not in self._bots:
            raise Unauthenticated("send HEARTS_TOKEN in the metadata, as `authorization: Bearer TOKEN`")
        if token in self._admitted:
            raise Forbidden("an uploaded bot has one stream, and it has opened that")
        self._admitted.add(token)
        return self._bots[token].admission

    def changed(self, session: Session) -> None:
        assert isinstance(session, HostedSession)
        self._trouble = ""
        for bot in self._bots.values():
            if bot.admission is session.admission:
                bot.connected(session, self._clock.now())

    async def _serve(self, stream: PipeStream, bot: HostedBot, token: str) -> None:
        """This method plays over a pipe. If that merely ends, the bot's `watch` finds why."""
        try:
            async with stream.connected():
                if (first := await stream.read()) is not None:
                    await play_over(stream, first, self._referee, self, token)
        except Unavailable:
            pass
        except UserError as error:
            bot.stop(str(error))

    async def _test(self) -> None:
        try:
            sockets, data = self._workspace.socket_folder, self._private_file.parent
            sandbox = await asyncio.to_thread(Sandbox, self.options, self._workspace, data)
            self._outcome = sandbox, await try_sandbox(sandbox, sockets, self._private_file, self.cores.cpus[0])
        except (NotPossible, OSError) as error:
            self._outcome = str(error)
            _log.warning("This node takes no uploads, and serves remote bots only: %s", error)
        self._tested.set()

    async def _ready(self) -> tuple[Sandbox, Installed]:
        await self._tested.wait()
        if isinstance(self._outcome, str):
            raise NotPossible(f"this server takes no uploads, only `hearts connect`, because {self._outcome}")
        return self._outcome


def _stream_for(kind: Kind, admission: Admission, output: Output) -> PipeStream | None:
    if kind is Kind.LINES:
        who = admission.identity
        return LineStream(pb.Hello(bot=who.bot, version=who.version, capacity=admission.max_capacity), output.add)
    return FrameStream() if kind is Kind.PYTHON else None


def _command_of(source: BotSource, python: str) -> tuple[Kind, list[str]]:
    """This function takes a bare name for a program of the upload's own if there is one, or else one on PATH."""
    assert source.folder is not None
    if not (run := source.manifest.hosted_run or source.manifest.run):
        assert source.script is not None
        return Kind.PYTHON, [python, "-P", "-m", "hearts_arena.client.hosted", f"{BOT_FOLDER}/{source.script.name}"]
    program = run[0].replace("\\", "/")
    if program in {path.name for path in source.folder.iterdir() if path.is_file()}:
        program = f"./{program}"
    return Kind.LINES if source.manifest.uses_lines else Kind.GRPC, [program, *run[1:]]
