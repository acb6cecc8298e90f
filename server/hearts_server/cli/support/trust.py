"""This module settles which certificate to trust for a server: from an invite, for an invite, or from a data folder."""

import socket
import ssl
from contextlib import suppress
from hashlib import sha256

from hearts_arena.client.endpoint import TLS_SCHEME, Endpoint
from hearts_arena.errors import UserError
from hearts_server.core.invite import Invite
from hearts_server.system.certificates import certificates_in, client_trusting

_DIAL_SECONDS = 15.0


def endpoint_of(invite: Invite) -> Endpoint:
    """This function returns what an invite dials, once the server has shown any certificate that the invite pins."""
    if not invite.trust or invite.trust.startswith("-----"):
        return Endpoint(invite.server, invite.token, invite.trust.encode() or None)
    certificate = _certificate_of(Endpoint(invite.server).server)
    if sha256(certificate).hexdigest() != invite.trust:
        raise UserError(
            f"the certificate of {invite.server} is not the one in the invite, so your token was not sent. "
            "Ask the organiser for a new invite"
        )
    return Endpoint(invite.server, invite.token, ssl.DER_cert_to_PEM_cert(certificate).encode())


def trust_for(server: str, ca: bytes | None) -> str:
    """This function returns the `trust` that lets an invite's holder trust the server as its organiser does."""
    if ca is None or not server.startswith(TLS_SCHEME):
        return ""
    certificates, own = certificates_in(ca), _certificate_of(server)
    return sha256(own).hexdigest() if own in map(ssl.PEM_cert_to_DER_cert, certificates) else "".join(certificates)


def is_signed_by(server: str, ca: bytes) -> bool:
    """This function tells whether a server answers with a certificate that `ca` is, or has signed."""
    with suppress(OSError, ValueError):
        return bool(_handshake(server, client_trusting("".join(certificates_in(ca)))))
    return False


def _certificate_of(server: str) -> bytes:
    """This function fetches a certificate without checking it. The caller must compare it with a known one."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    try:
        return _handshake(server, context)
    except (OSError, ValueError) as error:
        raise UserError(f"cannot reach {server}: {error}") from None


def _handshake(server: str, context: ssl.SSLContext) -> bytes:
    host, _, port = server.removeprefix(TLS_SCHEME).rpartition(":")
    context.set_alpn_protocols(["h2"])
    with (
        socket.create_connection((host.strip("[]"), int(port)), _DIAL_SECONDS) as plain,
        context.wrap_socket(plain, server_hostname=host.strip("[]")) as secured,
    ):
        return secured.getpeercert(binary_form=True) or b""
