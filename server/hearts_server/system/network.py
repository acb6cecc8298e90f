"""This module checks a server's ports and certificate, and says plainly what is wrong with them."""

import errno
import ipaddress
import socket
import ssl
from contextlib import suppress
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path

from hearts_arena.errors import UserError

Network = ipaddress.IPv4Network | ipaddress.IPv6Network


def join_address(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def is_wildcard(host: str) -> bool:
    return reachable_host(host) != host


def reachable_host(host: str) -> str:
    """This function returns the address at which this machine reaches what listens on `host`."""
    return {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)


def listen(host: str, port: int, flag: str) -> socket.socket:
    """This function names `flag` in its error, as the option by which the user chooses another port."""
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            message = f"port {port} is already in use on {host}: stop what uses it, or choose another with {flag}"
            raise UserError(f"{message} (0 picks a free one)") from None
        raise UserError(f"cannot listen on {join_address(host, port)}: {error.strerror}") from None


@dataclass(frozen=True)
class Tls:
    """These are two PEM files: the certificate with its chain, and its key."""

    certificate: Path
    key: Path

    def check(self) -> None:
        """This method says what is wrong with the files, where gRPC would say only that it cannot listen."""
        try:
            ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(self.certificate, self.key, password="")
        except ssl.SSLError as error:
            mismatch = error.reason == "KEY_VALUES_MISMATCH"
            cause = "the key is another certificate's" if mismatch else "both must be PEM, the key with no passphrase"
            raise UserError(f"cannot use {self.certificate} and {self.key} for TLS: {cause}") from None
        except OSError as error:
            raise UserError(f"cannot read {self.certificate} and {self.key}: {error.strerror}") from None

    def pin(self) -> str:
        """This method returns the SHA-256 by which an invite pins the certificate, or "" if this machine trusts it."""
        trusting, blind = ssl.create_default_context(), ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        trusting.check_hostname = blind.check_hostname = False
        blind.verify_mode = ssl.CERT_NONE
        try:
            self._shown_to(trusting)
        except ssl.SSLCertVerificationError:
            return sha256(self._shown_to(blind)).hexdigest()
        return ""

    def _shown_to(self, client_context: ssl.SSLContext) -> bytes:
        """This method shakes hands with a client in memory, and returns the certificate that the client saw."""
        own, up, down = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), ssl.MemoryBIO(), ssl.MemoryBIO()
        own.load_cert_chain(self.certificate, self.key)
        client, server = client_context.wrap_bio(down, up), own.wrap_bio(up, down, server_side=True)
        for side in (client, server) * 3:
            with suppress(ssl.SSLWantReadError):
                side.do_handshake()
        return client.getpeercert(binary_form=True) or b""
