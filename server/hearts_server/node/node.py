"""This module puts one node together, and runs it. Each part is given only the other parts that it uses."""

import asyncio
import logging
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from hearts_arena.client.endpoint import TLS_SCHEME
from hearts_server.cluster.membership import Cluster
from hearts_server.core.errors import NotPossible, Unavailable, UpgradeNeeded
from hearts_server.core.model import DEFAULT_LADDER, Ladder, Schedule, new_id, new_join_code
from hearts_server.finals.runner import FinalsRunner, run_all_finals
from hearts_server.finals.uploads import LoadedUploads
from hearts_server.hosting.pool import SandboxPool
from hearts_server.hosting.scheduler import UploadScheduler
from hearts_server.hosting.storage import UploadStorage
from hearts_server.hosting.submissions import Submissions
from hearts_server.hosting.upload_run import UploadLoader
from hearts_server.hosting.workspace import HOSTING_FOLDER, Workspace, open_workspace
from hearts_server.ladder.admission import add_ladder
from hearts_server.ladder.bot_logs import BotLogs
from hearts_server.ladder.house import HouseBots
from hearts_server.ladder.ladders import Ladders, LiveLadder
from hearts_server.ladder.lease import LEASE_LOST, Lease
from hearts_server.ladder.rated_games import RatedGames, Settler
from hearts_server.node.data import describe_node, prepare_data, register_admin_token
from hearts_server.node.options import IN_THE_CLEAR, NodeOptions
from hearts_server.node.upkeep import Upkeep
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
from hearts_server.store.private_redis import private_redis
from hearts_server.store.store import Store, open_store
from hearts_server.system import network
from hearts_server.system.files import ADMIN_TOKEN_FILE, using_folder
from hearts_server.system.lifetime import Background, Stop, background, run_until_stopped
from hearts_server.system.tls import Tls
from hearts_server.web.address import SiteAddress
from hearts_server.web.app import Services, site
from hearts_server.web.server import site_address, web_server

_SHUTTING_DOWN = "the node is shutting down"
_log = logging.getLogger(__name__)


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
        self.storage = UploadStorage(store, options.hosting.storage_bytes)
        submissions = Submissions(store, self.storage, self.pool, self.referee, self.house, self.logs)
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
        self.operating = Operating(store, self.storage, self.rights, self.cluster, self.settler, self.limits, clock)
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
        # The certificate and the ports come first, so that a fault in them is found before anything has been started.
        tls = Tls(options.tls) if options.tls else None
        network.listen(options.host, options.port, "--port").close()
        web_listener = stack.enter_context(network.listen(options.host, options.web_port, "--web-port"))
        data = prepare_data(options.data)
        url = options.redis or stack.enter_context(private_redis(data))
        is_private = options.has_private_redis or not options.redis
        store = await stack.enter_async_context(open_store(url, options.prefix, data if is_private else None))
        await register_admin_token(store.accounts, data / ADMIN_TOKEN_FILE)
        if options.is_exposed:
            _log.warning(IN_THE_CLEAR)
        await store.accounts.set_join_code(new_join_code(), only_if_none=True)

        with using_folder(data):
            workspace = stack.enter_context(open_workspace(data / HOSTING_FOLDER))
        tasks = await stack.enter_async_context(background())
        node = Node(options, store, workspace, data, tasks)
        await node.start_ladders()
        await stack.enter_async_context(upload_socket(workspace, node.referee, node.pool))
        tasks.start(node.pool.run())
        tasks.start(node.scheduler.run())

        cluster, advertised = node.cluster, (options.advertise or "").removeprefix(TLS_SCHEME)
        pages = options.public_url or site_address(web_listener, tls, advertised.rpartition(":")[0].strip("[]"))
        services = node.grpc_services(pages, lambda: options.address_in_invites(address))
        rpc = await stack.enter_async_context(rpc_server(services, limits=node.limits))
        bound = rpc.listen(options.host, options.port, tls)
        address = options.certified_address(bound, tls.certificate) if tls else bound
        # A node on all interfaces cannot tell by which of them a bot could reach it.
        cluster.address = advertised or ("" if network.is_wildcard(options.host) else address)
        await rpc.start()
        upkeep = Upkeep(store, node.storage, cluster, node.operating, tls, data, is_private)
        await upkeep.check()
        await cluster.beat()
        for work in (cluster.run(), upkeep.run(), node.run_finals(), rpc.report_health(lambda: cluster.is_ready)):
            tasks.start(work)

        reached = SiteAddress(
            site=pages,
            grpc=options.address_in_invites(address) or options.public_address(address),
            is_site_fixed=bool(options.public_url),
            is_local=not options.needs_code,
            tls=tls,
        )
        app = site(node.web_services(), reached)
        node.web = await stack.enter_async_context(web_server(app, web_listener, tls))
        node.grpc = TLS_SCHEME + address if options.tls else address
        stack.push_async_callback(node.stop_play)

        def describe() -> None:
            # A certificate is for the public name, and not for this machine's own.
            dialled, authority = (options.public_address(address), tls.certificate.authority) if tls else (address, "")
            describe_node(data, dialled, authority)

        describe()
        if tls is not None:
            tasks.start(tls.follow_files(describe))
        _log.info("node ready", extra={"node": cluster.node_id, "grpc": address, "web": node.web})
        yield node
