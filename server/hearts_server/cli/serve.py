"""`hearts serve`"""

from pathlib import Path
from typing import Annotated

import typer

from hearts_server.cli import options, output
from hearts_server.hosting.limits import HostingOptions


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
    upload_python: Annotated[
        Path | None,
        typer.Option(metavar="PATH", exists=True, help="The Python, or its environment, that uploaded bots get."),
    ] = None,
    upload_memory: Annotated[
        int, typer.Option(metavar="MIB", min=256, max=1 << 20, help="An uploaded bot's address space.")
    ] = HostingOptions.memory_bytes >> 20,
    upload_scratch: Annotated[
        int, typer.Option(metavar="MIB", min=1, max=1 << 20, help="The room in an uploaded bot's /tmp.")
    ] = HostingOptions.scratch_bytes >> 20,
    upload_start: Annotated[
        int, typer.Option(metavar="SECONDS", min=1, max=3600, help="The time that an uploaded bot has to start.")
    ] = int(HostingOptions.start_seconds),
    upload_cores: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="The cores on which uploaded bots think. Otherwise all.")
    ] = None,
    upload_processes: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="The uploaded bots that are loaded at once.")
    ] = None,
    json: options.Json = False,
) -> None:
    """Run a ladder server until Ctrl-C."""
    import asyncio

    from hearts_server.node import NodeOptions, running_node
    from hearts_server.system.lifetime import run_until_stopped

    emit = output.reserve_stdout_for_json() if json else None
    output.log_to_stderr()
    hosting = HostingOptions(
        python=upload_python,
        memory_bytes=upload_memory << 20,
        scratch_bytes=upload_scratch << 20,
        start_seconds=upload_start,
        cores=upload_cores,
        bots_at_once=upload_processes,
    )
    wanted = NodeOptions(
        data=data,
        redis=redis,
        prefix=redis_prefix,
        host=host,
        port=port,
        web_port=web_port,
        advertise=advertise,
        hosting=hosting,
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
