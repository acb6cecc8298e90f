"""This module opens a server's ports, and says plainly why one cannot be had."""

import errno
import ipaddress
import socket
from contextlib import suppress

from hearts_arena.errors import UserError

Network = ipaddress.IPv4Network | ipaddress.IPv6Network


class PortInUse(UserError):
    """Another program listens on the port."""


def join_address(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def plain_host(host: str) -> str:
    """This function writes an IP address in its one short form, with no brackets. It leaves a name as it is."""
    with suppress(ValueError):
        return str(ipaddress.ip_address(host.strip().strip("[]")))
    return host


def is_wildcard(host: str) -> bool:
    return reachable_host(host) != host


def reachable_host(host: str) -> str:
    """This function returns the address at which this machine reaches what listens on `host`."""
    return {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)


def listen(host: str, port: int, flag: str) -> socket.socket:
    """This function names `flag` in its error, as the option by which the user chooses another port."""
    try:
        family = min(found[0] for found in socket.getaddrinfo(host or None, port, type=socket.SOCK_STREAM))
        # gRPC takes both families on "::", where Python would take IPv6 alone.
        takes_both = host == "::" and socket.has_dualstack_ipv6()
        return socket.create_server((host, port), family=family, dualstack_ipv6=takes_both)
    except UnicodeError:
        raise UserError(f"cannot listen on {host!r}, which is no address or host name") from None
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            message = f"port {port} is already in use on {host}: stop what uses it, or choose another with {flag}"
            raise PortInUse(f"{message} (0 picks a free one)") from None
        if error.errno == errno.EACCES:
            raise UserError(f"this user may not listen on port {port}: choose one above 1023 with {flag}") from None
        raise UserError(f"cannot listen on {join_address(host, port)}: {error.strerror}") from None
