"""This module defines what a bot's process and its supervisor tell each other.

A Python bot's process sends and receives these through a pipe. For the other kinds, the supervisor's side makes them.
"""

import marshal
import pickle
from collections.abc import Sequence
from typing import Any, NamedTuple

from hearts_arena.bot import GameResult, RoundResult
from hearts_arena.loading.source import BotSource
from hearts_arena.local.journal import Progress
from hearts_arena.local.plan import Contestant, PlannedGame, PlayedGame
from hearts_arena.processes.pipe import framed
from hearts_arena.protocol.replies import Reply
from hearts_arena.records import Incident
from hearts_arena.rules.view import View
from hearts_arena.table.table import Terms

_PICKLED = pickle.PROTO[0]

Moment = tuple[int, int | None]
"""A `Moment` is a round and a trick, both from 0. The trick is None for the pass."""


def moment_of(view: View) -> Moment:
    return view.round_number, None if view.pass_offset and not view.received else len(view.tricks)


class Focus(NamedTuple):
    """A `Focus` silences a bot except at one `moment`, where it may be stopped in the debugger."""

    moment: Moment | None
    debugger: bool


class Load(NamedTuple):
    """`Load` is the first message to a Python process. One with no `source` plays only house bots."""

    source: BotSource | None
    checks_spelling: bool = False
    focus: Focus | None = None


class OpenTables(NamedTuple):
    """`OpenTables` has a process run games itself, `tables` at once, with so many `slots` in its journal."""

    contestants: Sequence[Contestant]
    terms: Terms
    tables: int
    slots: int


class Play(NamedTuple):
    """`Play` gives a process a game. One with `progress` was begun by a process that hung, which is a time-out."""

    slot: int
    game: PlannedGame
    progress: Progress | None = None


class Seated(NamedTuple):
    """`Seated` comes before a game's first prompt, which is a plain tuple."""

    game_id: str
    seat: int
    seed: int


class WaitOn(NamedTuple):
    """`WaitOn` names the core on which a process is to wait for prompts."""

    core: int | None


class Result(NamedTuple):
    game_id: str
    result: RoundResult | GameResult


class Ready(NamedTuple):
    """`Ready` says that a bot has started. For a Python bot, it describes the class."""

    class_name: str = ""
    batches_passes: bool = False
    batches_plays: bool = False
    wants_round_results: bool = False


class Failed(NamedTuple):
    """`Failed` holds the traceback of a bot's exception, or says what was wrong with its answer."""

    game_id: str
    trace: str


class Note(NamedTuple):
    """A `Note` is for the author, who is shown one for each `key`."""

    key: str
    text: str


class Faulted(NamedTuple):
    slot: int
    fault: Incident


class Played(NamedTuple):
    """`Played` holds finished games, each with its slot."""

    games: list[tuple[int, PlayedGame]]


class Quit(NamedTuple):
    """`Quit` says that the author has quit the debugger, which stops the command as Ctrl-C does."""


class Ended(NamedTuple):
    """`Ended` says that a bot's process is gone, with `text` for the author.

    It `hung` if it was ended for not answering, and it `never_worked` if starting it again is unlikely to help.
    """

    text: str
    hung: bool = False
    never_worked: bool = False
    status: int | None = None
    has_traceback: bool = False


Message = list[Reply] | Ready | Failed | Note | Faulted | Played | Quit | Ended


def pack(message: object) -> bytes:
    """This function encodes a message as a frame. marshal takes only plain values, but is quicker."""
    try:
        return framed(marshal.dumps(message))  # type: ignore[arg-type]
    except ValueError:
        return framed(pickle.dumps(message))


def unpack(payload: bytes) -> Any:
    return pickle.loads(payload) if payload[0] == _PICKLED else marshal.loads(payload)
