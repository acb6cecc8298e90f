"""This module reads and writes invites, which sign a person in at a terminal or in a browser."""

import base64
import json
import re
import zlib
from dataclasses import dataclass

from hearts_arena.errors import UserError

_PREFIX = "hearts1_"
_LONGEST = 1 << 16


@dataclass(frozen=True)
class Invite:
    """An `Invite` is a server, a token, a ladder and a certificate, as one word that needs no quoting in any shell.

    `trust` is the SHA-256 of the server's own certificate, or a private authority's certificate as PEM, or empty.
    """

    server: str
    token: str
    ladder: str
    trust: str = ""

    def __str__(self) -> str:
        fields = json.dumps([self.server, self.token, self.ladder, self.trust], separators=(",", ":"))
        # zlib has a checksum, by which a damaged invite is known.
        return _PREFIX + base64.urlsafe_b64encode(zlib.compress(fields.encode(), 9)).decode().rstrip("=")

    def link(self, site: str) -> str:
        """This method puts the invite after a `#`, which a browser sends to no server, log or `Referer`."""
        return f"{site}/invite#{self}"

    @classmethod
    def read(cls, pasted: str) -> "Invite":
        """This method reads an invite that may have been wrapped, quoted, or pasted with its command or its link."""
        found = re.search(r"hearts([0-9]{1,3})_([\w-]*)", "".join(pasted.split()), re.ASCII)
        if found is None:
            raise UserError(
                f"that is no invite, which starts with {_PREFIX}, and no link with one. The organiser can send you "
                "either. For a new account with a join code, use `hearts join`"
            )
        if not found[0].startswith(_PREFIX):
            raise UserError("that invite is from a newer Hearts Arena: upgrade this one")
        try:
            unpacker = zlib.decompressobj()
            fields = json.loads(unpacker.decompress(base64.urlsafe_b64decode(found[2] + "=="), _LONGEST))
            if unpacker.eof and all(isinstance(field, str) for field in fields[:4]):
                return cls(*fields[:4])
        except (ValueError, TypeError, LookupError, RecursionError, zlib.error):
            pass
        raise UserError("the invite is damaged or cut short: copy the whole line again")
