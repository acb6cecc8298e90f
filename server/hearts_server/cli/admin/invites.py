"""This module makes invites of tokens, with the address and the certificate by which people reach the server."""

from collections.abc import Callable
from typing import Annotated, NamedTuple
from urllib.parse import urlsplit

import typer

from hearts_arena.client.endpoint import TLS_SCHEME, Endpoint, is_loopback
from hearts_arena.errors import UserError
from hearts_arena.v1.ladder_pb2 import GetLadderRequest
from hearts_server.cli.support import output
from hearts_server.cli.support.remote import Remote
from hearts_server.cli.support.trust import trust_for
from hearts_server.core.invite import Invite

Address = Annotated[
    str | None,
    typer.Option("--advertise", metavar="ADDRESS", help="What invites tell people to dial, if not the server's own."),
]


class Invitation(NamedTuple):
    """An `Invitation` is one invite, as the word for `hearts login` and as the link for a browser."""

    invite: str
    link: str


def inviter(remote: Remote, ladder: str, address: str | None) -> Callable[[str, str], Invitation]:
    """This function returns one that makes an invite of a token and a ladder's name.

    What can fail does so now, before a token is spent.
    """
    own, found = remote.endpoint, remote.call(remote.ladder.GetLadder, GetLadderRequest(ladder=ladder))
    address = address or found.address or ("" if own.is_local else own.server)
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
    site = _site_for(found.ladder.link, dialled)

    def invite_for(token: str, ladder_name: str) -> Invitation:
        invite = Invite(dialled.server, token, ladder_name, trust)
        return Invitation(str(invite), invite.link(site))

    return invite_for


def _site_for(ladder_link: str, dialled: Endpoint) -> str:
    """This function returns the site's address. A node that knows no public name has the one that people dial."""
    page = urlsplit(ladder_link)
    if is_loopback(page.hostname or "") and not dialled.is_local:
        return f"{page.scheme}://{dialled.server.removeprefix(TLS_SCHEME).rpartition(':')[0]}:{page.port}"
    return f"{page.scheme}://{page.netloc}"
