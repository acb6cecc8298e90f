"""This module measures one turn of an upload: the time that it is charged, and whether it is using its core."""

from hearts_server.hosting.sandbox.process import SandboxProcess, Usage

_MOST_EXCUSED = 0.95  # Of a turn, so that a bot which makes itself the machine's last priority still times out.
_SHORTEST_LOOK = 0.0015
_BUSY_SHARE = 0.25


class Turn:
    """A turn `began` at a time of the referee's clock. One that `is_for_reading` has no prompt, and is not charged."""

    def __init__(self, process: SandboxProcess, now: float, is_for_reading: bool) -> None:
        self.began = now
        self.is_for_reading = is_for_reading
        self._process = process
        self._cpu_at_start = self._cpu_at_look = process.cpu_seconds()
        self._looked_at: float | None = None
        self._is_asleep = self._is_watched = False
        self._baseline: tuple[float, Usage] | None = None
        self._kept_waiting = self._taken_by_sleepers = self._excused = 0.0

    def charged(self, now: float) -> float:
        return 0.0 if self.is_for_reading else now - self.began - self._excused

    def used(self, now: float) -> float:
        """This method returns the turn's CPU seconds, or its length while the bot's process is not there."""
        cpu = self._process.cpu_seconds()
        return now - self.began if cpu is None else cpu - (self._cpu_at_start or 0.0)

    def look(self, now: float) -> tuple[bool, float]:
        """This method returns whether the bot is asleep, and the CPU seconds that it has used since the last look."""
        since, before = self._looked_at, self._cpu_at_look
        if since is not None and now - since < _SHORTEST_LOOK:
            return self._is_asleep, 0.0
        self._looked_at, self._cpu_at_look = now, (cpu := self._process.cpu_seconds())
        if since is None or cpu is None or before is None:
            return self._is_asleep, 0.0
        # The kernel counts a running thread's time only now and then, and a thread that is kept waiting uses none.
        if (cpu - before < _BUSY_SHARE * (now - since)) != self._is_asleep:
            self._is_asleep = not self._process.is_working()
        return self._is_asleep, cpu - before

    def excuse_sleeper(self, seconds: float, now: float) -> float:
        """This method notes another upload's use of the core, and returns how much more comes off the clocks."""
        self._taken_by_sleepers += seconds
        return self._newly_excused(now)

    def excuse_delays(self, now: float) -> float:
        """This method does the same for any time in which the bot was ready and the machine ran something else."""
        # Most turns are over before they are seen twice, and cost no look at /proc.
        usage, self._is_watched = self._process.usage() if self._is_watched else None, True
        if usage is None:
            return 0.0
        since, before = self._baseline = self._baseline or (now, usage)
        not_running = now - since - (usage.running - before.running)
        self._kept_waiting = min(usage.kept_waiting - before.kept_waiting, not_running)
        return self._newly_excused(now)

    def _newly_excused(self, now: float) -> float:
        # The two measures overlap, so only the greater counts.
        due = min(max(self._kept_waiting, self._taken_by_sleepers), (now - self.began) * _MOST_EXCUSED)
        more = max(0.0, due - self._excused)
        self._excused += more
        return more
