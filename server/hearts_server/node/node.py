"""This module puts one node together, and runs it. Each part is given only the other parts that it uses."""

import asyncio
import logging
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlsplit

from hearts_arena.client.endpoint import TLS_SCHEME, is_loopback
from hearts_server.cluster.membership import Cluster
from hearts_server.core.errors import NotPossible, Unavailable, UpgradeNeeded
from hearts_server.core.model import DEFAULT_LADDER, Ladder, Schedule, new_id, new_join_code
from hearts_server.finals.runner import FinalsRunner, run_all_finals
from hearts_server.finals.uploads import LoadedUploads
from hearts_server.hosting.limits import HostingOptions
from hearts_server.hosting.pool import SandboxPool
from hearts_server.hosting.scheduler import UploadScheduler
from hearts_server.hosting.submissions import Submissions
from hearts_server.hosting.upload_run import UploadLoader
from hearts_server.hosting.workspace import Workspace, open_workspace
from hearts_server.ladder.admission import add_ladder
from hearts_server.ladder.bot_logs import BotLogs
from hearts_server.ladder.house import HouseBots
from hearts_server.ladder.ladders import Ladders, LiveLadder
from hearts_server.ladder.lease import LEASE_LOST, Lease
from hearts_server.ladder.rated_games import RatedGames, Settler
from hearts_server.node.data import prepare_data, register_admin_token
from hearts_server.node.upload_socket import upload_socket
from hearts_server.referee.referee import Referee
from hearts_server.rpc.admin import AdminService
from hearts_server.rpc.bots import BotService
from hearts_server.rpc.contest import ContestService
from hearts_server.rpc.course import CourseService
from hearts_server.rpc.ladder import LadderService
from hearts_server.rpc.play import RefereeService
from hearts_server.rpc.server import Service, rpc_server
from hearts_server.services.accounts import Accounts
from hearts_server.services.bots import Bots
from hearts_server.services.contest import Contest
from hearts_server.services.finals import FinalsAdmin
from hearts_server.services.grades import Grades
from hearts_server.services.ladders import LadderAdmin
from hearts_server.services.limits import AddressLimits
from hearts_server.services.operating import Operating
from hearts_server.services.people import People
from hearts_server.services.playing import Playing
from hearts_server.services.progress import Progress
from hearts_server.services.removing import Removing
from hearts_server.services.rights import Rights
from hearts_server.services.rosters import Rosters
from hearts_server.services.staff import Staffing
from hearts_server.services.unrated import UnratedGames
from hearts_server.services.uploading import Uploading
from hearts_server.services.watching import Watching
from hearts_server.store.database import DEFAULT_PREFIX
from hearts_server.store.private_redis import private_redis
from hearts_server.store.store import Store, open_store
from hearts_server.system import network
from hearts_server.system.files import ADDRESS_FILE, ADMIN_TOKEN_FILE, write_private
from hearts_server.system.lifetime import Background, Stop, background, run_until_stopped
from hearts_server.system.network import Network, Tls
from hearts_server.web.address import SiteAddress
from hearts_server.web.app import Services, site
from hearts_server.web.server import site_address, web_server

_SHUTTING_DOWN = "the node is shutting down"
_log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class NodeOptions:
    """These options come from `hearts serve`. With no `redis` URL, the node keeps a private Redis in `data`."""

    data: Path
    redis: str | None = None
    prefix: str = DEFAULT_PREFIX
    host: str = "127.0.0.1"
    port: int = 0
    web_port: int = 0
    advertise: str | None = None
    public_url: str = ""
    proxies: tuple[Network, ...] = ()
    tls: Tls | None = None
    log_as_json: bool = False
    hosting: HostingOptions = field(default_factory=HostingOptions)

    def public_address(self, own: str) -> str:
        """This method returns what to give as --server. `advertise` has the scheme itself behind a TLS proxy."""
        address = self.advertise or own
        return TLS_SCHEME + address.removeprefix(TLS_SCHEME) if self.tls else address

    def address_in_invites(self, own: str) -> str:
        """This method is as `public_address`, but is empty for a node on all interfaces that knows no name."""
        if self.advertise or not network.is_wildcard(self.host):
            return self.public_address(own)
        host = urlsplit(self.public_url).hostname
        return self.public_address(network.join_address(host, int(own.rpartition(":")[2]))) if host else ""

    @property
    def is_exposed(self) -> bool:
        """A node is exposed if tokens would cross a network in the clear."""
        return self.tls is None and not is_loopback(self.host)

    @property
    def needs_code(self) -> bool:
        """Joining needs the code wherever other machines can reach the node."""
        return bool(self.advertise or self.public_url) or not is_loopback(self.host)


