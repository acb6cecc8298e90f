"""This module starts a gRPC server, with the options that it cannot do without."""

import asyncio
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from typing import Protocol

import grpc
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from hearts_arena.errors import UserError
from hearts_server.rpc.calls import CallInterceptor
from hearts_server.rpc.play import MAX_MESSAGE_BYTES
from hearts_server.services.limits import AddressLimits
from hearts_server.system import network
from hearts_server.system.tls import Tls

_STOP_SECONDS = 3.0
_HEALTH_SECONDS = 0.25
_OPTIONS = [
    ("grpc.so_reuseport", 0),  # Otherwise a second server silently shares the port.
    ("grpc.max_receive_message_length", MAX_MESSAGE_BYTES),
    # Without these, clients that send keep-alive pings are dropped.
    ("grpc.keepalive_permit_without_calls", 1),
    ("grpc.http2.min_ping_interval_without_data_ms", 0),
    ("grpc.http2.max_pings_without_data", 0),
    ("grpc.http2.max_ping_strikes", 0),
    # gRPC would size its window by pings, whose answers wait behind an upload on a slow link until they time out.
    ("grpc.http2.bdp_probe", 0),
]
# A silent outage is noticed, and the seat's clock paused, before the default bank has run out. The keep-alive time-out
# alone is not enough: without the ping time-out it takes a minute.
_KEEPALIVE = [
    ("grpc.keepalive_time_ms", 3000),
    ("grpc.keepalive_timeout_ms", 5000),
    ("grpc.http2.ping_timeout_ms", 5000),
]
# An upload has one stream and few games, so it needs little.
_NARROW = [("grpc.max_concurrent_streams", 2), ("grpc.max_receive_message_length", 256 << 10)]


class Service(Protocol):
    """A service's class has the name that the service has in the protocol."""

    def add_to(self, server: grpc.aio.Server) -> None: ...


class RpcServer:
    def __init__(self, server: grpc.aio.Server, names: Sequence[str]) -> None:
        self._server = server
        self._names = names
        self._checks = health.aio.HealthServicer()
        health_pb2_grpc.add_HealthServicer_to_server(self._checks, server)

    def listen(self, host: str, port: int, tls: Tls | None = None) -> str:
        """This method returns the address that this machine can dial. Port 0 picks a free one."""
        try:
            if tls is None:
                bound = self._server.add_insecure_port(network.join_address(host, port))
            else:
                bound = self._server.add_secure_port(network.join_address(host, port), _credentials(tls))
        except RuntimeError:
            network.listen(host, port, "--port").close()  # gRPC does not say why, and this does.
            raise UserError(f"cannot listen on {network.join_address(host, port)}") from None
        return network.join_address(network.reachable_host(host), bound)

    def listen_on_socket(self, path: str) -> str:
        self._server.add_insecure_port(f"unix:{path}")
        return f"unix:{path}"

    async def start(self) -> None:
        await self._set_health(is_ready=True)
        await self._server.start()

    async def report_health(self, is_ready: Callable[[], bool]) -> None:
        was_ready = True
        while True:
            await asyncio.sleep(_HEALTH_SECONDS)
            if is_ready() != was_ready:
                await self._set_health(was_ready := not was_ready)

    async def _set_health(self, is_ready: bool) -> None:
        status = health_pb2.HealthCheckResponse.SERVING if is_ready else health_pb2.HealthCheckResponse.NOT_SERVING
        for name in ("", *self._names):
            await self._checks.set(name, status)


def _credentials(tls: Tls) -> grpc.ServerCredentials:
    """This function returns credentials with which gRPC asks for any new certificate before each handshake."""
    shown = tls.certificate

    def configuration() -> grpc.ServerCertificateConfiguration:
        return grpc.ssl_server_certificate_configuration([(shown.key, shown.chain)])

    def if_renewed() -> grpc.ServerCertificateConfiguration | None:
        nonlocal shown
        before, shown = shown, tls.certificate
        return None if shown is before else configuration()

    return grpc.dynamic_ssl_server_credentials(configuration(), if_renewed)  # type: ignore[arg-type]


@asynccontextmanager
async def rpc_server(
    services: Sequence[Service], keepalive: bool = True, narrow: bool = False, limits: AddressLimits | None = None
) -> AsyncIterator[RpcServer]:
    """This function runs a server. No `keepalive` suits bots that a debugger may freeze, and `narrow` suits uploads."""
    options = dict([*_OPTIONS, *(_KEEPALIVE if keepalive else ()), *(_NARROW if narrow else ())])
    server = grpc.aio.server(options=list(options.items()), interceptors=[CallInterceptor(limits)])
    names = [f"hearts_arena.v1.{type(service).__name__}" for service in services]
    for service in services:
        service.add_to(server)
    reflection.enable_server_reflection([*names, health.SERVICE_NAME, reflection.SERVICE_NAME], server)
    try:
        yield RpcServer(server, names)
    finally:
        await server.stop(_STOP_SECONDS)
