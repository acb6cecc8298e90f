"""This module tells the other nodes of this one, and moves bots to the nodes where they belong."""

import asyncio
import itertools
import logging
from collections import defaultdict, deque
from collections.abc import Callable
from contextlib import suppress
from random import Random

from hearts_server.cluster.placement import Destination, departures, homes
from hearts_server.core.errors import Unavailable
from hearts_server.core.model import HostingStatus, LadderLoad, NodeStatus
from hearts_server.ladder.ladders import Ladders, LiveLadder
from hearts_server.ladder.lease import Lease
from hearts_server.ladder.rated_games import Settler
from hearts_server.referee.referee import Referee, held_up
from hearts_server.referee.session import Session
from hearts_server.store.nodes import NodeStore

_BEAT_SECONDS = 0.5
_BEATS_TO_LIVE = 6
_BEATS_PER_PRESENCE = 6  # The connected versions are many, so they are shared less often than the status.
_REMEMBERED_BEATS = 20  # A ladder counts as large as it has lately been, or bots on the move would shrink it.
_STAY_SECONDS = 60.0  # A bot that comes back from a move could not get there, or would not, and plays here this long.
_DRAIN_POLL_SECONDS = 0.1
_log = logging.getLogger(__name__)


class Cluster:
    """The cluster is this node's view of all the `nodes`, itself among them.

    `address` is what bots should dial to reach this node. It is empty where the node does not know, and other nodes
    then never move bots here. `warnings` are what the organiser should know of this node's machine.
    """

    def __init__(
        self,
        store: NodeStore,
        lease: Lease,
        referee: Referee,
        ladders: Ladders,
        settler: Settler,
        hosting_status: Callable[[], HostingStatus],
    ) -> None:
        self.node_id = lease.node_id
        self.address = ""
        self.warnings: list[str] = []
        self.is_draining = self._has_left = False
        self.nodes: list[NodeStatus] = []
        self._store = store
        self._lease = lease
        self._referee = referee
        self._ladders = ladders
        self._settler = settler
        self._hosting_status = hosting_status
        self._loads: defaultdict[str, deque[LadderLoad]] = defaultdict(lambda: deque(maxlen=_REMEMBERED_BEATS))
        self._beats = 0
        self._first_beats: dict[str, int] = {}
        self._rng = Random()

    @property
    def is_ready(self) -> bool:
        """The node is ready while a new bot could play here."""
        return not self.is_draining and self._lease.is_held

    @property
    def outage(self) -> Unavailable | None:
        """This is why the node cannot write to Redis just now, if it cannot."""
        return self._lease.outage

    @property
    def reports(self) -> list[NodeStatus]:
        """These are this node's status as it is now, and the latest of each other node."""
        return [self.status(), *(node for node in self.nodes if node.id != self.node_id)]

    def status(self) -> NodeStatus:
        loads = {ladder.settings.id: _load(_remote(ladder)) for ladder in self._ladders.active}
        return NodeStatus(
            id=self.node_id,
            beat=self._beats,
            address=self.address,
            draining=self.is_draining,
            hosting=self._hosting_status(),
            bots=sum(session.outbox is not None for session in self._referee.sessions),
            tables=len(self._referee.tables),
            unsettled=self._settler.waiting,
            ladders={key: load for key, load in loads.items() if load.bots},
            warnings=self.warnings,
            waits_for_redis=self.outage is not None,
        )

    async def beat(self) -> None:
        """This method publishes this node's status, reads the others', and tells the bots of their addresses."""
        self._beats += 1
        self.nodes = await self._store.exchange(self.status(), _BEAT_SECONDS * _BEATS_TO_LIVE)
        self._first_beats = {node.id: self._first_beats.get(node.id, node.beat) for node in self.nodes}
        others = {node.address for node in self._open_nodes()} - {self.address}
        self._referee.announce(self._rng.sample(sorted(others), len(others)))

    async def run(self) -> None:
        for number in itertools.count(1):
            await asyncio.sleep(_BEAT_SECONDS)
            if self._has_left:
                return
            with suppress(Unavailable):
                await self.beat()
                for ladder in self._ladders.active:
                    self._move_bots(ladder)
                if number % _BEATS_PER_PRESENCE == 0:
                    await self._share_presence()

    async def drain(self) -> None:
        """This method takes no new games, sends the bots elsewhere, and returns once all games and trials are done."""
        self.is_draining = True
        _log.info("draining", extra={"tables": len(self._referee.tables)})
        self._ladders.stop_starting_games()
        with suppress(Unavailable):
            await self.beat()
        last_beat, has_said_why = self._beats + _BEATS_TO_LIVE, False
        while True:
            if self.outage is not None and self._settler.waiting and not has_said_why:
                has_said_why = True
                _log.warning("waiting to store results: a second signal gives them up", extra={"cause": self.outage})
            for ladder in self._ladders.active:
                self._move_bots(ladder)
            await asyncio.sleep(_DRAIN_POLL_SECONDS)
            has_work = self._referee.tables or self._settler.waiting or self._hosting_status().on_trial
            if not (has_work or (self._beats < last_beat and self._may_move_soon)):
                return

    async def leave(self) -> None:
        self.is_draining = self._has_left = True
        with suppress(Unavailable):
            await self._store.withdraw(self.node_id)

    @property
    def _may_move_soon(self) -> bool:
        """A bot that is still here may be moved once a node that has only just started is heard a second time."""
        has_other = any(node.address and not node.draining and node.id != self.node_id for node in self.nodes)
        return has_other and any(session.online for ladder in self._ladders.active for session in _remote(ladder))

    def _open_nodes(self) -> list[NodeStatus]:
        """This method lists the nodes that take bots.

        Another node counts once it has been heard twice, since a first report may be the last of one that just died.
        """
        alive = (node for node in self.nodes if node.id == self.node_id or node.beat > self._first_beats[node.id])
        return [node for node in alive if node.address and not node.draining]

    def _move_bots(self, ladder: LiveLadder) -> None:
        settings, now = ladder.settings, self._referee.clock.now()
        everywhere = [node.load_on(settings.id) for node in self.nodes]
        recent = self._loads[settings.id]
        recent.append(LadderLoad(sum(load.bots for load in everywhere), sum(load.seats for load in everywhere)))
        bots, seats = map(max, zip(*recent, strict=True))
        # Nodes behind one address are one destination, since a bot cannot choose between them.
        destinations = {
            node.address: Destination(node.address, node.hosts_uploads, node.load_on(settings.id).bots)
            for node in self._open_nodes()
            if not (self.is_draining and node.id == self.node_id)
        }
        if not (self.address or self.is_draining):
            return
        # A bot on its way out gets no new game, so one absent opponent would leave all its other seats idle.
        waiting = set() if self.is_draining else held_up(ladder.queue.sessions)
        for session in waiting:
            session.call_off_move()
        staying = [session for session in _remote(ladder) if session.online]
        chosen = homes(settings.id, list(destinations.values()), bots, seats, settings.terms.rules.players)
        if settings.running_finals:  # Their schedule seats any remote entry with any other.
            del chosen[1:]
        own = Destination("" if self.is_draining else self.address, False, len(staying))
        addresses = departures(own, chosen, recent[-1].bots, _BEAT_SECONDS, self._rng)
        movable = [s for s in staying if self.is_draining or (now - s.moved_at > _STAY_SECONDS and s not in waiting)]
        self._rng.shuffle(movable)
        for session, address in zip(movable, addresses, strict=False):
            if self.is_draining:
                session.move_to(address)
            else:
                session.prepare_move(address)

    async def _share_presence(self) -> None:
        for ladder_id in self._loads.keys() - {ladder.settings.id for ladder in self._ladders.active}:
            del self._loads[ladder_id]
        here = {ladder.settings.id: sorted(ladder.queue.connected_versions) for ladder in self._ladders.active}
        everywhere = await self._store.exchange_presence(self.node_id, here, 2 * _BEAT_SECONDS * _BEATS_PER_PRESENCE)
        for ladder in self._ladders.live:
            ladder_id = ladder.settings.id
            ladder.queue.versions_elsewhere = everywhere.get(ladder_id, set()).difference(here.get(ladder_id, ()))


def _remote(ladder: LiveLadder) -> list[Session]:
    """This function lists a ladder's remote bots here. Those on their way out count until they have gone."""
    return [s for s in ladder.queue.sessions if s.outbox is not None and s.capacity and not s.admission.is_hosted]


def _load(sessions: list[Session]) -> LadderLoad:
    return LadderLoad(len(sessions), sum(session.capacity for session in sessions))
