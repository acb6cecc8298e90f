"""`hearts serve`"""

from pathlib import Path
from typing import Annotated

import typer

from hearts_server.cli import options, output


def serve(
    data: Annotated[
        Path, typer.Option(metavar="DIR", file_okay=False, help="Holds the organiser's token, and a private Redis.")
    ] = Path("hearts-data"),
    redis: Annotated[
        str | None, typer.Option(metavar="URL", envvar="HEARTS_REDIS", help="Use this Redis, and start none.")
    ] = None,
    redis_prefix: Annotated[str, typer.Option(metavar="NAME", help="Starts every key in Redis.")] = "hearts",
    host: options.Host = "127.0.0.1",
    port: options.Port = options.DEFAULT_PORT,
    web_port: options.WebPort = options.DEFAULT_WEB_PORT,
    advertise: Annotated[
        str | None, typer.Option(metavar="HOST:PORT", help="The address that others dial, as behind a proxy.")
    ] = None,
    json: options.Json = False,
) -> None:
    """Run a ladder server until Ctrl-C."""
    import asyncio

    from hearts_server.node import NodeOptions, running_node
    from hearts_server.system.lifetime import run_until_stopped

    emit = output.reserve_stdout_for_json() if json else None
    output.log_to_stderr()
    wanted = NodeOptions(
        data=data, redis=redis, prefix=redis_prefix, host=host, port=port, web_port=web_port, advertise=advertise
    )

    async def run(stop: asyncio.Event) -> None:
        async with running_node(wanted) as node:
            code = node.arena.accounts.join_code
            if emit:
                emit({"grpc": node.grpc, "web": node.web} | ({"join_code": code} if code else {}))
            else:
                dial = advertise or (node.grpc if not code else f"THIS-MACHINE:{node.grpc.rpartition(':')[2]}")
                output.say(f"Hearts Arena is ready: gRPC on {node.grpc}, and the rankings at {node.web}")
                output.say(f"To enter: hearts join NAME --server {dial}" + (f" --code {code}" if code else ""))
            await stop.wait()

    run_until_stopped(run)
