"""This package holds what people can do on a server, whether they come by gRPC or by the web site.

Each call that not everyone may make takes a `Caller`, checks that caller's rights and limits, and returns typed values.
It refuses with one of the errors of `core/errors.py`. `rights.py` and `limits.py` hold the checks that services share.
Each change that the organiser or an assistant makes is logged, with `Staff.did`.
"""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Caller:
    """A caller is whoever makes a request, as the request presents them. Nothing in it has been checked yet.

    A browser has a `session` in place of a token, and `link_key` is the key from a private ladder's link. `address` is
    the peer's network address, and `forwarded_for` is whom it claims to call for, as a proxy does.
    """

    token: str = field(default="", repr=False)
    link_key: str = field(default="", repr=False)
    address: str = ""
    forwarded_for: str = ""
    session: str = field(default="", repr=False)


def token_in(authorization: str) -> str:
    """This function reads an Authorization header. It ignores other schemes than Bearer, such as a proxy's password."""
    scheme, _, token = authorization.strip().rpartition(" ")
    return token if scheme.strip().lower() in ("", "bearer", "token") else ""
