"""`hearts demo`"""

from typing import Annotated

import typer

from hearts_server.cli import options, output

# With two, each table has room for two house bots, so those are past their provisional games by game 200.
_ENTRANTS = {"ducker": "example-1", "counter": "example-2"}
_FULL_SPEED_GAMES = 100_000  # At the usual number, the examples would slow to a trickle within minutes.
_REFRESH_SECONDS = 0.25
_PIPED_REFRESHES = 12  # A pipe gets a whole table each time, so it gets one less often.


def demo(
    games: Annotated[int | None, typer.Option(metavar="N", min=1, help="End after this many games.")] = None,
    port: Annotated[
        int | None, typer.Option(metavar="P", min=0, max=65535, help="The gRPC port. Otherwise 50051, or a free one.")
    ] = None,
    web_port: Annotated[
        int | None, typer.Option(metavar="P", min=0, max=65535, help="The web port. Otherwise 8080, or a free one.")
    ] = None,
    json: options.Json = False,
) -> None:
    """Run a ladder with example bots on it, and watch the rankings. Nothing is kept."""
    import asyncio
    import itertools
    import logging
    import os
    import subprocess
    import sys
    import tempfile
    from contextlib import AsyncExitStack, suppress
    from pathlib import Path

    from hearts_arena.client.endpoint import Endpoint
    from hearts_arena.errors import UserError
    from hearts_server.cli.standings import fetch_standings, standings_display
    from hearts_server.contest.settings import update
    from hearts_server.node import NodeOptions, running_node
    from hearts_server.system import ports
    from hearts_server.system.bundle import bundled
    from hearts_server.system.lifetime import run_until_stopped
    from hearts_server.system.logs import log_to_stderr
    from hearts_server.system.processes import HEARTS, start_child, stop_child

    def if_free(preferred: int) -> int:
        with suppress(UserError), ports.listen("127.0.0.1", preferred, ""):
            return preferred
        return 0

    async def run(stop: asyncio.Event) -> None:
        async with AsyncExitStack() as stack:
            wanted = NodeOptions(
                data=Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="hearts-demo-"))),
                port=if_free(options.DEFAULT_PORT) if port is None else port,
                web_port=if_free(options.DEFAULT_WEB_PORT) if web_port is None else web_port,
            )
            node = await stack.enter_async_context(running_node(wanted))
            floor, endpoint = await node.arena.floor(""), Endpoint(node.grpc)
            floor.games_to_start = games or floor.games_to_start
            await update(node.arena, floor, {"full_speed_games": min(10**12, _FULL_SPEED_GAMES + (games or 0))})
            bots = {}
            for name, owner in _ENTRANTS.items():
                _, token = await node.arena.accounts.join(owner, "")
                command = [*HEARTS, "connect", str(bundled(f"examples/{name}.py")), "--tables", "16"]
                environment = {**os.environ, "HEARTS_SERVER": node.grpc, "HEARTS_TOKEN": token, "HEARTS_LADDER": ""}
                bots[name] = start_child(command, env=environment, stdout=subprocess.DEVNULL)
                stack.callback(stop_child, bots[name], 0)
            output.note(f"The demo ladder is running. Watch it at {node.web}, and stop it with Ctrl-C.")
            output.note(f"To add a bot: hearts join NAME --server {node.grpc}, then hearts connect BOT\n")
            show = stack.enter_context(standings_display(json, live=True))
            for turn in itertools.count(1):
                with suppress(TimeoutError):
                    await asyncio.wait_for(stop.wait(), _REFRESH_SECONDS)
                if stop.is_set() or not (floor.games_to_start or node.arena.referee.tables):
                    break
                for name, process in bots.items():
                    if process.poll() is not None:
                        raise UserError(f"the example bot {name} ended with status {process.returncode}")
                if not json and (sys.stdout.isatty() or turn % _PIPED_REFRESHES == 0):
                    show(await asyncio.to_thread(fetch_standings, endpoint, ""), "")
            await node.arena.finish_settling()
            await floor.scoreboard.catch_up()
            show(await asyncio.to_thread(fetch_standings, endpoint, ""), "")

    log_to_stderr(level=logging.WARNING)
    run_until_stopped(run)
