"""Puts one node together: the store, the referee, the ladders, hosting, gRPC and the web site."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field
from pathlib import Path

from hearts_arena.client.endpoint import is_loopback
from hearts_arena.errors import UserError
from hearts_server.hosting.host import Host
from hearts_server.hosting.limits import HostingOptions
from hearts_server.hosting.premises import Premises
from hearts_server.hosting.workspace import open_workspace
from hearts_server.ladder.accounts import Accounts, new_join_code, new_token
from hearts_server.ladder.arena import Arena
from hearts_server.model import Caller, Role
from hearts_server.referee.referee import Referee
from hearts_server.rpc.bots import BotService
from hearts_server.rpc.play import RefereeService
from hearts_server.rpc.server import Service, rpc_server
from hearts_server.rpc.services import ladder_services
from hearts_server.store.database import DEFAULT_PREFIX
from hearts_server.store.private_redis import private_redis
from hearts_server.store.store import Store, open_store
from hearts_server.system import ports
from hearts_server.system.files import write_private
from hearts_server.system.lifetime import background
from hearts_server.web.app import site
from hearts_server.web.server import web_server

ADMIN_TOKEN_FILE = "admin-token"


@dataclass(frozen=True, kw_only=True)
class NodeOptions:
    """With no `redis` URL, the node keeps a private Redis in `data`."""

    data: Path
    redis: str | None = None
    prefix: str = DEFAULT_PREFIX
    host: str = "127.0.0.1"
    port: int = 0
    web_port: int = 0
    advertise: str | None = None
    hosting: HostingOptions = field(default_factory=HostingOptions)


@dataclass(frozen=True)
class Node:
    arena: Arena
    grpc: str
    web: str


@asynccontextmanager
async def running_node(options: NodeOptions) -> AsyncIterator[Node]:
    async with AsyncExitStack() as stack:
        # The ports come first, so that one in use is found before anything has been started.
        ports.listen(options.host, options.port, "--port").close()
        web_listener = stack.enter_context(ports.listen(options.host, options.web_port, "--web-port"))
        data = _data_folder(options.data)
        url = options.redis or stack.enter_context(private_redis(data))
        store = await stack.enter_async_context(open_store(url, options.prefix))
        await _provide_admin_token(store, data / ADMIN_TOKEN_FILE)
        is_private = is_loopback(options.host) and not options.advertise
        accounts = Accounts(store, "" if is_private else await store.accounts.join_code(new_join_code()))

        workspace = stack.enter_context(open_workspace(data / "hosting"))
        tasks = await stack.enter_async_context(background())
        referee = Referee()
        arena = Arena(store, accounts, referee, tasks)
        await arena.open()
        tasks.start(referee.run())

        premises = Premises(options.hosting, referee, workspace, data / ADMIN_TOKEN_FILE)
        await stack.enter_async_context(_door(premises))
        host = Host(arena, premises, tasks)
        tasks.start(premises.run())
        tasks.start(host.run())

        services: list[Service] = [RefereeService(referee, arena), BotService(arena, premises, host)]
        rpc = await stack.enter_async_context(rpc_server([*services, *ladder_services(arena)]))
        address = rpc.listen(options.host, options.port)
        await rpc.start()
        web = await stack.enter_async_context(web_server(site(arena, options.advertise or address), web_listener))
        stack.push_async_callback(arena.close)
        stack.callback(host.close)
        yield Node(arena, address, web)


@asynccontextmanager
async def _door(premises: Premises) -> AsyncIterator[None]:
    """The one thing that uploads can reach. It sends no pings, which a bot could not answer between its turns."""
    if (socket := premises.workspace.socket) is None:
        yield
        return
    async with rpc_server([RefereeService(premises.referee, premises)], keepalive=False, narrow=True) as rpc:
        rpc.listen_on_socket(str(socket))
        await rpc.start()
        socket.chmod(0o666)  # A bot may run as another user.
        try:
            yield
        finally:
            premises.evict_all()


def _data_folder(path: Path) -> Path:
    try:
        path.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise UserError(f"cannot use {path} as the data folder: {error.strerror}") from None
    return path.resolve()


async def _provide_admin_token(store: Store, path: Path) -> None:
    token = path.read_text(encoding="utf-8-sig").strip() if path.exists() else ""
    if not token:
        token = new_token()
        write_private(path, f"{token}\n")
    await store.accounts.add_token(token, Caller(Role.ORGANISER))
