"""This module tries an upload: it checks that its program can start here, and has it play one unrated game."""

import platform
import secrets
from collections.abc import Sequence
from dataclasses import dataclass

from hearts_arena.errors import UserError
from hearts_arena.loading.executables import foreign_system
from hearts_arena.loading.products import path_in
from hearts_arena.loading.source import BotSource
from hearts_arena.protocol.lines import HOW_TO_ANSWER
from hearts_arena.records import Incident, SeatRecord
from hearts_arena.rules.cards import Card
from hearts_arena.rules.dealing import SECRET_BYTES
from hearts_arena.table.table import FaultKind, Player, Seat, Table, Terms
from hearts_arena.text import sentence
from hearts_server.core.errors import Unavailable
from hearts_server.core.model import new_game_id
from hearts_server.hosting.advice import broken_rule
from hearts_server.hosting.hosted_bot import HostedBot
from hearts_server.hosting.pool import SandboxPool
from hearts_server.hosting.upload_run import UploadRun
from hearts_server.ladder.bot_logs import describe_fault
from hearts_server.referee.referee import Referee
from hearts_server.referee.session import Admission

THINKING_SECONDS = 10.0  # A bot that has thought this long with no fault passes, so that its author need not wait.
_STEP_SECONDS = 0.02
_BROKEN_OFF = "the server broke off the trial game, through no fault of the bot: submit it again"


@dataclass(frozen=True)
class Refusal:
    """A refusal says why an upload failed its trial, with an excerpt of what it printed."""

    reason: str
    output: str


def check_program(source: BotSource) -> None:
    """This function refuses an upload's own program if it cannot start here, since Linux would not say why."""
    manifest = source.manifest
    if not (run := manifest.hosted_run or manifest.run) or source.folder is None:
        return
    name, here = path_in(run[0]), platform.machine()
    if name.startswith(("/", "../")):
        return
    if not (path := source.folder / name).is_file():
        if (manifest.build or manifest.hosted_build) and "/" in run[0].replace("\\", "/"):
            raise UserError(f"it has no {run[0]!r:.100}, and a server builds nothing: `hearts submit` builds it first")
        return
    if built_for := foreign_system(path, here):
        raise UserError(
            f"{run[0]!r:.100} is built for {built_for}, and this server is Linux on {here}. Build a static executable "
            "for that, and name it in bot.toml as `run` under [hosted]"
        )
    with path.open("rb") as file:
        first_line = file.readline(256)
    if first_line.startswith(b"#!") and first_line.endswith(b"\r\n"):
        raise UserError(f"{run[0]!r:.100} has Windows line endings, with which Linux cannot start it: save it with LF")


class _StopAtFault:
    """This listener stops the bot at its first fault, so that its output ends with the cause.

    A time-out is only noted, in `too_slow`, since the bot may yet show where it is.
    """

    def __init__(self, bot: HostedBot, is_line_bot: bool) -> None:
        self.too_slow = ""
        self._bot = bot
        self._is_line_bot = is_line_bot
        self._error = ""

    def failed(self, seat: Seat, trace: str) -> None:
        self._error = trace

    def faulted(self, seat: Seat, fault: Incident, played: Sequence[Card]) -> None:
        failure = f"it faulted in {describe_fault(fault, self._error)}"
        if fault.kind != FaultKind.TIMEOUT:
            self._bot.stop(self.too_slow or failure)
        elif not self.too_slow:
            self.too_slow = f"{failure}. {HOW_TO_ANSWER}" if self._is_line_bot and seat.decisions == 1 else failure


async def play_trial(
    pool: SandboxPool, referee: Referee, source: BotSource, identity: SeatRecord, terms: Terms, opponent: Player
) -> Refusal | None:
    """This function plays one game against copies of `opponent`, and returns None if the upload passes."""
    run = UploadRun(pool, Admission(identity, terms, 1), step_seconds=_STEP_SECONDS)
    run.is_awaited = True
    async with run.running(source) as bot:
        while not (bot.session and bot.session.online) and await run.step():
            pass
        if (session := bot.session) is not None and not bot.over.is_set():
            session.fault_listener = faults = _StopAtFault(bot, source.manifest.uses_lines)
            players = [session, *[opponent] * (terms.rules.players - 1)]
            secret = secrets.token_bytes(SECRET_BYTES)
            voided: dict[Table, str] = {}
            table = referee.open_table(new_game_id(), terms, secret, players, lambda table: None, voided.__setitem__)
            try:
                while not (table.over or faults.too_slow or table.seats[0].seconds > THINKING_SECONDS):
                    if not await run.step():
                        break
                if voided:
                    raise Unavailable(_BROKEN_OFF)
                if faults.too_slow:
                    await bot.show_where()
                    bot.stop(faults.too_slow)
                if session.outbox is None:
                    await bot.over.wait()  # Its process has a moment in which to end, and show why.
            finally:
                if not table.over:
                    referee.void(table, "the trial is over")
    if bot.failure is None:
        return None
    if referee.is_closing:  # The node has ended the bot's stream itself.
        raise Unavailable(_BROKEN_OFF)
    output = bot.output.excerpt()
    rule = broken_rule(f"{bot.failure}\n{output}", pool.options)
    return Refusal(f"{sentence(bot.failure)} {rule}" if rule else bot.failure, output)
