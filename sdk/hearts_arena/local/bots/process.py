"""This module defines what every bot's process can do, and starts the command of a `bot.toml`."""

import math
import os
import sys
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from hearts_arena.loading.source import BotSource
from hearts_arena.local.bots.programs import find_program
from hearts_arena.local.bots.seats import SeatWriter
from hearts_arena.local.messages import Ended, Message
from hearts_arena.processes.tree import ProcessTree, ending_in_words
from hearts_arena.table.table import Terms

if TYPE_CHECKING:
    from hearts_arena.client.endpoint import Endpoint

CHECK_SECONDS = 0.02
START_SECONDS = 60.0
_OUT_OF_MEMORY = ending_in_words(-9)


class Entry(NamedTuple):
    """An `Entry` says on which server and ladder a bot is to play, and under what name and version."""

    server: "Endpoint"
    ladder: str
    bot: str
    version: str


class BotProcess(ABC):
    """A `BotProcess` is one life of a bot's program. None of its methods waits for the bot.

    Its user calls `read` when `fileno` is readable, and `check` every `check_seconds`. After `Ready`, it talks to
    the bot with `tell_seats` at home, or with `send` for a server. It must call `kill` in the end. `capacity` is how
    many games the bot takes at once.
    """

    capacity: float = math.inf
    check_seconds = CHECK_SECONDS
    is_asked_one_by_one = False
    leaving_seconds = 1.0
    seat_writer: type[SeatWriter]
    tree: ProcessTree

    @abstractmethod
    def fileno(self) -> int: ...

    @abstractmethod
    def welcome(self, terms: Terms, tables: int) -> None:
        """This method comes before `tell_seats`."""

    @abstractmethod
    def tell_seats(self, items: list[Any]) -> None:
        """This method sends what `seat_writer`s have encoded. Each reply says how long the bot took over it alone."""

    @abstractmethod
    def send(self, response: bytes, clocks_started: float) -> None:
        """This method gives the bot a server's encoded `PlayResponse`, whose clocks run since a `time.monotonic`."""

    @abstractmethod
    def read(self) -> list[Message]: ...

    @abstractmethod
    def check(self, now: float) -> list[Message]: ...

    @abstractmethod
    def dismiss(self, at_once: bool) -> None:
        """This method tells the bot that there is nothing more to do. It should end within `leaving_seconds`."""

    def wait_on(self, core: int | None) -> None:  # noqa: B027 - Only a Python bot can be told.
        """This method asks the bot to wait for its prompts on a core."""

    def kill(self) -> None:
        self.tree.kill()


def ended(subject: str, status: int, detail: str = "", never_worked: bool = False) -> Ended:
    """This function words the end of a process that was not asked to end."""
    ending = ending_in_words(status)
    cause = ", which is how a program that takes all the memory is ended" if ending == _OUT_OF_MEMORY else ""
    return Ended(f"{subject} ended {ending}{cause}{detail}", never_worked=never_worked, status=status)


def start_command(source: BotSource, environment: Mapping[str, str], **streams: Any) -> ProcessTree:
    """This function starts the `run` of a bot.toml. Its proxy settings are changed to leave out this machine."""
    proxy_names = ("no_proxy", "NO_PROXY", *(["no_grpc_proxy"] if "no_grpc_proxy" in os.environ else []))
    exceptions = os.environ.get("no_proxy") or os.environ.get("NO_PROXY")
    unproxied = {name: ",".join(filter(None, [os.environ.get(name, exceptions), "127.0.0.1"])) for name in proxy_names}
    unproxied = {name: value for name, value in unproxied.items() if not value.startswith("*,")}
    return start_in_folder(source, source.manifest.run, {**unproxied, **environment}, **streams)


def start_in_folder(
    source: BotSource, command: Sequence[str], environment: Mapping[str, str], **streams: Any
) -> ProcessTree:
    """This function starts a command of a bot.toml in the bot's folder. There `python` means the one with the SDK."""
    assert source.folder is not None
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", os.defpath)])
    name, *arguments = command
    program = str(find_program(name, source.folder, path, source.name))
    inherited = {key: value for key, value in os.environ.items() if key != "HEARTS_CA"}
    env = {**inherited, "PATH": path, **environment}
    return ProcessTree([program, *arguments], cwd=source.folder, env=env, **streams)
