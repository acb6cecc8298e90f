"""This module keeps what an upload prints: for its log, and to show why it failed."""

import re
from collections import defaultdict

from hearts_server.hosting.limits import OUTPUT_BYTES

_PART_BYTES = 4000
_GAME_TAG = re.compile(r"^\[([0-9a-f]{16})\] ", re.MULTILINE)
# Java repeats the options that the sandbox gives it.
_JAVA_NOTICE = re.compile(rb"^Picked up JAVA_TOOL_OPTIONS: .*\n", re.MULTILINE)


class Output:
    """This is what a bot has printed. Its first `OUTPUT_BYTES` go to the log, sorted by game.

    Three parts are kept for an `excerpt`: the start, the end, and what came first in the bot's latest turn. That is
    where a crash begins, and Go and Java name the cause before thousands of lines of stack.
    """

    def __init__(self) -> None:
        self._unread = b""
        self._size = self._turn_began_at = 0
        self._start = self._turn = self._end = b""

    def begin_turn(self) -> None:
        self._turn_began_at, self._turn = self._size, b""

    def add(self, data: bytes) -> None:
        if self._size < _PART_BYTES:
            data = _JAVA_NOTICE.sub(b"", data, count=1)
        self._start += data[: _PART_BYTES - len(self._start)]
        self._turn += data[: _PART_BYTES - len(self._turn)]
        self._end = (self._end + data[-_PART_BYTES:])[-_PART_BYTES:]
        if (room := OUTPUT_BYTES - self._size) >= 0:
            self._unread += data[:room]
            if len(data) > room:
                self._unread += f"\n(Output past the first {OUTPUT_BYTES >> 10} KiB of a stint is not kept.)\n".encode()
        self._size += len(data)

    def excerpt(self, size: int = 2 * _PART_BYTES) -> str:
        """This method returns about `size` bytes of the three parts, and marks what lies between them."""
        end = self._end[-size * 2 // 5 :]
        start = self._start[: size // 5 if self._turn_began_at else size * 3 // 5]
        parts = [(0, start), (self._turn_began_at, self._turn[: size * 2 // 5]), (self._size - len(end), end)]
        text, shown = b"", 0
        for offset, part in sorted(parts):
            if part and offset > shown:
                whole_lines = part if offset == self._turn_began_at else part.partition(b"\n")[2] or part
                text = (text.rpartition(b"\n")[0] or text) + b"\n[...]\n" + whole_lines
            else:
                text += part[shown - offset :]
            shown = max(shown, offset + len(part)) if part else shown
        return _GAME_TAG.sub("", text.decode(errors="replace")).strip("\n")

    def take(self, last: bool = False) -> dict[str, str]:
        """This method returns the new whole lines by the game that their `[GAME] ` names, or else by the empty id."""
        end = len(self._unread) if last else self._unread.rfind(b"\n") + 1
        text, self._unread = self._unread[:end].decode(errors="replace"), self._unread[end:]
        lines = defaultdict(list)
        for line in text.removesuffix("\n").split("\n") if text else ():
            tag = _GAME_TAG.match(line)
            lines[tag[1] if tag else ""].append(line[tag.end() if tag else 0 :].removesuffix("\r"))
        return {game_id: "\n".join(each) for game_id, each in lines.items()}
