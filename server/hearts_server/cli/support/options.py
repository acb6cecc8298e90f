"""This module has the flags that several commands share, and the decorators that add them to a command."""

import re
from collections.abc import Callable, Sequence
from functools import wraps
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import Annotated

import typer

from hearts_arena.client.endpoint import DEFAULT_SERVER, Endpoint
from hearts_arena.errors import UserError
from hearts_arena.processes.cores import MAX_JOBS
from hearts_arena.text import printable
from hearts_server.cli.support import logins, output
from hearts_server.cli.support.output import Report
from hearts_server.core.times import length_in

Command = Callable[..., object]


def as_text(value: str) -> str:
    """This callback makes an argument fit for a request, since protobuf refuses bytes that are not text."""
    return printable(value)


def ladder_option(meaning: str) -> object:
    return typer.Option(metavar="NAME", envvar="HEARTS_LADDER", callback=as_text, show_default=False, help=meaning)


def time_option(meaning: str, unit: int = 1) -> object:
    """This function makes a flag for a length of time, which is counted in `unit` seconds if it has no unit."""

    def length(text: str | float) -> float:
        try:
            return length_in(str(text), unit)
        except UserError as error:
            raise typer.BadParameter(str(error)) from None

    return typer.Option(metavar="TIME", parser=length, help=meaning)


_Json = Annotated[bool, typer.Option("--json", help="Write JSON, and nothing else, to standard output.")]
Seed = Annotated[int | None, typer.Option(metavar="N", help="Fixes the deals, the seating and the bots' randomness.")]
Record = Annotated[
    Path | None, typer.Option(metavar="FILE", resolve_path=True, dir_okay=False, help="Add each game to this file.")
]
Jobs = Annotated[int | None, typer.Option(metavar="N", min=1, max=MAX_JOBS, help="Cores to use. Otherwise all.")]
Host = Annotated[
    str, typer.Option(metavar="ADDRESS", help="Where to listen; 0.0.0.0 lets other machines in, and :: with IPv6 too.")
]
Port = Annotated[int, typer.Option(metavar="P", min=0, max=65535, help="The gRPC port; 0 picks a free one.")]
WebPort = Annotated[int, typer.Option(metavar="P", min=0, max=65535, help="The web site's port; 0 picks a free one.")]
LocalPort = Annotated[int, typer.Option(metavar="P", min=0, max=65535, help="For --web; 0 picks a free one.")]
Ladder = Annotated[str, ladder_option("Otherwise your invite's, or main.")]
Owner = Annotated[
    str,
    typer.Option(
        "--owner", metavar="OWNER", callback=as_text, show_default=False, help="For whom, with the organiser's token."
    ),
]
Server = Annotated[
    str | None,
    typer.Option(
        metavar="ADDRESS",
        envvar="HEARTS_SERVER",
        help=f"HOST:PORT, grpcs://HOST:PORT or unix:PATH. Otherwise the saved login's, or {DEFAULT_SERVER}.",
    ),
]
Token = Annotated[
    str | None, typer.Option("--token", metavar="TOKEN", envvar="HEARTS_TOKEN", help="Otherwise the saved login's.")
]
Ca = Annotated[
    Path | None,
    typer.Option(metavar="FILE", envvar="HEARTS_CA", exists=True, dir_okay=False, help="A certificate to trust."),
]
Data = Annotated[
    Path, typer.Option(metavar="DIR", file_okay=False, help="Holds the organiser's token, and a private Redis.")
]
Redis = Annotated[
    str | None, typer.Option(metavar="URL", envvar="HEARTS_REDIS", help="Use this Redis, and start none.")
]
RedisPrefix = Annotated[str, typer.Option(metavar="NAME", help="Starts every key in Redis.")]
DEFAULT_DATA = Path("hearts-data")
DEFAULT_PORT = 50051
DEFAULT_WEB_PORT = 8080


def summary_of(command: Command) -> str:
    """This function returns the first sentence of a command's help, which Typer's list of commands would cut short."""
    return re.split(r"(?<=\.)\s", command.__doc__ or "", maxsplit=1)[0]


def flags_of(function: Command) -> list[Parameter]:
    """This function returns a function's named parameters, of which Typer makes its flags and arguments."""
    return [each for each in signature(function).parameters.values() if each.kind is not Parameter.VAR_KEYWORD]


def _with_flags(wrapper: Command, flags: Sequence[Parameter]) -> Command:
    """This function makes Typer see `flags` as the parameters of `wrapper`."""
    vars(wrapper)["__signature__"] = Signature([each.replace(kind=Parameter.KEYWORD_ONLY) for each in flags])
    wrapper.__annotations__ = {each.name: each.annotation for each in flags}
    return wrapper


def flags_for(parameter: str, build: Command, flags: Sequence[Parameter] = ()) -> Callable[[Command], Command]:
    """This function returns a decorator that puts a group of flags in place of one `parameter` of a command.

    The flags are `build`'s parameters, unless `flags` lists them. The command gets what `build` makes of their values.
    """
    flags = flags or flags_of(build)

    def decorate(command: Command) -> Command:
        @wraps(command)
        def with_built(**arguments: object) -> object:
            built = build(**{flag.name: arguments.pop(flag.name) for flag in flags})
            return command(**arguments, **{parameter: built})

        return _with_flags(with_built, [*(each for each in flags_of(command) if each.name != parameter), *flags])

    return decorate


def with_output(command: Callable[..., Report | None]) -> Command:
    """This decorator gives a command the flag --json, and writes the report that the command returns."""

    @wraps(command)
    def with_report_written(json: bool, **arguments: object) -> None:
        if json:
            output.switch_to_json()
        if (report := command(**arguments)) is not None:
            output.write(report)

    flag = Parameter("json", Parameter.KEYWORD_ONLY, default=False, annotation=_Json)
    return _with_flags(with_report_written, [*flags_of(command), flag])


def find_endpoint(server: Server = None, token: Token = None, ca: Ca = None) -> Endpoint:
    """This function returns the server and the token to use. What the flags leave open comes from a saved login."""
    try:
        given = Endpoint((server or DEFAULT_SERVER).strip(), (token or "").strip(), ca.read_bytes() if ca else None)
    except UserError as error:
        raise typer.BadParameter(str(error)) from None
    saved = None if server and token else logins.find(given if server else None)
    if saved is not None:
        given = Endpoint(given.server if server else saved.server, given.token or saved.token, given.ca or saved.ca)
    if given.token:
        warn_if_exposed(given)
    return given


def warn_if_exposed(endpoint: Endpoint) -> None:
    if endpoint.is_exposed:
        output.note(f"Warning: your token crosses the network in the clear, since {endpoint.server} is not grpcs://.")


def with_endpoint(command: Command) -> Command:
    """This decorator gives a command its `endpoint`, and the saved login's `ladder` if it takes one and has none."""

    @wraps(command)
    def on_own_ladder(endpoint: Endpoint, **arguments: object) -> object:
        if arguments.get("ladder") == "":
            arguments["ladder"] = printable(logins.ladder_of(endpoint))
        return command(endpoint=endpoint, **arguments)

    return flags_for("endpoint", find_endpoint)(on_own_ladder)
