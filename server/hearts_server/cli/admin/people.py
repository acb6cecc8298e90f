"""This module is `hearts admin joining`, `owners`, `token`, `revoke`, `ban` and `disqualify`.

These commands decide who may take part.
"""

from collections.abc import Iterator
from typing import Annotated

import typer

from hearts_arena.client.endpoint import Endpoint
from hearts_arena.text import printable
from hearts_arena.v1 import admin_pb2, contest_pb2
from hearts_server.cli.admin.invites import Address, inviter
from hearts_server.cli.admin.organiser import OwnerArgument, who, with_organiser, with_staff_endpoint
from hearts_server.cli.support import options, output
from hearts_server.cli.support.bots import bot_name
from hearts_server.cli.support.output import Report
from hearts_server.cli.support.remote import as_json, dial

_Undo = Annotated[bool, typer.Option("--undo", help="Lift it, which brings the games back.")]


@with_organiser
@options.with_output
def joining(
    endpoint: Endpoint,
    is_open: Annotated[
        bool | None,
        typer.Option("--open/--closed", show_default=False, help="Whether people can make their own accounts."),
    ] = None,
    code: Annotated[str | None, typer.Option("--code", metavar="CODE", help="Set the join code.")] = None,
    new_code: Annotated[bool, typer.Option("--new-code", help="Have the server choose a new one.")] = False,
    no_code: Annotated[bool, typer.Option("--no-code", help="Let anyone join, until a code is set again.")] = False,
) -> Report:
    """Show or change how people join by themselves. A roster works either way."""
    if (code is not None) + new_code + no_code > 1:
        raise typer.BadParameter("give only one of --code, --new-code and --no-code")
    code = "" if new_code else code and printable(code)
    request = contest_pb2.UpdateJoiningRequest(open=is_open, code=code, without_code=no_code)
    with dial(endpoint) as remote:
        now = remote.call(remote.contest.UpdateJoining, request)
    return Report(as_json(now), _joining_lines(now))


def _joining_lines(now: contest_pb2.UpdateJoiningResponse) -> Iterator[str]:
    if not now.open:
        yield "Joining is closed: only those with an invite or a token can enter."
    elif now.without_code:
        yield "Joining is open to anyone who can reach the server, with no code. --new-code asks for one again."
    else:
        yield f"Joining is open, with the code {now.code}"
        if not now.needs_code:
            yield "This node asks for no code, since only its own machine can reach it."


@with_organiser
@options.with_output
def owners(endpoint: Endpoint) -> Report:
    """List the server's owners, with what only you may see of them."""
    with dial(endpoint) as remote:
        pages = remote.pages(remote.contest.ListOwners, contest_pb2.ListOwnersRequest())
        found = [each for page in pages for each in page.accounts]
    columns = ("Owner", "Alias", "Student id", "E-mail", "")
    rows = [(each.owner, each.alias, each.student_id, each.email, "banned" * each.banned) for each in found]
    nobody = "There are no owners yet: load a roster, or let people join."
    return Report({"owners": list(map(as_json, found))}, output.Table(columns, rows, columns) if found else nobody)


@with_staff_endpoint
@options.with_output
def token(
    endpoint: Endpoint,
    owner: OwnerArgument,
    ladder: Annotated[str, options.ladder_option("The invite's. Otherwise that of their newest roster, or main.")] = "",
    address: Address = None,
) -> Report:
    """Give an owner a new token and invite. The old ones stop working, and their streams end."""
    with dial(endpoint) as remote:
        invite_for = inviter(remote, ladder, address)
        issued = remote.call(remote.admin.IssueToken, admin_pb2.IssueTokenRequest(owner=owner, ladder=ladder))
    invite, link = invite_for(issued.token, issued.ladder)
    lines = [
        f"The new token of {issued.owner}: {issued.token}",
        f"Send this line, for the ladder {issued.ladder}: hearts login {invite}",
        f"Or this link, which signs them in with a browser: {link}",
    ]
    if issued.only_that_ladder:
        lines.append("It works on no other ladder. If they are on another too, the organiser must make their invite.")
    return Report(as_json(issued) | {"invite": invite, "link": link}, lines)


@with_organiser
@options.with_output
def revoke(endpoint: Endpoint, owner: OwnerArgument) -> Report:
    """Revoke an owner's token, which ends its streams. `hearts admin token` gives a new one."""
    with dial(endpoint) as remote:
        revoked = remote.call(remote.admin.RevokeToken, admin_pb2.RevokeTokenRequest(owner=owner))
    return Report({"owner": revoked.owner}, f"{revoked.owner} has no token now.")


@with_organiser
@options.with_output
def ban(endpoint: Endpoint, owner: OwnerArgument, undo: _Undo = False) -> Report:
    """Ban an owner from every ladder, and fit the ratings again without its bots' games."""
    with dial(endpoint) as remote:
        done = remote.call(remote.contest.BanOwner, contest_pb2.BanOwnerRequest(owner=owner, undo=undo), timeout=None)
    return Report(
        as_json(done.account) | {"changed": done.changed},
        f"{who(done.account)} {_outcome('banned', undo, done.changed)}.",
    )


@with_organiser
@options.with_output
def disqualify(
    endpoint: Endpoint,
    owner: OwnerArgument,
    bot: Annotated[
        str, typer.Argument(metavar="NAME", show_default=False, help="The bot's name, if the owner has several.")
    ] = "",
    undo: _Undo = False,
    ladder: options.Ladder = "",
) -> Report:
    """Take a bot off a ladder and its finals, and fit their ratings again without its games."""
    request = contest_pb2.DisqualifyBotRequest(name=bot_name(ladder, owner, bot), undo=undo)
    with dial(endpoint) as remote:
        done = remote.call(remote.contest.DisqualifyBot, request, timeout=None)
    it = f"{done.name.bot}, of {who(done.account)} on the ladder {done.name.ladder},"
    return Report(
        as_json(done.name) | {"disqualified": not undo, "changed": done.changed},
        f"{it} {_outcome('disqualified', undo, done.changed)}.",
    )


def _outcome(word: str, undo: bool, changed: bool) -> str:
    if not changed:
        return f"was {'not' if undo else 'already'} {word}, so nothing has changed"
    ratings = "The ratings, and the grades of any finals, have been fitted again"
    if undo:
        return f"is no longer {word}. {ratings} with those games"
    return f"is {word}. {ratings} without those games. --undo lifts it"
