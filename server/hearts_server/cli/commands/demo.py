"""This module is `hearts demo`, which runs a throwaway ladder and shows its standings live."""

import itertools
import logging
from contextlib import suppress
from typing import Annotated

import typer

from hearts_arena.client.endpoint import Endpoint
from hearts_arena.errors import UserError
from hearts_server.cli.support import options, output
from hearts_server.cli.support.output import Report
from hearts_server.cli.support.standings import LiveStandings, fetch_standings
from hearts_server.system import network
from hearts_server.system.logs import log_to_stderr

_REFRESH_SECONDS = 0.25
_PIPED_REFRESHES = 12  # A pipe gets a whole table each time, so it gets one less often.


@options.with_output
def demo(
    games: Annotated[int | None, typer.Option(metavar="N", min=1, help="End after this many games.")] = None,
    port: Annotated[
        int | None, typer.Option(metavar="P", min=0, max=65535, help="The gRPC port. Otherwise 50051, or a free one.")
    ] = None,
    web_port: Annotated[
        int | None, typer.Option(metavar="P", min=0, max=65535, help="The web port. Otherwise 8080, or a free one.")
    ] = None,
) -> None:
    """Run a ladder with example bots on it, and watch the rankings. Nothing is kept."""
    import asyncio

    from hearts_server.node.demo import running_demo
    from hearts_server.system.lifetime import run_until_stopped

    async def run(stop: asyncio.Event) -> None:
        grpc_port = _if_free(options.DEFAULT_PORT) if port is None else port
        site_port = _if_free(options.DEFAULT_WEB_PORT) if web_port is None else web_port
        if output.is_terminal():
            output.note("Starting the house bots. The first time, house:expert may take some seconds to compile.")
        async with running_demo(games, grpc_port, site_port) as ladder:
            output.note(f"The demo ladder is running. Watch it at {ladder.web}, and stop it with Ctrl-C.")
            output.note(f"To add a bot: hearts join NAME --server {ladder.grpc}, then hearts connect BOT\n")
            with LiveStandings() as live:

                def refresh() -> None:
                    live.show(fetch_standings(Endpoint(ladder.grpc), ""))

                for turn in itertools.count(1):
                    with suppress(TimeoutError):
                        await asyncio.wait_for(stop.wait(), _REFRESH_SECONDS)
                    if stop.is_set() or not ladder.is_playing():
                        break
                    if output.is_terminal() or turn % _PIPED_REFRESHES == 0:
                        # Only a person is shown the standings on the way. A program gets the final ones.
                        await asyncio.to_thread(output.write, Report(text=refresh))
                await ladder.catch_up()
                await asyncio.to_thread(refresh)

    log_to_stderr(level=logging.WARNING)
    run_until_stopped(run)


def _if_free(preferred: int) -> int:
    """This function returns the preferred port if it is free, and otherwise 0, which picks any."""
    with suppress(UserError), network.listen("127.0.0.1", preferred, ""):
        return preferred
    return 0
