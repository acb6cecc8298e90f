"""This module reads a server's certificate, and says what is wrong with it."""

import re
import ssl
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from hashlib import sha256
from pathlib import Path

import certifi

from hearts_arena.errors import UserError

RENEWAL_DAYS = 14
_SHARE_OF_LIFE = 0.25  # A certificate that lasts only days is not yet due when it is new.
_IGNORE_DATES = 0x200000  # This is OpenSSL's X509_V_FLAG_NO_CHECK_TIME, for which Python has no name.
# These are the identifiers of the kinds of public key, as a certificate holds them. gRPC's own TLS library shakes hands
# with only the first three, and yet a gRPC server starts with any.
_CURVE = "06072a8648ce3d0201"
_USABLE_KEYS = {
    "06092a864886f70d010101": "RSA",
    f"{_CURVE}06082a8648ce3d030107": "P-256",
    f"{_CURVE}06052b81040022": "P-384",
}
_OTHER_KEYS = {f"{_CURVE}06052b81040023": "P-521", "302a300506032b6570": "Ed25519", "3043300506032b6571": "Ed448"}
_LOAD_FAILURES = {
    "KEY_VALUES_MISMATCH": "the key is another certificate's",
    "NO_CERTIFICATE_ASSIGNED": "the key is another certificate's",
    "KEY_TYPE_MISMATCH": "the key is another certificate's",
    "EE_KEY_TOO_SMALL": "the key is too short. RSA needs 2,048 bits",
}


def certificates_in(pem: bytes) -> list[str]:
    """This function returns each certificate of a file as PEM. The file may hold a private key or notes as well."""
    found = re.findall("-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----", pem.decode(errors="replace"))
    return [f"{each}\n" for each in found]


def client_trusting(authorities: str) -> ssl.SSLContext:
    """This function makes a client that checks only who has signed a certificate, and neither its names nor dates."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.load_verify_locations(cadata=authorities)
    context.check_hostname = False
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN | _IGNORE_DATES
    return context


@dataclass(frozen=True)
class TlsFiles:
    """These are two PEM files: the certificate with its chain, and its key."""

    certificate: Path
    key: Path

    def read(self) -> tuple[bytes, bytes]:
        try:
            return self.certificate.read_bytes(), self.key.read_bytes()
        except OSError as error:
            raise UserError(f"cannot read {error.filename}: {error.strerror}") from None


class Certificate:
    """A certificate is what `files` held at one time. It raises `UserError` unless gRPC and browsers can both use it.

    `chain` and `key` are for gRPC, and `context` for the site. A client must be given `authority`, which is the last
    certificate of the chain, or nothing if a public authority has signed it.
    """

    def __init__(self, files: TlsFiles) -> None:
        self._files = files
        self.as_read = files.read()
        self._chain = certificates_in(self.as_read[0])
        self.chain, self.key = "".join(self._chain).encode(), self.as_read[1].removeprefix(b"\xef\xbb\xbf")
        self.context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        try:
            self.context.load_cert_chain(files.certificate, files.key, password="")
            self._der = ssl.PEM_cert_to_DER_cert(self._chain[0])
        except (OSError, ValueError, IndexError) as error:
            cause = _LOAD_FAILURES.get(getattr(error, "reason", ""), "both must be PEM, the key with no passphrase")
            raise self._unusable(cause) from None
        self._require_usable_key()
        try:
            details = self._shown_to(client_trusting(self._chain[0])).getpeercert() or {}
        except ssl.SSLCertVerificationError as error:
            raise self._unusable(f"a client would refuse it ({error.verify_message})") from None
        self._starts, self.ends = (
            datetime.fromtimestamp(ssl.cert_time_to_seconds(str(details[name])), UTC)
            for name in ("notBefore", "notAfter")
        )
        self.names = [str(each[1]) for each in details.get("subjectAltName", ()) if each[0] == "DNS"]
        # gRPC and browsers go by Mozilla's list of authorities, whatever else this machine trusts.
        is_public = self._is_accepted_by(client_trusting("".join(certificates_in(certifi.contents().encode()))))
        signers = (each for each in reversed(self._chain) if self._is_accepted_by(client_trusting(each)))
        self.authority = "" if is_public else next(signers, self._chain[0])

    @property
    def trust(self) -> str:
        """This is the `trust` of an invite, which pins the certificate itself only if its chain has no authority."""
        return sha256(self._der).hexdigest() if self.authority == self._chain[0] else self.authority

    def is_for(self, host: str) -> bool:
        client = client_trusting(self._chain[0])
        client.check_hostname = True
        return self._is_accepted_by(client, host.strip("[]"))

    def is_current(self, now: datetime) -> bool:
        return self._starts <= now < self.ends

    def warning(self, now: datetime) -> str:
        """This method returns a sentence if the certificate is out of date, or soon will be."""
        it, left = f"The certificate {self._files.certificate}", self.ends - now
        if now < self._starts:
            return f"{it} is not valid until {self._starts:%Y-%m-%d %H:%M} UTC: check this machine's clock"
        if left.days < RENEWAL_DAYS and left < (self.ends - self._starts) * _SHARE_OF_LIFE:
            return f"{it} {'expires' if now < self.ends else 'expired'} at {self.ends:%Y-%m-%d %H:%M} UTC: renew it"
        return ""

    def _require_usable_key(self) -> None:
        if not any(bytes.fromhex(kind) in self._der for kind in _USABLE_KEYS):
            found = next((name for kind, name in _OTHER_KEYS.items() if bytes.fromhex(kind) in self._der), "such")
            usable = ", ".join(_USABLE_KEYS.values())
            raise self._unusable(f"gRPC cannot use {found} keys. Get a certificate whose key is one of {usable}")

    def _unusable(self, cause: str) -> UserError:
        return UserError(f"cannot use {self._files.certificate} and {self._files.key} for TLS: {cause}")

    def _is_accepted_by(self, client: ssl.SSLContext, host: str | None = None) -> bool:
        try:
            self._shown_to(client, host)
        except ssl.SSLCertVerificationError:
            return False
        return True

    def _shown_to(self, client_context: ssl.SSLContext, host: str | None = None) -> ssl.SSLObject:
        """This method shakes hands with a client in memory, and returns the client's end."""
        up, down = ssl.MemoryBIO(), ssl.MemoryBIO()
        client = client_context.wrap_bio(down, up, server_hostname=host)
        for side in (client, self.context.wrap_bio(up, down, server_side=True)) * 3:
            with suppress(ssl.SSLWantReadError):
                side.do_handshake()
        return client
