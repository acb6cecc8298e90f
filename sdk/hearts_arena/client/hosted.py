"""This module plays an uploaded Python bot inside its sandbox, as `python -m hearts_arena.client.hosted SCRIPT`.

Its standard input is a socket to the node, which carries the protocol's messages in frames. It must need no library
but protobuf, since the sandbox's Python may have no other.
"""

from __future__ import annotations

import faulthandler
import io
import json
import os
import signal
import sys
import time
from pathlib import Path

from hearts_arena.client.answering import Answerer
from hearts_arena.client.events import EventReader
from hearts_arena.errors import UserError
from hearts_arena.loading.python import load_bot
from hearts_arena.loading.source import BotSource
from hearts_arena.processes.pipe import READ_BYTES, FrameReader, framed, write_all
from hearts_arena.protocol.answers import as_request
from hearts_arena.protocol.replies import Reply
from hearts_arena.stopwatch import PlainStopwatch
from hearts_arena.v1 import referee_pb2 as pb


class _Output(io.TextIOWrapper):
    """An `_Output` starts each line with `[GAME] ` while the bot works on one game.

    The server reads that prefix to file the line under the game.
    """

    def __init__(self) -> None:
        super().__init__(sys.stdout.buffer, encoding="utf-8", errors="backslashreplace", line_buffering=True)
        self._game_id = ""
        self._open_line: str | None = None  # This is the game of a line that has not ended yet.

    def write(self, text: str) -> int:
        for line in text.splitlines(keepends=True):
            if self._open_line != self._game_id:
                super().write(("" if self._open_line is None else "\n") + (self._game_id and f"[{self._game_id}] "))
            super().write(line)
            self._open_line = None if line.endswith("\n") else self._game_id
        return len(text)

    def enter(self, game_id: str) -> None:
        self._game_id = game_id

    def failed(self, game_id: str, trace: str) -> None:
        self.enter(game_id)
        self.write(f"{trace.rstrip()}\n")


def _play(source: BotSource, node: int, output: _Output) -> None:
    def send(replies: list[Reply]) -> None:
        for reply in replies:
            if (mistake := reply[3]) is not None and mistake.is_illegal:
                output.failed(reply[0], mistake.text)
        write_all(node, framed(as_request(replies)))

    answerer = Answerer(load_bot(source), PlainStopwatch(), send, output.failed, output.enter)
    frames, events = FrameReader(), EventReader(answerer)
    hello = pb.Hello(bot=source.name, version=os.environ["HEARTS_VERSION"], capacity=int(os.environ["HEARTS_TABLES"]))
    write_all(node, framed(pb.PlayRequest(hello=hello).SerializeToString()))
    while data := os.read(node, READ_BYTES):
        arrived = time.monotonic()
        for frame in frames.feed(data):
            events.read(frame, arrived)
        answerer.answer()
        output.enter("")


def main(script: Path) -> None:
    node = os.dup(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    faulthandler.enable()
    faulthandler.register(signal.SIGUSR1)  # With this, the node asks where a bot is that has run out of time.
    sys.stdout = sys.stderr = output = _Output()
    source = BotSource(os.environ["HEARTS_BOT"], json.loads(os.environ["HEARTS_PARAMS"]), script.parent, script)
    status = 0
    try:
        _play(source, node, output)
    except UserError as error:
        advice = "choose from the libraries that `hearts hosting` lists"
        print(str(error).replace(f"install its package with: {sys.executable} -m pip install ...", advice))
        status = 1
    output.flush()
    os._exit(status)  # An orderly exit would keep a core from the other bots, and wait for the bot's threads.


if __name__ == "__main__":
    main(Path(sys.argv[1]))
