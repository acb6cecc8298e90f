"""This module knows by what addresses a site is reached, and refuses the changes that other sites ask for."""

import re
from dataclasses import dataclass

from starlette.requests import Request

from hearts_arena.client.endpoint import is_loopback
from hearts_server.core.errors import Forbidden
from hearts_server.core.invite import Invite
from hearts_server.system.tls import Tls

_HOST_HEADER = re.compile(r"(\[[0-9a-fA-F:.]{2,45}\]|[A-Za-z0-9][A-Za-z0-9._-]{0,252})(:[0-9]{1,5})?")
_ADVICE = "If a proxy stands in front of this server, its organiser must give `hearts serve` a --public-url"


@dataclass(frozen=True, kw_only=True)
class SiteAddress:
    """This is where a node takes its `site` and its `grpc` port to be.

    Unless the site `is_site_fixed` by --public-url, each visitor is given the name that they used. A node `is_local`
    if no other machine is meant to reach it. `tls` is that of its own ports.
    """

    site: str = ""
    grpc: str = ""
    is_site_fixed: bool = False
    is_local: bool = True
    tls: Tls | None = None

    @property
    def trust(self) -> str:
        """This is the `trust` of the invites that the site makes."""
        return self.tls.certificate.trust if self.tls else ""

    def is_secure(self, request: Request) -> bool:
        """This method believes anyone's X-Forwarded-Proto, since a false one spoils only its sender's own answer."""
        claimed = request.headers.get("x-forwarded-proto", "")
        return self.site.startswith("https:") or claimed.strip().lower().startswith("https")

    def site_for(self, request: Request) -> str:
        used = _HOST_HEADER.fullmatch(request.headers.get("host", ""))
        if self.is_site_fixed or used is None:
            return self.site
        return f"{'https' if self.is_secure(request) else 'http'}://{used[0]}"

    def grpc_for(self, request: Request) -> str:
        """This method returns what this visitor's bots should dial.

        A node on all interfaces may know only its loopback address, and then takes the host that the visitor used.
        """
        scheme, separator, address = self.grpc.rpartition("://")
        host, _, port = address.rpartition(":")
        used = _HOST_HEADER.fullmatch(request.headers.get("host", ""))
        if used and is_loopback(host) and not (self.is_local or self.is_site_fixed):
            return f"{scheme}{separator}{used[1]}:{port}"
        return self.grpc

    def invite_for(self, request: Request, token: str, ladder: str) -> tuple[str, str]:
        """This method returns an invite as the word for `hearts login`, and as the link for a browser."""
        invite = Invite(self.grpc_for(request), token, ladder, self.trust)
        return str(invite), invite.link(self.site_for(request))

    def require_own_origin(self, request: Request, has_session: bool) -> None:
        """This method lets a change come from this site's own pages, or from a program that has no cookie."""
        host, origin = request.headers.get("host", "").lower(), request.headers.get("origin")
        used = _HOST_HEADER.fullmatch(host)
        # Any site can point a name of its own at 127.0.0.1, and would then be of the same origin.
        if self.is_local and not (used and is_loopback(used[1])):
            raise Forbidden(f"this server takes changes only under the name localhost or 127.0.0.1. {_ADVICE}")
        if origin is None:
            is_own = not has_session
        else:
            is_own = origin.lower() in (self.site_for(request), f"https://{host}", f"http://{host}")
        if not is_own or request.headers.get("sec-fetch-site", "none") not in ("same-origin", "none"):
            raise Forbidden(f"this request came from another site's page, and so was not carried out. {_ADVICE}")
