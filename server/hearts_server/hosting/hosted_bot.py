"""This module watches one running upload: its process, output and session, and the limits that no sandbox enforces."""

from __future__ import annotations

import asyncio
import math
import signal
from collections.abc import Callable
from enum import Enum, auto

from hearts_arena.client.pacing import Pacer
from hearts_arena.processes.tree import ending_in_words
from hearts_arena.protocol.lines import KEEP_READING, MAY_USE_LINES
from hearts_arena.table.clock import TimeControl
from hearts_server.hosting.cores import Cores
from hearts_server.hosting.limits import SCRATCH_FILES, USUAL_TABLES, HostingOptions
from hearts_server.hosting.output import Output
from hearts_server.hosting.sandbox.process import SandboxProcess
from hearts_server.hosting.turn import Turn
from hearts_server.referee.hosted_session import HostedSession
from hearts_server.referee.session import Admission, Session

_SHORT_TURN_SECONDS = 0.05  # For starting and leaving, which no table waits for.
_AWAITED_TURN_SECONDS = 1.0
_READING_SECONDS = 0.02  # For a turn with no prompt.
_LEAVING_SECONDS = 1.0
_USUAL_DECISION_SECONDS = 0.002
_GRPC_SECONDS = 0.01  # Until then, a gRPC client that seems asleep may only be waiting for its prompts.
_MEASURE_CPU_SECONDS = 0.01
_MEASURE_SECONDS = 0.25
_TRACEBACK_SECONDS = 0.2
_MOST_READ_AT_A_TURN = 16 << 10


class Kind(Enum):
    """A kind says how a bot talks with its node."""

    PYTHON = auto()
    LINES = auto()
    GRPC = auto()


