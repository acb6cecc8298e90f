"""This module serves the one socket that an upload can reach, for those that are gRPC clients."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from hearts_server.hosting.pool import SandboxPool
from hearts_server.hosting.workspace import Workspace
from hearts_server.referee.referee import Referee
from hearts_server.rpc.play import RefereeService
from hearts_server.rpc.server import rpc_server


@asynccontextmanager
async def upload_socket(workspace: Workspace, referee: Referee, pool: SandboxPool) -> AsyncIterator[None]:
    """This function serves until the block ends. It sends no pings, which a paused bot would miss."""
    if (socket := workspace.socket) is None:
        yield
        return
    async with rpc_server([RefereeService(referee, pool)], keepalive=False, narrow=True) as rpc:
        rpc.listen_on_socket(str(socket))
        await rpc.start()
        socket.chmod(0o666)  # A bot may run as another user.
        try:
            yield
        finally:
            pool.stop_all()
