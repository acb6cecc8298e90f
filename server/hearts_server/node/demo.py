"""This module runs the ladder of `hearts demo`: a node that keeps nothing, with two example bots on it."""

import os
import subprocess
import tempfile
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path

from hearts_arena.errors import UserError
from hearts_arena.processes.child import Child
from hearts_server.core.visits import Visits
from hearts_server.ladder.ladders import LiveLadder
from hearts_server.ladder.settings import SettingsChange, with_settings
from hearts_server.node.node import Node, running_node
from hearts_server.node.options import NodeOptions
from hearts_server.services import Caller
from hearts_server.system.installation import HEARTS, bundled

# With two, each table has seats for two house bots, so those are past their provisional games by game 200.
_ENTRANTS = {"ducker": "example-1", "counter": "example-2"}
_FULL_SPEED_GAMES = 100_000  # At the usual number, the examples would slow to a trickle within minutes.
_VISITOR_CORE_SHARE = 0.5  # This gets `house:expert` a rating while someone is still watching.


class Demo:
    """A demo is a running ladder, which is served at the addresses `grpc` and `web`."""

    def __init__(self, node: Node, ladder: LiveLadder, bots: dict[str, Child]) -> None:
        self.grpc, self.web = node.grpc, node.web
        self._node = node
        self._ladder = ladder
        self._bots = bots

    def is_playing(self) -> bool:
        """This method returns whether games are left to play, and raises `UserError` if an example bot has died."""
        if not (self._ladder.queue.games_to_start or self._node.referee.tables):
            return False
        for name, process in self._bots.items():
            if process.poll() is not None:
                raise UserError(f"the example bot {name} ended with status {process.returncode}")
        return True

    async def catch_up(self) -> None:
        """This method returns once the standings hold every game that has ended."""
        await self._node.settler.finish()
        await self._ladder.scoreboard.catch_up()


@asynccontextmanager
async def running_demo(games: int | None, port: int, web_port: int) -> AsyncIterator[Demo]:
    """This function runs a demo until the block ends. The ladder starts at most `games` games, if that is given."""
    async with AsyncExitStack() as stack:
        data = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="hearts-demo-")))
        node = await stack.enter_async_context(running_node(NodeOptions(data=data, port=port, web_port=web_port)))
        ladder = await node.ladders.get("")
        ladder.queue.games_to_start = games or ladder.queue.games_to_start
        change = SettingsChange(full_speed_games=min(10**12, _FULL_SPEED_GAMES + (games or 0)))
        await node.store.ladders.update(ladder.settings.name, lambda now: with_settings(now, change))
        await ladder.scoreboard.read()
        node.house.visits = Visits(_VISITOR_CORE_SHARE, first_wait=0.0)
        await node.house.wake_visitor()
        bots = {}
        for name, owner in _ENTRANTS.items():
            _, token = await node.accounts.join(Caller(), owner, "")
            command = [*HEARTS, "connect", str(bundled(f"examples/{name}.py")), "--tables", "16"]
            environment = {**os.environ, "HEARTS_SERVER": node.grpc, "HEARTS_TOKEN": token, "HEARTS_LADDER": ""}
            bots[name] = stack.enter_context(Child(command, env=environment, stdout=subprocess.DEVNULL))
        yield Demo(node, ladder, bots)
