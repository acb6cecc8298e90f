"""This module runs a line bot at home, and names the usual mistakes of one."""

import math
import time
from contextlib import suppress

from hearts_arena.loading.source import BotSource
from hearts_arena.local.bots.command import CommandProcess
from hearts_arena.local.bots.process import START_SECONDS, Entry, ended, start_command
from hearts_arena.local.inside.watchdog import SLACK_SECONDS
from hearts_arena.local.messages import Ended, Failed, Message, Note, Ready
from hearts_arena.processes.pipe import Pipe, write_all
from hearts_arena.protocol.lines import HELLO, HOW_TO_ANSWER, KEEP_READING, EndlessLine, LineDialogue
from hearts_arena.protocol.replies import Mistake, Reply
from hearts_arena.v1.referee_pb2 import PlayResponse

_SILENCE_SECONDS = 5.0  # With no clock, a first answer that takes this long brings a hint.
_EXIT_SECONDS = 1.0
_STANDARD_ERROR = 2


class LineProcess(CommandProcess):
    """A `LineProcess` sends the bot's log to standard error, and ends a bot that does not answer in time."""

    is_asked_one_by_one = True

    def __init__(self, source: BotSource, entry: Entry | None) -> None:
        self._name = source.name
        self._pipe = pipe = Pipe()
        environment = source.line_environment(entry.bot, entry.version) if entry else source.line_environment()
        try:
            self.tree = start_command(source, environment, stdin=pipe.child_reads, stdout=pipe.child_writes)
        except BaseException:
            pipe.close()
            raise
        pipe.handed_over()
        pipe.write(HELLO)
        self._dialogue = LineDialogue(pipe.write, _log)
        self._started = time.monotonic()
        self._is_ready = False
        self._deadline = math.inf
        self._given_up_at: float | None = None

    def fileno(self) -> int:
        return self._pipe.fileno()

    def send(self, response: bytes, clocks_started: float | None) -> None:
        self._dialogue.tell(PlayResponse.FromString(response).events, time.monotonic(), clocks_started is not None)
        self._set_deadline()

    def read(self) -> list[Message]:
        dialogue, heard = self._dialogue, self._dialogue.answers_heard
        if not (output := self._pipe.read()):
            return [self._exit() if self._given_up_at is None else self._silence()]
        try:
            answers = dialogue.hear(output, time.monotonic())
        except EndlessLine as error:
            return [Ended(f"{self._name} {error}", never_worked=not heard)]
        if self._given_up_at is not None:
            return [self._late_answer(is_first=not heard)] if dialogue.answers_heard > heard else []
        if dialogue.answers_heard > heard:
            self._deadline = math.inf
            self._set_deadline()
        replies: list[Reply] = [
            (each.game_id, each.decision_id, each.cards[:], Mistake(each.error) if each.error else None, seconds, 1)
            for each, seconds in answers
        ]
        return [*(Failed(each.game_id, each.error) for each, _ in answers if each.error), replies]

    def check(self, now: float) -> list[Message]:
        dialogue = self._dialogue
        if not self._is_ready:
            self._is_ready = self._pipe.child_is_reading()
            if not self._is_ready and now - self._started > START_SECONDS:
                return [Ended(f"{self._name} did not read its input within {START_SECONDS:g} s", never_worked=True)]
            return [Ready()] if self._is_ready else []
        if self._given_up_at is not None:
            return [self._silence()] if now - self._given_up_at > _EXIT_SECONDS else []
        if now > self._deadline:
            # Most programs flush as they exit, so an answer that comes now shows what the trouble was.
            self._given_up_at = now
            self._pipe.close_output()
        elif dialogue.open and not dialogue.answers_heard and now - dialogue.asked_at > _SILENCE_SECONDS:
            text = f"{self._name} has not answered its first prompt yet. {HOW_TO_ANSWER}."
            return [Note(text, text)]
        return []

    def dismiss(self, at_once: bool) -> None:
        self._pipe.close_output()

    def kill(self) -> None:
        super().kill()
        self._pipe.close()

    def _set_deadline(self) -> None:
        """The deadline stays when a referee gives up on a prompt, since the bot still owes an answer."""
        prompt = self._dialogue.open
        if prompt is not None and prompt.HasField("seconds_left") and self._deadline == math.inf:
            self._deadline = time.monotonic() + prompt.seconds_left + SLACK_SECONDS

    def _late_answer(self, is_first: bool) -> Ended:
        cause = f": its answer came only once its input was closed. Does it flush its output? {HOW_TO_ANSWER}"
        return Ended(f"{self._name} did not answer in time{cause}", True, is_first)

    def _silence(self) -> Ended:
        is_first = not self._dialogue.answers_heard
        if self._dialogue.has_unended_answer:
            return Ended(f"{self._name} printed an answer with no newline after it. {HOW_TO_ANSWER}", True, is_first)
        return Ended(f"{self._name} did not answer in time{f'. {HOW_TO_ANSWER}' * is_first}", True, is_first)

    def _exit(self) -> Ended:
        never_worked = not self._dialogue.answers_heard
        if (status := self.tree.status(_EXIT_SECONDS)) is None:
            return Ended(f"{self._name} closed its standard output, and so cannot answer", never_worked=never_worked)
        advice = "" if status else f". It exited too early. {KEEP_READING}"
        return ended(f"the command of {self._name}", status, f" before the games were over{advice}", never_worked)


def _log(line: bytes) -> None:
    with suppress(OSError):
        write_all(_STANDARD_ERROR, line)