class HostedBot:
    """A hosted bot starts, plays and leaves, all in turns. `launch` is given the core of its first turn.

    `over` is set once it has stopped, and `failure` then says why, unless it had been asked to. `memory_share` is
    the most of its limit that it has used.
    """

    def __init__(
        self,
        admission: Admission,
        kind: Kind,
        cores: Cores,
        launch: Callable[[int], SandboxProcess],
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
        self.is_awaited = False  # Its author waits for it to start, so it gets longer turns for that.
        self.memory_share = 0.0
        self.cpu = cores.emptiest
        self.is_movable = True
        self._most_tables = USUAL_TABLES
        self._cores = cores
        self._now = cores.now
        self._measured = 0.0, 0.0
        self._launch = launch
        self._kind = kind
        self._options = options
        self._on_change = on_change
        self._process: SandboxProcess | None = None
        self._allowance = (admission.terms.clock or TimeControl()).allowance
        self._pacer = Pacer(admission.max_capacity)
        self._pacer.set_terms(self._allowance, admission.max_capacity)
        self._batch, self._batch_seconds = (0, 0), 0.0  # The plays and passes of its latest batch, and their time.
        self._decisions, self._cpu_on_decisions = 0, 0.0
        self._turn: Turn | None = None
        self._is_paused = self._has_run = self._was_dismissed = False
        self._seconds_off_table = 0.0  # Spent on starting, and later on leaving.

    def connected(self, session: HostedSession, now: float) -> None:
        """This method hands the session's reports to `on_change`, which so hears of its last games even after `end`."""
        self.session = session
        session.on_work, session.on_change = self._cores.review_soon, self._on_change
        self.start_took = self._seconds_off_table + (self._turn.charged(now) if self._turn else 0)
        if self._process is not None:
            self._turn = self._turn and Turn(self._process, now, is_for_reading=True)
            self.is_movable = self._process.move_to(self.cpu)
        self._seconds_off_table = 0.0
        self._on_change(session)
        self._cores.review_soon()

    def allow_tables(self, most: int) -> None:
        """This method lets the bot have up to so many games at once, as far as it can answer them in time.

        A quicker bot gets more than a slower one. It would otherwise wait for that one at all its tables, and so
        could not use its share of the cores.
        """
        self._most_tables = most
        if self.session is not None:
            speed = _USUAL_DECISION_SECONDS * self._decisions / (self._cpu_on_decisions or math.inf)
            useful = max(1, round(USUAL_TABLES * math.sqrt(speed)))
            self.session.limit(at_once=min(most, useful, self._pacer.affordable))
            self.session.batch_size = 1 if self._kind is Kind.LINES else self._pacer.capacity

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
        self._cores.review_soon()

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
        ending = process.ending()
        self.output.add(process.read())
        if turn is not None and (excused := turn.excuse_delays(now)) and self.session is not None:
            self.session.excuse(excused)
        off_table = self._seconds_off_table + (turn.charged(now) if turn else 0)
        start = "read its input" if self._kind is Kind.LINES else "connect"
        if excess := self._excess(process, now):
            self.stop(excess)
        elif ending is not None:
            moment = " before it connected" if self.session is None else ""
            if self._kind is Kind.GRPC and moment and ending == ending_in_words(0):
                moment += f". {MAY_USE_LINES}"
            if self._kind is Kind.LINES:
                moment = f" too early. {KEEP_READING}" if ending == ending_in_words(0) else ""
            self.stop(None if self._was_dismissed and not self._has_seats else f"its process ended {ending}{moment}")
        elif self.session is None and off_table > self._options.start_seconds:
            self.stop(f"it did not {start} within the limit of {self._options.start_seconds:g} s")
        elif self.session is not None and self._playing is None and off_table > _LEAVING_SECONDS:
            self.stop(None if self._was_dismissed else "it closed its stream")

    # The cores call these.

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
            longest = _AWAITED_TURN_SECONDS if self.is_awaited else _SHORT_TURN_SECONDS
            return not others_wait or not is_tied or now - turn.began < longest
        if turn.is_for_reading:
            return now - turn.began < _READING_SECONDS
        # Within the allowance it is never interrupted, so a bot that watches the time of day loses nothing.
        return session.is_thinking and (not others_wait or turn.charged(now) < self._allowance)

    def begin_turn(self, now: float, cpu: int) -> None:
        if self._process is None:
            self.cpu, self.is_movable = cpu, False  # Its processes are not all there until it has connected.
            try:
                self._process = self._launch(cpu)
            except OSError as error:
                self.launch_error = error.strerror or str(error)
                self.stop(None)
                return
        else:
            self._mark_output(self._process)
            if cpu != self.cpu:  # This can fail only if the process has just ended.
                self._process.move_to(cpu)
                self.cpu = cpu
        if (session := self._playing) and (fresh := session.begin_turn(now)):
            passes = sum(remote.seat.passing for remote in fresh)
            self._batch, self._batch_seconds = (len(fresh) - passes, passes), 0.0
            self._decisions += len(fresh)
        self._turn = Turn(self._process, now, is_for_reading=session is not None and not session.is_thinking)
        if self._is_paused:
            # By then its prompts are written, so it wakes only once.
            asyncio.get_running_loop().call_soon(self._resume)

    def look(self, now: float) -> tuple[bool, float]:
        turn = self._turn
        if turn is None or self._is_paused or (self._kind is Kind.GRPC and now - turn.began < _GRPC_SECONDS):
            return False, 0.0
        return turn.look(now)

    def excuse(self, seconds: float) -> None:
        if seconds and self._turn is not None and self.session is not None:
            self.session.excuse(self._turn.excuse_sleeper(seconds, self._now()))

    def end_turn(self, now: float) -> float:
        turn, self._turn = self._turn, None
        if turn is None:
            return 0.0
        used = turn.used(now)
        if (session := self._playing) is None:
            self._seconds_off_table += turn.charged(now)
        elif not turn.is_for_reading:
            session.end_turn(now)
            self._batch_seconds += turn.charged(now)
            self._cpu_on_decisions += used
            # The node paces the bot, which may itself take every table that it is offered.
            if not session.is_thinking:
                self._pacer.spent_on_batch(self._batch_seconds, *self._batch)
                if self._pacer.review():
                    self.allow_tables(self._most_tables)
        self._has_run = True
        return used

    def pause(self) -> None:
        if self._process is not None:
            if self.session is not None and not self._is_paused:
                self._process.single_out_bot()
            self._is_paused = True
            self._process.pause()

    def _resume(self) -> None:
        if self._is_paused and self._turn is not None and self._process is not None:
            self._is_paused = False
            self._process.resume()

    def _excess(self, process: SandboxProcess, now: float) -> str:
        """This method says which limit on memory or files the bot is past. Filling either takes CPU time."""
        cpu, (cpu_before, measured_at) = process.cpu_seconds() or 0.0, self._measured
        if cpu - cpu_before < _MEASURE_CPU_SECONDS and now - measured_at < _MEASURE_SECONDS:
            return ""
        self._measured, self._has_run = (cpu, now), False
        self.memory_share = max(self.memory_share, process.memory() / self._options.memory_bytes)
        if self.memory_share > 1:
            return f"it used more than the limit of {self._options.memory_bytes >> 20:,} MiB of memory"
        if (process.scratch_files() or 0) > SCRATCH_FILES:
            return f"it made more than the limit of {SCRATCH_FILES:,} files in /tmp"
        return ""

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
