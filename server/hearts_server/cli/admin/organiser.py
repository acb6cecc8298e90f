"""This module finds the server and the token for the staff's commands, and has what else they all share."""

import os
from contextlib import suppress
from functools import wraps
from pathlib import Path
from typing import Annotated

import typer

from hearts_arena.client.endpoint import DEFAULT_SERVER, TLS_SCHEME, Endpoint
from hearts_arena.errors import UserError
from hearts_arena.text import printable
from hearts_arena.v1.admin_pb2 import ListLaddersRequest
from hearts_arena.v1.contest_pb2 import Account
from hearts_server.cli.support import logins, options, output
from hearts_server.cli.support.remote import dial
from hearts_server.cli.support.trust import is_signed_by
from hearts_server.core.model import DEFAULT_LADDER
from hearts_server.system.files import ADDRESS_FILE, ADMIN_TOKEN_FILE, ADMIN_TRUST_FILE

OwnerArgument = Annotated[
    str, typer.Argument(metavar="OWNER", callback=options.as_text, help="A student id, e-mail address, name or alias.")
]


def _endpoint(
    data: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR", file_okay=False, help=f"The server's data folder. Otherwise {options.DEFAULT_DATA}."
        ),
    ] = None,
    server: Annotated[
        str | None,
        typer.Option(
            metavar="ADDRESS",
            envvar="HEARTS_SERVER",
            help=f"Otherwise that of the server which last used DIR, or {DEFAULT_SERVER}.",
        ),
    ] = None,
    token: Annotated[
        str | None,
        typer.Option(
            "--token",
            metavar="TOKEN",
            help=f"The organiser's or an assistant's. Otherwise DIR/{ADMIN_TOKEN_FILE}, HEARTS_TOKEN or a saved login.",
        ),
    ] = None,
    ca: options.Ca = None,
) -> Endpoint:
    token = token or (None if data else os.environ.get("HEARTS_TOKEN"))
    has_own = token or data or os.path.lexists(options.DEFAULT_DATA / ADMIN_TOKEN_FILE)
    if not has_own and (assistant := logins.find(Endpoint(server.strip()) if server else None, of_assistant=True)):
        token, server = assistant.token, server or assistant.server
    if not token:
        data = data or options.DEFAULT_DATA
        token = _read_token(data)
    server = server or (_read_address(data) if data else None)
    try:
        given = Endpoint((server or DEFAULT_SERVER).strip(), token.strip(), ca.read_bytes() if ca else None)
    except UserError as error:
        raise typer.BadParameter(str(error)) from None
    # The newest login may be for someone else's contest, and must not be sent this token.
    saved = logins.find(given) or given
    address = given.server if server else saved.server
    known = given.ca or _certificate_in(data, address) or (saved.ca if saved.server == address or not data else None)
    endpoint = Endpoint(address, given.token, known)
    options.warn_if_exposed(endpoint)
    return endpoint


def _certificate_in(data: Path | None, server: str) -> bytes | None:
    """This function returns a data folder's certificate, unless `server` is a proxy that shows another."""
    if data is not None and server.startswith(TLS_SCHEME):
        with suppress(OSError):
            own = (data / ADMIN_TRUST_FILE).read_bytes()
            return own if is_signed_by(server, own) else None
    return None


def _read_address(data: Path) -> str | None:
    try:
        return (data / ADDRESS_FILE).read_text(encoding="utf-8-sig", errors="replace").strip()
    except OSError:
        return None


def _read_token(data: Path) -> str:
    path = data / ADMIN_TOKEN_FILE
    try:
        return path.read_text(encoding="utf-8-sig", errors="replace")
    except OSError as error:
        raise UserError(
            f"cannot read the organiser's token in {path} ({error.strerror}): "
            "name the server's data folder with --data, or give the token with --token"
        ) from None


def _mention_other_ladders(endpoint: Endpoint) -> None:
    with suppress(UserError), dial(endpoint) as remote:  # The command itself will report a failure.
        ladders = remote.call(remote.admin.ListLadders, ListLaddersRequest()).ladders
        if others := [each.name for each in ladders if each.name != DEFAULT_LADDER and not each.finals_of]:
            output.note(f"Note: this is for the ladder {DEFAULT_LADDER}. For {output.listed(others)}, give --ladder.")


with_staff_endpoint = options.flags_for("endpoint", _endpoint)
"""This decorator is for a command to which no --ladder means something other than the default ladder."""


def who(account: Account) -> str:
    """This function names an owner, with the student id or e-mail address that tells two of one name apart."""
    key = account.student_id or account.email
    return f"{account.owner} ({key})" if key else account.owner


def with_organiser(command: options.Command) -> options.Command:
    """This decorator gives a command its `endpoint`. It points out a missing --ladder, which is easily overlooked."""

    @wraps(command)
    def on_chosen_ladder(endpoint: Endpoint, **arguments: object) -> object:
        if arguments.get("ladder") == "":
            arguments["ladder"] = printable(logins.ladder_of(endpoint))  # An assistant's login has one.
        if arguments.get("ladder") == "":
            _mention_other_ladders(endpoint)
        return command(endpoint=endpoint, **arguments)

    return with_staff_endpoint(on_chosen_ladder)