@dataclass(frozen=True)
class Addresses:
    """These are the addresses at which this machine reaches a node. `join_code` is empty if none is needed."""

    grpc: str
    web: str
    join_code: str
    is_joinable: bool


class Node:
    """A node is one server process. This class makes its parts, and is for no code but that which runs a node.

    `grpc` and `web` are the addresses at which this machine reaches it, once it listens.
    """

    def __init__(self, options: NodeOptions, store: Store, workspace: Workspace, data: Path, tasks: Background) -> None:
        self.grpc = self.web = ""
        self.store = store
        self._tasks = tasks
        self.referee = Referee()
        node_id, clock = new_id(), self.referee.clock

        self.logs = BotLogs(store.logs)
        self.settler = Settler(store.games, tasks)
        self.games = RatedGames(node_id, store.games, self.referee, self.settler, self.logs)
        self.lease = Lease(node_id, store, lambda: self.games.void_all(LEASE_LOST))
        self.house = HouseBots(self.referee.inline, tasks)
        self.ladders = Ladders(store, self.games, self.house, self.logs, clock, tasks)

        self.pool = SandboxPool(options.hosting, self.referee, workspace, data / ADMIN_TOKEN_FILE)
        self.loader = UploadLoader(self.pool, store.uploads, self.logs)
        self.scheduler = UploadScheduler(store, self.ladders, self.pool, self.loader, clock, tasks)
        self.cluster = Cluster(
            store.nodes, self.lease, self.referee, self.ladders, self.settler, lambda: self.pool.status
        )

        self.rights, self.limits = Rights(store, self.ladders), AddressLimits(options.proxies)
        self.accounts = Accounts(store, self.rights, self.limits, self.ladders, is_reachable=options.needs_code)
        self.playing = Playing(store, self.rights, self.ladders, self.referee)
        self.watching = Watching(store, self.rights, self.ladders, self.cluster, self.pool)
        self.bots = Bots(store, self.rights, self.ladders)
        submissions = Submissions(store, self.pool, self.referee, self.house, self.logs)
        self.uploading = Uploading(store, self.rights, self.ladders, self.bots, self.pool, submissions, self.scheduler)
        self.unrated = UnratedGames(
            self.rights,
            self.limits,
            self.watching,
            self.bots,
            self.pool,
            self.loader,
            self.logs,
            self.referee.inline,
            tasks,
        )
        self.operating = Operating(store, self.rights, self.cluster, self.settler, self.limits, clock)
        self.contest = Contest(
            LadderAdmin(store, self.rights, self.ladders),
            People(store, self.rights, self.ladders),
            Rosters(store, self.rights, self.ladders),
            Staffing(store, self.rights, self.ladders),
            Progress(store, self.rights, self.ladders, self.cluster),
            FinalsAdmin(store, self.rights, self.ladders, self.cluster),
            Grades(store, self.rights, self.ladders),
            Removing(store, self.rights, self.ladders, tasks),
        )

    def grpc_services(self, pages: str, public_address: Callable[[], str]) -> list[Service]:
        return [
            RefereeService(self.referee, self.playing),
            BotService(self.bots, self.uploading),
            LadderService(self.accounts, self.watching, pages, public_address),
            ContestService(self.contest, self.accounts, self.bots),
            CourseService(self.contest),
            AdminService(self.contest, self.operating, pages, public_address),
        ]

    def web_services(self) -> Services:
        return Services(
            *(self.accounts, self.watching, self.bots, self.uploading),
            *(self.unrated, self.operating, self.limits, self.contest),
        )

    async def start_ladders(self) -> None:
        await add_ladder(self.store.ladders, Ladder(new_id(), DEFAULT_LADDER))
        await self.lease.renew()
        for work in (self.lease.run, self.ladders.run, self.games.run, self.logs.run, self.playing.expel_revoked):
            self._tasks.start(work())
        with suppress(UpgradeNeeded):  # The other ladders can still be served.
            await self.ladders.get(DEFAULT_LADDER)
        self._tasks.start(self.referee.run())
        self._tasks.start(self.unrated.run())
        self._tasks.start(self.contest.removing.run())

    async def run_finals(self) -> None:
        with suppress(NotPossible):
            await self.pool.installed()  # Until then, it is not known whether uploads can run here.
        await run_all_finals(self.store, self.ladders, self._finals_runner, self._tasks)

    async def stop_play(self) -> None:
        """This method leaves the cluster, voids the running games, stores the finished ones, and ends every stream."""
        self.scheduler.close()
        self.unrated.close()
        await self.cluster.leave()
        self.ladders.stop_starting_games()
        self.referee.stop_games(_SHUTTING_DOWN)
        self.house.close()
        await self.settler.finish()
        self.referee.dismiss(Unavailable(_SHUTTING_DOWN))
        await self.logs.flush()
        with suppress(Unavailable):
            await self.lease.give_up()

    def _finals_runner(self, finals: LiveLadder, parent: LiveLadder, schedule: Schedule) -> FinalsRunner:
        return FinalsRunner(
            finals,
            parent,
            schedule,
            store=self.store.finals,
            games=self.games,
            house=self.house,
            uploads=LoadedUploads(finals.scoreboard, self.pool, self.loader, self._tasks),
            cluster=self.cluster,
            clock=self.referee.clock,
            tasks=self._tasks,
        )


