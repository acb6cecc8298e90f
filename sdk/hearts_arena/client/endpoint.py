"""This module says where a server is, how to dial it, and what its errors mean."""

from __future__ import annotations

import ipaddress
import re
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hearts_arena.errors import UserError
from hearts_arena.text import printable

if TYPE_CHECKING:
    import grpc

DEFAULT_SERVER = "127.0.0.1:50051"
TLS_SCHEME = "grpcs://"
_UNIX = "unix:"
_HOST_AND_PORT = re.compile(r"(?P<host>\[[0-9a-fA-F:.]+\]|[^\s:/]+):(?P<port>[0-9]{1,5})")
# A node that has vanished is noticed within seven seconds. Without the ping time-out it takes a minute.
_KEEPALIVE = [
    ("grpc.keepalive_time_ms", 3000),
    ("grpc.keepalive_timeout_ms", 4000),
    ("grpc.http2.ping_timeout_ms", 4000),
    ("grpc.http2.max_pings_without_data", 0),
    ("grpc.http2.bdp_probe", 0),  # Those pings would time out behind a download on a slow link.
]


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host.lower() == "localhost"


@dataclass(frozen=True)
class Endpoint:
    """An `Endpoint` is a server's address, with what is needed to call it.

    `server` is `HOST:PORT`, `grpcs://HOST:PORT` or `unix:PATH`. `ca` holds a private certificate, as PEM.
    """

    server: str
    token: str = field(default="", repr=False)
    ca: bytes | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        if self.server.startswith(_UNIX):
            # Bots run in their own folders, where a relative path would lead elsewhere.
            object.__setattr__(self, "server", f"{_UNIX}{Path('', self.server.removeprefix(_UNIX)).resolve()}")
        elif self.server.lower().startswith(("http://", "https://")):
            raise UserError(f'{self.server!r} is no server address, but a web site. Its page "How to enter" has one')
        elif not (match := _HOST_AND_PORT.fullmatch(self._target)) or not 0 < int(match["port"]) < 65536:
            raise UserError(f"{self.server!r} is no server address: write HOST:PORT, grpcs://HOST:PORT or unix:PATH")
        if not re.fullmatch("[!-~]*", self.token):
            raise UserError("the token holds spaces or other characters that no token has: copy it again")

    @property
    def _target(self) -> str:
        return self.server.removeprefix(TLS_SCHEME)

    @property
    def is_local(self) -> bool:
        return self.server.startswith(_UNIX) or is_loopback(self._target.rpartition(":")[0])

    @property
    def is_exposed(self) -> bool:
        """This property tells whether a token would cross a network unencrypted."""
        return not self.is_local and not self.server.startswith(TLS_SCHEME)

    @property
    def metadata(self) -> tuple[tuple[str, str], ...]:
        # A header and not call credentials, which refuse a channel without TLS.
        return (("authorization", f"Bearer {self.token}"),) if self.token else ()

    def at(self, address: str) -> Endpoint:
        """This method returns the endpoint of another node of the same server. A node cannot make it drop TLS."""
        return replace(
            self,
            server=TLS_SCHEME + address.removeprefix(TLS_SCHEME) if self.server.startswith(TLS_SCHEME) else address,
        )

    def channel(self) -> grpc.Channel:
        import grpc

        channel: grpc.Channel = self._open(grpc)
        return channel

    def aio_channel(self) -> grpc.aio.Channel:
        import grpc

        channel: grpc.aio.Channel = self._open(grpc.aio)
        return channel

    def _open(self, api: Any) -> Any:
        import grpc

        options = [
            ("grpc.enable_http_proxy", int(not self.is_local)),
            # A shared subchannel would bring the last attempt's back-off into each new one.
            ("grpc.use_local_subchannel_pool", 1),
            ("grpc.max_receive_message_length", 64 << 20),
        ]
        if not self.server.startswith(_UNIX):  # An upload dials that, and is stopped between its turns.
            options += _KEEPALIVE
        if self.server.startswith(TLS_SCHEME):
            return api.secure_channel(self._target, grpc.ssl_channel_credentials(self.ca), options)
        return api.insecure_channel(self._target, options)

    def explain(self, error: grpc.RpcError) -> UserError:
        """This method turns a failed call into an error that tells the user what to do."""
        import grpc

        code, details = error.code(), printable(error.details() or "", keep="\n")
        if "http1.x server" in details:
            remedy = 'Its page "How to enter" has the gRPC one, which is usually 50051'
            return UserError(f"cannot reach {self.server}: that is a web site's port. {remedy}")
        if code is grpc.StatusCode.UNIMPLEMENTED:
            return UserError(f"{self.server} does not offer this: it is a local referee, or no Hearts Arena ladder")
        if code is grpc.StatusCode.DEADLINE_EXCEEDED:
            return UserError(f"cannot reach {self.server}: it did not answer in time")
        if code is grpc.StatusCode.UNAVAILABLE and re.search("failed to connect|resolv|lookup", details, re.I):
            cause = details.rpartition("last error: ")[2]
            if "refused" in cause or "No such file" in cause:
                cause = "nothing is listening there. Start `hearts serve` or `hearts referee`, or check --server"
            elif re.search("CERTIFICATE|peer name|hostname", cause):
                renewed = "If it has been renewed, ask the organiser for a new invite. Or give the new one"
                advice = renewed if self.ca and "CERTIFICATE" in cause else "Give a private one"
                cause = f"its certificate is not trusted for that name. {advice} with --ca ({cause})"
            elif re.search("handshake|Socket closed|reset|http", cause, re.I):
                cause += ". Does it " + (
                    "offer TLS?" if self.server.startswith(TLS_SCHEME) else "need TLS, as grpcs://HOST:PORT?"
                )
            return UserError(f"cannot reach {self.server}: {cause}")
        if code is grpc.StatusCode.UNAVAILABLE:
            return UserError(f"{self.server} is not available: {details}")
        return UserError(details or f"{self.server} ended the call with {code.name}")
