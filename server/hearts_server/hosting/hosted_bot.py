"""This module watches one running upload: its process, output and session, and the limits that no sandbox enforces."""

from __future__ import annotations

import asyncio
import signal
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto

from hearts_arena.client.pacing import Pacer
from hearts_arena.processes.tree import ending_in_words
from hearts_arena.protocol.lines import KEEP_READING
from hearts_arena.table.clock import TimeControl
from hearts_server.hosting.cores import Core
from hearts_server.hosting.limits import SCRATCH_FILES, HostingOptions
from hearts_server.hosting.output import Output
from hearts_server.hosting.sandbox.bubblewrap import SandboxProcess, Usage
from hearts_server.referee.hosted_session import HostedSession
from hearts_server.referee.session import Admission, Session

_SHORT_TURN_SECONDS = 0.05  # For starting and leaving, which no table waits for.
_READING_SECONDS = 0.02  # For a turn with no prompt.
_LEAVING_SECONDS = 1.0
_MOST_EXCUSED = 0.95  # Of a turn, so that a bot which makes itself the machine's last priority still times out.
_TRACEBACK_SECONDS = 0.2
_MOST_READ_AT_A_TURN = 16 << 10


class Kind(Enum):
    """A kind says how a bot talks with its node."""

    PYTHON = auto()
    LINES = auto()
    GRPC = auto()


@dataclass
class _Turn:
    began: float
    is_for_reading: bool = False
    is_watched: bool = False
    baseline: tuple[float, Usage] | None = None
    excused: float = 0.0