def run_node(options: NodeOptions, ready: Callable[[Addresses], None]) -> None:
    """This function runs a node until Ctrl-C, or until it has drained after SIGTERM."""

    async def run(stop: Stop) -> None:
        async with running_node(options) as node:
            joining = await node.accounts.joining()
            ready(Addresses(node.grpc, node.web, joining.code if joining.needs_code else "", joining.is_open))
            await stop.wait()
            if not stop.at_once.is_set():
                async with background() as tasks:
                    endings = [tasks.start(node.cluster.drain()), tasks.start(stop.at_once.wait())]
                    await asyncio.wait(endings, return_when=asyncio.FIRST_COMPLETED)

    run_until_stopped(run)


@asynccontextmanager
async def running_node(options: NodeOptions) -> AsyncIterator[Node]:
    """This function runs a node until the block ends, and then stops its parts in the reverse order."""
    async with AsyncExitStack() as stack:
        # The ports come first, so that one in use is found before anything has been started.
        network.listen(options.host, options.port, "--port").close()
        web_listener = stack.enter_context(network.listen(options.host, options.web_port, "--web-port"))
        data = prepare_data(options.data)
        url = options.redis or stack.enter_context(private_redis(data))
        store = await stack.enter_async_context(open_store(url, options.prefix))
        await register_admin_token(store.accounts, data / ADMIN_TOKEN_FILE)
        await _warn_of_risks(store, options)
        await store.accounts.set_join_code(new_join_code(), only_if_none=True)

        workspace = stack.enter_context(open_workspace(data / "hosting"))
        tasks = await stack.enter_async_context(background())
        node = Node(options, store, workspace, data, tasks)
        await node.start_ladders()
        await stack.enter_async_context(upload_socket(workspace, node.referee, node.pool))
        tasks.start(node.pool.run())
        tasks.start(node.scheduler.run())

        cluster, advertised = node.cluster, (options.advertise or "").removeprefix(TLS_SCHEME)
        pages = options.public_url or site_address(web_listener, options.tls, advertised.rpartition(":")[0].strip("[]"))
        services = node.grpc_services(pages, lambda: options.address_in_invites(address))
        rpc = await stack.enter_async_context(rpc_server(services, limits=node.limits))
        address = rpc.listen(options.host, options.port, options.tls)
        # A node on all interfaces cannot tell by which of them a bot could reach it.
        cluster.address = advertised or ("" if network.is_wildcard(options.host) else address)
        await rpc.start()
        await cluster.beat()
        for work in (cluster.run(), node.run_finals(), rpc.report_health(lambda: cluster.is_ready)):
            tasks.start(work)

        reached = SiteAddress(
            site=pages,
            grpc=options.address_in_invites(address) or options.public_address(address),
            is_site_fixed=bool(options.public_url),
            is_local=not options.needs_code,
            pin=options.tls.pin() if options.tls else "",
        )
        app = site(node.web_services(), reached)
        node.web = await stack.enter_async_context(web_server(app, web_listener, options.tls))
        node.grpc = TLS_SCHEME + address if options.tls else address
        stack.push_async_callback(node.stop_play)
        # A certificate is for the public name, and not for this machine's own.
        write_private(data / ADDRESS_FILE, f"{options.public_address(address) if options.tls else address}\n")
        _log.info("node ready", extra={"node": cluster.node_id, "grpc": address, "web": node.web})
        yield node


async def _warn_of_risks(store: Store, options: NodeOptions) -> None:
    for warning in (await store.nodes.redis_status()).warnings:
        _log.warning(warning)
    if options.is_exposed:
        _log.warning("tokens will cross the network in the clear: give --tls-cert and --tls-key, or use a TLS proxy")
