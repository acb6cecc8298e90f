"""This module is `hearts login`, `join`, `alias` and `token`, which look after an owner's account."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Annotated

import typer

from hearts_arena.client.endpoint import Endpoint
from hearts_arena.errors import UserError
from hearts_arena.text import checked_name, printable
from hearts_arena.v1 import ladder_pb2 as pb
from hearts_arena.v1.bots_pb2 import GetHostingRequest
from hearts_server.cli.support import logins, options, output
from hearts_server.cli.support.ladder_settings import ladder_lines
from hearts_server.cli.support.output import Report
from hearts_server.cli.support.remote import as_json, dial
from hearts_server.cli.support.trust import endpoint_of
from hearts_server.core.invite import Invite


@options.with_output
def login(
    words: Annotated[
        list[str] | None,
        typer.Argument(metavar="INVITE", show_default=False, help="From the organiser. Or an earlier login's owner."),
    ] = None,
) -> Report:
    """Save an invite for the commands that follow, or show your login."""
    endpoint, found = _first_accepted(_logins_meant(words))
    if words:
        logins.save(endpoint, found.owner or found.assistant, found.ladder.name, is_assistant=bool(found.assistant))

    def lines() -> Iterator[str]:
        who = f"the assistant {found.assistant}" if found.assistant else found.owner
        yield f"You are logged in to {endpoint.server} as {who}{found.team and f', of the team {found.team}'}.\n"
        yield from ladder_lines(found.ladder, in_full=False)
        if found.assistant:
            yield "\nNext: hearts admin progress"
        elif words:
            yield _next_step(endpoint, found.ladder)
        else:
            yield from _other_logins(found.owner)

    caller = {"owner": found.owner, "team": found.team, "assistant": found.assistant}
    return Report({**caller, "server": endpoint.server, "ladder": as_json(found.ladder)}, lines)


def _next_step(endpoint: Endpoint, ladder: pb.Ladder) -> str:
    with dial(endpoint) as remote:
        problem = remote.call(remote.bots.GetHosting, GetHostingRequest(ladder=ladder.name)).problem
    if problem and not ladder.takes_remote:
        return f"\nNo bot can enter just now: {problem}."
    return f"\nNext: hearts {'connect' if problem else 'submit'} BOT"


def _logins_meant(words: list[str] | None) -> list[tuple[Endpoint, str]]:
    """This function returns the logins to try, each with its ladder.

    They are the newest login if there are no words, the saved ones of the owner named, or else the invite given.
    """
    if not words:
        if (newest := logins.find(None)) is None:
            raise UserError(
                "there is no saved login: give the invite that the organiser sent, or use `hearts join NAME`"
            )
        return [(newest, logins.ladder_of(newest))]
    text = " ".join(words)
    if saved := logins.of_owner(text):
        return [(each, logins.ladder_of(each)) for each in saved]
    invite = Invite.read(text)
    return [(endpoint_of(invite), invite.ladder)]


def _first_accepted(choices: list[tuple[Endpoint, str]]) -> tuple[Endpoint, pb.GetLadderResponse]:
    """This function tries logins, each with its ladder. If none works, it raises the first one's refusal."""
    refusals = []
    for endpoint, ladder in choices:
        options.warn_if_exposed(endpoint)
        try:
            with dial(endpoint) as remote:
                return endpoint, remote.call(remote.ladder.GetLadder, pb.GetLadderRequest(ladder=printable(ladder)))
        except UserError as refusal:
            refusals.append(refusal)
    raise refusals[0]


def _other_logins(owner: str) -> Iterator[str]:
    if others := [each for each in logins.owners() if each != owner]:
        yield f"`hearts login NAME` goes back to an earlier login: {output.listed(others)}."


@options.with_endpoint
@options.with_output
def join(
    endpoint: Endpoint,
    owner: Annotated[str, typer.Argument(metavar="OWNER", help="The name to show beside your bots.")],
    code: Annotated[str, typer.Option("--code", metavar="CODE", show_default=False, help="The organiser's code.")] = "",
) -> Report:
    """Make an account on a server, and save its token."""
    owner = checked_name(owner, "an owner's name")
    if not endpoint.token:  # Otherwise the warning has been given.
        options.warn_if_exposed(endpoint)
    with dial(replace(endpoint, token="")) as remote:
        joined = remote.call(remote.ladder.Join, pb.JoinRequest(owner=owner, code=printable(code)))
    # The token is shown before it is saved, so that it is not lost if saving fails.
    output.write(Report(as_json(joined), f"Joined {endpoint.server} as {joined.owner}. Your token: {joined.token}"))
    saved = logins.save(replace(endpoint, token=joined.token), joined.owner)
    next_step = f"It is saved in {saved}. Next: hearts connect BOT, or hearts submit BOT"
    return Report(text=[next_step, *_other_logins(joined.owner)])


@options.with_endpoint
@options.with_output
def alias(
    endpoint: Endpoint,
    alias: Annotated[str, typer.Argument(metavar="ALIAS", show_default=False, help="The name to go by.")] = "",
    remove: Annotated[bool, typer.Option("--remove", help="Go by the owner's own name again.")] = False,
    owner: options.Owner = "",
) -> Report:
    """Go by another name in standings, pages and records. The organiser still sees the real one."""
    if bool(alias.strip()) == remove:
        raise typer.BadParameter("give an ALIAS or --remove")
    request = pb.SetAliasRequest(alias="" if remove else checked_name(alias, "an alias"), owner=owner)
    with dial(endpoint) as remote:
        now = remote.call(remote.ladder.SetAlias, request)
    change = f"now goes by {now.alias}" if now.alias else "has no alias now"
    return Report(as_json(now), f"{now.owner} {change}, in past games too.")


@options.with_endpoint
@options.with_output
def token(
    endpoint: Endpoint,
    replace_it: Annotated[bool, typer.Option("--new", help="Do it. Without this, nothing changes.")] = False,
) -> None:
    """Replace your token with a new one, and save that.

    The old one stops working. Bots that are connected with it are cut off, and forfeit their running games.
    """
    if not replace_it:
        raise typer.BadParameter(f"give --new to replace your token. The one that you have is in {logins.path()}")
    with dial(endpoint) as remote:
        new = remote.call(remote.ladder.ReplaceToken, pb.ReplaceTokenRequest())
    # The token is shown before it is saved, so that it is not lost if saving fails.
    output.write(Report(as_json(new), f"The new token of {new.owner or 'the organiser'}: {new.token}"))
    if new.owner:
        ladder, assistant = logins.ladder_of(endpoint), logins.find(endpoint, of_assistant=True)
        is_assistant = assistant is not None and assistant.token == endpoint.token
        saved = logins.save(replace(endpoint, token=new.token), new.owner, ladder, is_assistant=is_assistant)
        output.say(f"It is saved in {saved}.")
    else:
        output.say("Put it in the file admin-token, in the server's data folder.")
