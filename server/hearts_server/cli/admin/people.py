"""This module is `hearts admin roster`, `joining`, `owners`, `token`, `revoke`, `ban` and `disqualify`.

These commands decide who may take part.
"""

import itertools
import os
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, NamedTuple
from urllib.parse import urlsplit

import typer

from hearts_arena.client.endpoint import TLS_SCHEME, Endpoint, is_loopback
from hearts_arena.errors import UserError
from hearts_arena.text import count, printable
from hearts_arena.v1 import admin_pb2, contest_pb2, ladder_pb2
from hearts_arena.v1 import contest_pb2 as pb
from hearts_server.cli.admin.organiser import with_organiser
from hearts_server.cli.support import options, output
from hearts_server.cli.support.bots import bot_name
from hearts_server.cli.support.logins import trust_for
from hearts_server.cli.support.output import Json, Report
from hearts_server.cli.support.remote import Remote, as_json, dial
from hearts_server.cli.support.spreadsheet import as_csv
from hearts_server.core.invite import Invite
from hearts_server.core.model import DEFAULT_LADDER
from hearts_server.system.files import new_private_file

Address = Annotated[
    str | None,
    typer.Option("--advertise", metavar="ADDRESS", help="What invites tell people to dial, if not the server's own."),
]
_Owner = Annotated[
    str, typer.Argument(metavar="OWNER", callback=options.as_text, help="A name, alias, student id or e-mail address.")
]
_Undo = Annotated[bool, typer.Option("--undo", help="Lift it, which brings the games back.")]
_COLUMNS = ("name", "student_id", "email", "login", "token", "link")


class Invitation(NamedTuple):
    """An `Invitation` is one invite, as the word for `hearts login` and as the link for a browser."""

    invite: str
    link: str


def who(account: contest_pb2.Account) -> str:
    """This function names an owner, with the student id or e-mail address that tells two of one name apart."""
    key = account.student_id or account.email
    return f"{account.owner} ({key})" if key else account.owner


def inviter(remote: Remote, ladder: str, address: str | None) -> Callable[[str], Invitation]:
    """This function returns one that makes an invite of a token. What can fail does so now, before a token is spent."""
    own = remote.endpoint
    found = remote.call(remote.ladder.GetLadder, ladder_pb2.GetLadderRequest(ladder=ladder)).ladder
    address = address or remote.call(remote.admin.GetStatus, admin_pb2.GetStatusRequest()).address
    address = address or ("" if own.is_local else own.server)
    if not address:
        raise UserError(
            "the server listens on every interface, and cannot tell which one people should dial: "
            "give --advertise HOST:PORT, here or to `hearts serve`"
        )
    dialled = own.at(address.strip())
    trust = trust_for(dialled.server, own.ca)
    if dialled.is_local:
        output.note(
            f"Note: the invites dial {dialled.server}, which works only on this machine. See `hearts serve --host`."
        )
    site = _site_for(found.link, dialled)

    def invite_for(token: str) -> Invitation:
        invite = Invite(dialled.server, token, found.name, trust)
        return Invitation(str(invite), invite.link(site))

    return invite_for


def _site_for(ladder_link: str, dialled: Endpoint) -> str:
    """This function returns the site's address. A node that knows no public name has the one that people dial."""
    page = urlsplit(ladder_link)
    if is_loopback(page.hostname or "") and not dialled.is_local:
        return f"{page.scheme}://{dialled.server.removeprefix(TLS_SCHEME).rpartition(':')[0]}:{page.port}"
    return f"{page.scheme}://{page.netloc}"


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
) -> Report:
    """Show or change how people join by themselves. A roster works either way."""
    if code is not None and new_code:
        raise typer.BadParameter("give --code or --new-code, not both")
    request = contest_pb2.UpdateJoiningRequest(open=is_open, code="" if new_code else code and printable(code))
    with dial(endpoint) as remote:
        now = remote.call(remote.contest.UpdateJoining, request)
    return Report(as_json(now), _joining_lines(now))


def _joining_lines(now: contest_pb2.UpdateJoiningResponse) -> Iterator[str]:
    if not now.open:
        yield "Joining is closed: only those with an invite or a token can enter."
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


@with_organiser
@options.with_output
def token(endpoint: Endpoint, owner: _Owner, ladder: options.Ladder = "", address: Address = None) -> Report:
    """Give an owner a new token and invite. The old ones stop working, and their streams end."""
    with dial(endpoint) as remote:
        invite_for = inviter(remote, ladder, address)
        issued = remote.call(remote.admin.IssueToken, admin_pb2.IssueTokenRequest(owner=owner))
    invite, link = invite_for(issued.token)
    lines = [
        f"The new token of {issued.owner}: {issued.token}",
        f"Send this line, for the ladder {ladder or DEFAULT_LADDER}: hearts login {invite}",
        f"Or this link, which signs them in with a browser: {link}",
    ]
    return Report({"owner": issued.owner, "token": issued.token, "invite": invite, "link": link}, lines)


