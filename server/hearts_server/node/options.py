"""This module holds a node's options, and what follows from them for its addresses."""

from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlsplit

from hearts_arena.client.endpoint import TLS_SCHEME, is_loopback
from hearts_server.hosting.limits import HostingOptions
from hearts_server.store.database import DEFAULT_PREFIX
from hearts_server.system import network
from hearts_server.system.certificates import Certificate, TlsFiles
from hearts_server.system.network import Network

IN_THE_CLEAR = "tokens will cross the network in the clear: give --tls-cert and --tls-key, or use a TLS proxy"


@dataclass(frozen=True, kw_only=True)
class NodeOptions:
    """These options come from `hearts serve`. With no `redis` URL, the node keeps a private Redis in `data`.

    A worker is given the URL of such a Redis, and `has_private_redis`.
    """

    data: Path
    redis: str | None = None
    has_private_redis: bool = False
    prefix: str = DEFAULT_PREFIX
    host: str = "127.0.0.1"
    port: int = 0
    web_port: int = 0
    advertise: str | None = None
    public_url: str = ""
    proxies: tuple[Network, ...] = ()
    tls: TlsFiles | None = None
    log_as_json: bool = False
    hosting: HostingOptions = field(default_factory=HostingOptions)

    def public_address(self, own: str) -> str:
        """This method returns what to give as --server. `advertise` has the scheme itself behind a TLS proxy."""
        address = self.advertise or own
        return TLS_SCHEME + address.removeprefix(TLS_SCHEME) if self.tls else address

    def address_in_invites(self, own: str) -> str:
        """This method is as `public_address`, but is empty for a node on all interfaces that knows no name."""
        if self.advertise or not network.is_wildcard(self.host):
            return self.public_address(own)
        host = urlsplit(self.public_url).hostname
        return self.public_address(network.join_address(host, int(own.rpartition(":")[2]))) if host else ""

    def certified_address(self, own: str, certificate: Certificate) -> str:
        """This method returns the node's `own` address, under another of its names if the certificate is not for it."""
        host, _, port = own.rpartition(":")
        if certificate.is_for(host):
            return own
        names = ["localhost" if is_loopback(host) else None, urlsplit(self.public_url).hostname, *certificate.names]
        name = next((each for each in names if each and "*" not in each and certificate.is_for(each)), None)
        return network.join_address(name, int(port)) if name else own

    @property
    def is_exposed(self) -> bool:
        """A node is exposed if tokens would cross a network in the clear."""
        return self.tls is None and not is_loopback(self.host)

    @property
    def needs_code(self) -> bool:
        """Joining needs the code wherever other machines can reach the node."""
        return bool(self.advertise or self.public_url) or not is_loopback(self.host)