class HostedBot:
    """A hosted bot starts, plays and leaves, all in turns on its core. `launch` is called at its first turn.

    `over` is set once it has stopped, and `failure` then says why, unless it had been asked to.
    """

    def __init__(
        self,
        admission: Admission,
        kind: Kind,
        core: Core,
        launch: Callable[[], SandboxProcess],
        options: HostingOptions,
        output: Output,
        on_change: Callable[[Session], None],
    ) -> None:
        self.admission = admission
        self.session: HostedSession | None = None
        self.output = output
        self.over = asyncio.Event()
        self.failure: str | None = None
        self.launch_error: str | None = None
        self.start_took = 0.0
        self._core = core
        self._launch = launch
        self._kind = kind
        self._options = options
        self._on_change = on_change
        self._process: SandboxProcess | None = None
        self._allowance = (admission.terms.clock or TimeControl()).allowance
        self._pacer = Pacer(admission.max_capacity)
        self._pacer.set_terms(self._allowance, admission.max_capacity)
        self._turn: _Turn | None = None
        self._is_paused = self._has_run = self._was_dismissed = False
        self._seconds_off_table = 0.0  # Spent on starting, and later on leaving.

    def connected(self, session: HostedSession, now: float) -> None:
        """This method hands the session's reports to `on_change`, which so hears of its last games even after `end`."""
        self.session = session
        session.is_asked_one_by_one = self._kind is Kind.LINES
        session.on_work, session.on_change = self._core.review_soon, self._on_change
        self.start_took = self._seconds_off_table + (self._charged(self._turn, now) if self._turn else 0)
        self._turn = self._turn and _Turn(now, is_for_reading=True)
        self._seconds_off_table = 0.0
        self._on_change(session)
        self._core.review_soon()

    def dismiss(self) -> None:
        """This method has the bot finish its games and leave."""
        if self.session is None:
            self.stop(None)
        elif not self._was_dismissed and self.session.outbox is not None:
            self._was_dismissed = True
            self.session.wind_down(None)

    def stop(self, failure: str | None) -> None:
        """This method kills the bot, which forfeits any games that it has."""
        if self.over.is_set():
            return
        self.failure = failure
        self.over.set()
        if self._process is not None:
            self._process.kill()
            self.output.add(self._process.read())
        if self.session is not None and self.session.outbox is not None:
            self.session.detach(self.session.outbox, None)
        self._core.review_soon()

    async def show_where(self) -> None:
        """This method has a Python bot print where it is."""
        if self._kind is Kind.PYTHON and self._process is not None and not self.over.is_set():
            self._process.signal_bot(signal.SIGUSR1)
            await asyncio.sleep(_TRACEBACK_SECONDS)

    async def end(self) -> None:
        self.stop(None)
        if self._process is not None:
            await self._process.end()

    def watch(self, now: float) -> None:
        """This method checks the bot against its limits. The pool calls it many times a second."""
        process, turn = self._process, self._turn
        if process is None or self.over.is_set() or not (self._has_run or turn):
            return
        self._has_run = False
        ending = process.ending()
        self.output.add(process.read())
        if turn is not None:
            self._excuse_delays(process, turn, now)
        off_table = self._seconds_off_table + (self._charged(turn, now) if turn else 0)
        start = "read its input" if self._kind is Kind.LINES else "connect"
        if process.memory() > self._options.memory_bytes:
            self.stop(f"it used more than the limit of {self._options.memory_bytes >> 20:,} MiB of memory")
        elif (process.scratch_files() or 0) > SCRATCH_FILES:
            self.stop(f"it made more than the limit of {SCRATCH_FILES:,} files in /tmp")
        elif ending is not None:
            moment = " before it connected" if self.session is None else ""
            if self._kind is Kind.LINES:
                moment = f" too early. {KEEP_READING}" if ending == ending_in_words(0) else ""
            self.stop(None if self._was_dismissed and not self._has_seats else f"its process ended {ending}{moment}")
        elif self.session is None and off_table > self._options.start_seconds:
            self.stop(f"it did not {start} within the limit of {self._options.start_seconds:g} s")
        elif self.session is not None and self._playing is None and off_table > _LEAVING_SECONDS:
            self.stop(None if self._was_dismissed else "it closed its stream")

    # The core calls these.

    def needs_turn(self, now: float) -> bool:
        session = self._playing
        return not self.over.is_set() and (session is None or session.needs_turn(now))

    def keeps_turn(self, now: float, others_wait: bool) -> bool:
        session, turn = self._playing, self._turn
        if self.over.is_set() or self._process is None or turn is None:
            return False
        if session is None:
            # Until bubblewrap has tied its life to the node's, stopping it could leave it behind.
            is_tied = self.session is not None or self._process.scratch_files() is not None
            return not others_wait or not is_tied or now - turn.began < _SHORT_TURN_SECONDS
        if turn.is_for_reading:
            return now - turn.began < _READING_SECONDS
        # Within the allowance it is never interrupted, so a bot that watches the time of day loses nothing.
        return session.is_thinking and (not others_wait or self._charged(turn, now) < self._allowance)

    def begin_turn(self, now: float) -> None:
        self._turn = _Turn(now)
        if self._process is None:
            try:
                self._process = self._launch()
            except OSError as error:
                self.launch_error = error.strerror or str(error)
                self.stop(None)
        else:
            self._mark_output(self._process)
            if self._is_paused:
                self._is_paused = False
                self._process.resume()
        if session := self._playing:
            self._pacer.spent(0, session.begin_turn(now), passing=False)
            self._turn.is_for_reading = not session.is_thinking

    def end_turn(self, now: float) -> None:
        turn, self._turn, self._has_run = self._turn, None, True
        assert turn is not None
        if (session := self._playing) is None:
            self._seconds_off_table += self._charged(turn, now)
        elif not turn.is_for_reading:
            session.end_turn(now)
            self._pacer.spent(self._charged(turn, now), 0, passing=False)
            # The SDK paces itself, but another client may take every table that it is offered.
            if not session.is_thinking and self._pacer.review():
                session.limit(at_once=self._pacer.capacity)

    def pause(self) -> None:
        if self._process is not None:
            self._is_paused = True
            self._process.pause()

    @property
    def _playing(self) -> HostedSession | None:
        return self.session if self.session is not None and self.session.outbox is not None else None

    @property
    def _has_seats(self) -> bool:
        return self.session is not None and bool(self.session.seats)

    def _mark_output(self, process: SandboxProcess) -> None:
        """This method notes where the output of a new decision starts, which is where a crash's would."""
        if (session := self._playing) and not session.is_thinking:
            self.output.add(process.read(_MOST_READ_AT_A_TURN))
            self.output.begin_turn()

    def _charged(self, turn: _Turn, now: float) -> float:
        return 0.0 if turn.is_for_reading else now - turn.began - turn.excused

    def _excuse_delays(self, process: SandboxProcess, turn: _Turn, now: float) -> None:
        """This method takes off the bot's clocks any time in which it was ready and the machine ran something else."""
        # Most turns are over before they are seen twice, and cost no look at /proc.
        usage, turn.is_watched = process.usage() if turn.is_watched else None, True
        if usage is None:
            return
        since, before = turn.baseline = turn.baseline or (now, usage)
        not_running = now - since - (usage.running - before.running)
        due = min(usage.kept_waiting - before.kept_waiting, not_running, (now - since) * _MOST_EXCUSED)
        if due > turn.excused:
            if self.session is not None:
                self.session.excuse(due - turn.excused)
            turn.excused = due