@with_organiser
@options.with_output
def revoke(endpoint: Endpoint, owner: _Owner) -> Report:
    """Revoke an owner's token, which ends its streams. `hearts admin token` gives a new one."""
    with dial(endpoint) as remote:
        revoked = remote.call(remote.admin.RevokeToken, admin_pb2.RevokeTokenRequest(owner=owner))
    return Report({"owner": revoked.owner}, f"{revoked.owner} has no token now.")


@with_organiser
@options.with_output
def ban(endpoint: Endpoint, owner: _Owner, undo: _Undo = False) -> Report:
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
    owner: _Owner,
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


def _column(what: str) -> object:
    return typer.Option(metavar="TITLE", help=f"The column of {what}, where its title is not recognised.")


@with_organiser
@options.with_output
def roster(
    endpoint: Endpoint,
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A class list, as CSV or xlsx.")],
    ladder: options.Ladder = "",
    invites: Annotated[
        Path | None,
        typer.Option("--output", metavar="FILE", help="The new file for the invites. Otherwise invites.csv."),
    ] = None,
    new_tokens: Annotated[bool, typer.Option("--new-tokens", help="Replace the tokens of known people too.")] = False,
    name_column: Annotated[list[str] | None, _column("names (repeat it for their parts)")] = None,
    id_column: Annotated[str | None, _column("student ids")] = None,
    email_column: Annotated[str | None, _column("e-mail addresses")] = None,
    sheet: Annotated[str | None, typer.Option(metavar="NAME", help="The sheet, where several hold a list.")] = None,
    encoding: Annotated[str | None, typer.Option(metavar="NAME", help="Of a CSV that is not Unicode.")] = None,
    address: Address = None,
) -> Report:
    """Make an owner for each person of a class list, and write out their invites.

    Rows are matched by student id or e-mail address, so loading a list again adds the new people and corrects the rest.
    """
    from hearts_server.cli.support.class_list.columns import Titles
    from hearts_server.cli.support.class_list.people import read_class_list

    found = read_class_list(file, Titles(name_column or (), id_column, email_column), sheet, encoding)
    for remark in found.remarks:
        output.note(f"Note: {remark}.")
    rows = [pb.RosterRow(**person._asdict()) for person in found.people]
    request = pb.LoadRosterRequest(ladder=ladder, rows=rows, new_tokens=new_tokens)

    def load(path: Path | None) -> _Loaded:
        # The file is opened first, since tokens cannot be shown twice.
        with dial(endpoint) as remote, new_private_file(path) if path else nullcontext() as out:
            invite_for = inviter(remote, ladder, address)
            try:
                response = remote.call(remote.contest.LoadRoster, request, timeout=None)
            except UserError as error:
                raise UserError(f"{file}: {error}") from None
            made = {each.token: invite_for(each.token) for each in response.enrolments if each.token}
            loaded = _Loaded(response, made, path)
            if out is not None:
                out.write(loaded.as_csv())
        if path and not loaded.invites:
            path.unlink()
        return loaded

    # The JSON form holds the invites itself, so it needs no file unless one is named.
    return Report(lambda: load(invites).as_json(), lambda: load(invites or _unused_name()).summary(new_tokens))


@dataclass(frozen=True)
class _Loaded:
    """A `_Loaded` is the server's answer to a roster, the invite for each new token, and the file that holds them."""

    response: pb.LoadRosterResponse
    invites: dict[str, Invitation]
    path: Path | None

    def as_json(self) -> Json:
        owners = [
            as_json(each.account)
            | {"added": each.added, "token": each.token or None}
            | (self.invites[each.token]._asdict() if each.token else dict.fromkeys(Invitation._fields))
            for each in self.response.enrolments
        ]
        return {"ladder": self.response.ladder, "owners": owners}

    def as_csv(self) -> bytes:
        rows = [
            as_json(each.account)
            | {
                "name": each.account.owner,
                "login": f"hearts login {made.invite}",
                "token": each.token,
                "link": made.link,
            }
            for each in self.response.enrolments
            if (made := self.invites.get(each.token))
        ]
        return as_csv(_COLUMNS, rows)

    def summary(self, new_tokens: bool) -> Iterator[str]:
        everyone, ladder = self.response.enrolments, self.response.ladder
        corrected = [each for each in everyone if each.correction]
        for each in corrected:
            yield f"Corrected {who(each.account)}: {each.correction}."
        added = sum(each.added for each in everyone)
        people = f"{len(everyone):,} {'person' if len(everyone) == 1 else 'people'}"
        yield f"Read {people} for the ladder {ladder}: {added:,} new, and {len(corrected):,} corrected."
        if self.invites:
            yield f"Wrote {count(len(self.invites), 'invite')} to {self.path}. Send each person their own link."
        if new_tokens:
            yield "Any earlier invites of theirs no longer work."
        elif known := len(everyone) - len(self.invites):
            yield (
                f"The {known:,} already known keep their invites, with the ladder that those name. "
                "--new-tokens writes new ones for all."
            )


def _unused_name() -> Path:
    names = (f"invites-{number}.csv" if number > 1 else "invites.csv" for number in itertools.count(1))
    return Path(next(name for name in names if not os.path.lexists(name)))
