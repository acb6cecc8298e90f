"""This module runs one call of a bot under pdb. It is slow to import, since Python 3.14's pdb imports asyncio."""

import pdb
from collections.abc import Callable


class Debugger(pdb.Pdb):
    _was_quit = False

    def set_quit(self) -> None:
        self._was_quit = True
        super().set_quit()

    def call(self, method: Callable[..., object], *arguments: object) -> object:
        """This method is like `runcall`, but raises after `quit`, since None would pass for the bot's answer."""
        answer = self.runcall(method, *arguments)
        if self._was_quit:
            raise KeyboardInterrupt
        return answer
