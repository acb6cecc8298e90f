"""Sorts what an upload prints by game, and keeps a bounded part of it."""

import re
from collections import defaultdict

from hearts_server.hosting.limits import OUTPUT_BYTES

_TAIL_BYTES = 4000
_GAME_TAG = re.compile(r"^\[([0-9a-f]{16})\] ", re.MULTILINE)


class Output:
    """It keeps the first `OUTPUT_BYTES`, and apart from them the very last, which may say why the bot died."""

    def __init__(self) -> None:
        self._unread = b""
        self._room = OUTPUT_BYTES
        self._tail = b""
        self._is_cut = False

    @property
    def tail(self) -> str:
        return _GAME_TAG.sub("", self._tail.decode(errors="replace")).strip("\n")

    def add(self, data: bytes) -> None:
        self._tail = (self._tail + data[-_TAIL_BYTES:])[-_TAIL_BYTES:]
        self._unread += data[: self._room]
        if len(data) > self._room and not self._is_cut:
            self._is_cut = True
            self._unread += f"\n(Output past the first {OUTPUT_BYTES >> 10} KiB of a run is not kept.)\n".encode()
        self._room = max(0, self._room - len(data))

    def take(self, last: bool = False) -> dict[str, str]:
        """The new whole lines, by the game that their `[GAME] ` names. Those of no game are under the empty id."""
        end = len(self._unread) if last else self._unread.rfind(b"\n") + 1
        text, self._unread = self._unread[:end].decode(errors="replace"), self._unread[end:]
        lines = defaultdict(list)
        for line in text.removesuffix("\n").split("\n") if text else ():
            tag = _GAME_TAG.match(line)
            lines[tag[1] if tag else ""].append(line[tag.end() if tag else 0 :].removesuffix("\r"))
        return {game_id: "\n".join(each) for game_id, each in lines.items()}
