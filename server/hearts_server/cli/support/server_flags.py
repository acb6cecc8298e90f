"""This module turns the flags that `hearts serve` and `hearts doctor` share into a node's options."""

import ipaddress
import re
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NamedTuple

import typer

from hearts_arena.text import count
from hearts_server.cli.support import options
from hearts_server.hosting.limits import HostingOptions
from hearts_server.system.network import Network, is_wildcard, plain_host

if TYPE_CHECKING:
    from hearts_server.node.options import NodeOptions

_LONGEST_START_SECONDS = 3600


class LogFormat(StrEnum):
    TEXT = "text"
    JSON = "json"


class Server(NamedTuple):
    """A server is so many `workers` with the same options, whose uploads get the libraries in any `requirements`."""

    node: "NodeOptions"
    workers: int
    requirements: Path | None


def _server(
    data: options.Data = options.DEFAULT_DATA,
    redis: options.Redis = None,
    redis_prefix: options.RedisPrefix = "hearts",
    host: options.Host = "127.0.0.1",
    port: options.Port = options.DEFAULT_PORT,
    web_port: options.WebPort = options.DEFAULT_WEB_PORT,
    advertise: Annotated[
        str | None, typer.Option(metavar="HOST:PORT", help="The address at which bots reach this node.")
    ] = None,
    public_url: Annotated[
        str | None, typer.Option(metavar="URL", help="The address at which people reach the web site.")
    ] = None,
    trust_proxy: Annotated[
        list[str] | None,
        typer.Option(metavar="ADDRESS", help="Believe this proxy, or network of them, about who is calling."),
    ] = None,
    workers: Annotated[
        int, typer.Option(metavar="N", min=1, max=256, help="Run this many nodes, on consecutive ports.")
    ] = 1,
    tls_cert: Annotated[
        Path | None,
        typer.Option(metavar="FILE", exists=True, help="Offer TLS with this PEM certificate and chain."),
    ] = None,
    tls_key: Annotated[Path | None, typer.Option(metavar="FILE", exists=True, help="Its private key.")] = None,
    log_format: Annotated[LogFormat, typer.Option(help="How to write the log, on standard error.")] = LogFormat.TEXT,
    no_uploads: Annotated[bool, typer.Option("--no-uploads", help="Leave uploads to the other nodes.")] = False,
    upload_python: Annotated[
        Path | None,
        typer.Option(metavar="PATH", exists=True, help="The Python, or its environment, that uploaded bots get."),
    ] = None,
    upload_requirements: Annotated[
        Path | None,
        typer.Option(metavar="FILE", exists=True, dir_okay=False, help="Give uploaded bots these Python libraries."),
    ] = None,
    upload_memory: Annotated[
        int, typer.Option(metavar="MIB", min=256, max=1 << 20, help="The memory that an uploaded bot may use.")
    ] = HostingOptions.memory_bytes >> 20,
    upload_scratch: Annotated[
        int, typer.Option(metavar="MIB", min=1, max=1 << 20, help="The room in an uploaded bot's /tmp.")
    ] = HostingOptions.scratch_bytes >> 20,
    upload_start: Annotated[
        float, options.time_option("The time that an uploaded bot has to start, such as 45 or 2m.")
    ] = HostingOptions.start_seconds,
    upload_storage: Annotated[
        int | None,
        typer.Option(metavar="MIB", min=1, help="What all uploads may take. Otherwise a quarter of Redis's memory."),
    ] = None,
    upload_cores: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="The cores on which uploaded bots think. Otherwise all.")
    ] = None,
    upload_processes: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="The uploaded bots that are loaded at once.")
    ] = None,
) -> Server:
    from hearts_server.node.options import NodeOptions
    from hearts_server.system.certificates import TlsFiles

    _check_addresses(host := plain_host(host), port, web_port, advertise, workers)
    site, proxies = _site_at(public_url) if public_url is not None else "", tuple(map(_network_at, trust_proxy or ()))
    if (tls_cert is None) != (tls_key is None):
        raise typer.BadParameter("--tls-cert and --tls-key go together")
    if upload_requirements is not None and (upload_python is not None or no_uploads):
        raise typer.BadParameter("--upload-requirements goes with neither --upload-python nor --no-uploads")
    if not 1 <= upload_start <= _LONGEST_START_SECONDS:
        raise typer.BadParameter("--upload-start takes from a second to an hour")
    hosting = HostingOptions(
        is_wanted=not no_uploads,
        python=upload_python,
        memory_bytes=upload_memory << 20,
        scratch_bytes=upload_scratch << 20,
        start_seconds=upload_start,
        cores=upload_cores,
        bots_at_once=upload_processes,
        storage_bytes=upload_storage and upload_storage << 20,
    )
    wanted = NodeOptions(
        data=data,
        redis=redis,
        prefix=redis_prefix,
        host=host,
        port=port,
        web_port=web_port,
        advertise=advertise,
        public_url=site,
        proxies=proxies,
        tls=TlsFiles(tls_cert, tls_key) if tls_cert and tls_key else None,
        log_as_json=log_format is LogFormat.JSON,
        hosting=hosting,
    )
    return Server(wanted, workers, upload_requirements)


with_server = options.flags_for("server", _server)
"""This decorator gives a command its `server`."""


def _site_at(url: str) -> str:
    """This function returns the site's address as a browser writes it in `Origin`."""
    found = re.fullmatch(r"(https?)://(\[[0-9a-f:.]+\]|[\w.-]+)(?::([0-9]{1,5}))?(/.*)?", url.strip().lower(), re.ASCII)
    if found is None or not 0 < int(found[3] or 1) < 65536:
        raise typer.BadParameter(f"--public-url takes an address like https://hearts.example.org, and {url!r} is not")
    scheme, host, port, path = found.groups("")
    if path.strip("/"):
        raise typer.BadParameter("--public-url cannot have a path: give the site a host name or a port of its own")
    return f"{scheme}://{host}" + ("" if port in ("", {"http": "80", "https": "443"}[scheme]) else f":{port}")


def _network_at(address: str) -> Network:
    try:
        return ipaddress.ip_network(address.strip().strip("[]"), strict=False)
    except ValueError:
        message = (
            f"--trust-proxy takes an IP address or a network, like 127.0.0.1 or 10.0.0.0/8, and {address!r} is not"
        )
        raise typer.BadParameter(message) from None


def _check_addresses(host: str, port: int, web_port: int, advertise: str | None, workers: int) -> None:
    if advertise is not None and not re.fullmatch(
        r"(grpcs://)?(\[[0-9a-fA-F:.]+\]|[^\s:/]+):[1-9][0-9]{0,4}", advertise
    ):
        raise typer.BadParameter(f"--advertise takes HOST:PORT, and {advertise!r} is not that")
    if workers > 1 and advertise is None and is_wildcard(host):
        raise typer.BadParameter("with --workers on all interfaces, give --advertise, so that bots can be moved")
    if workers > 1 and advertise is not None and not port:
        raise typer.BadParameter("with --workers and --advertise, give a --port, so that the ports are consecutive")
    if max(port, web_port) + workers > 65536 or (port and web_port and abs(port - web_port) < workers):
        raise typer.BadParameter(f"--port and --web-port each need {count(workers, 'port')} of their own")
