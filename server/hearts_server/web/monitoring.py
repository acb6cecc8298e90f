"""For the machines that watch a node: its health, its readiness, and Prometheus metrics."""

from collections.abc import Callable, Iterator

from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, ProcessCollector, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route

from hearts_server.ladder.arena import Arena
from hearts_server.ladder.cluster import Cluster


class _Figures(Collector):
    """They are read when they are asked for, and cost play nothing in between."""

    def __init__(self, arena: Arena, cluster: Cluster, refused_calls: Callable[[], int]) -> None:
        self._arena = arena
        self._cluster = cluster
        self._refused_calls = refused_calls

    def collect(self) -> Iterator[Metric]:
        status, counts = self._cluster.status(), self._arena.settler.counts
        for name, meaning, value in (
            ("ready", "1 while a new bot could play here", self._cluster.is_ready),
            ("nodes", "Live nodes, as this one sees them", len(self._cluster.nodes)),
            ("bots", "Bots connected to this node", status.bots),
            ("tables", "Games running on this node", status.tables),
            ("unsettled_games", "Ended games that wait for Redis", status.unsettled),
        ):
            yield GaugeMetricFamily(f"hearts_{name}", meaning, value=value)
        for name, meaning, total in (
            ("rated_games", "Games that this node has settled", counts["rated"]),
            ("void_games", "Games of this node that were void", counts["void"]),
            ("decisions", "Decisions in its rated games, house bots' included", counts["decisions"]),
            ("faults", "Faults in its rated games", counts["faults"]),
            ("forfeits", "Forfeits in its rated games", counts["forfeits"]),
            ("refused_calls", "Calls refused by a limit on their address", self._refused_calls()),
            ("stalled_seconds", "Time that the referee lost, and charged to nobody", self._arena.referee.clock.lost),
        ):
            yield CounterMetricFamily(f"hearts_{name}", meaning, value=total)


def monitoring_routes(arena: Arena, cluster: Cluster, refused_calls: Callable[[], int]) -> list[Route]:
    registry = CollectorRegistry()
    ProcessCollector(registry=registry)
    registry.register(_Figures(arena, cluster, refused_calls))

    async def health(request: Request) -> Response:
        return PlainTextResponse("alive\n")

    async def readiness(request: Request) -> Response:
        if cluster.is_ready:
            return PlainTextResponse("ready\n")
        return PlainTextResponse("draining\n" if cluster.is_draining else "Redis is not available\n", 503)

    async def metrics(request: Request) -> Response:
        return Response(generate_latest(registry), media_type=CONTENT_TYPE_LATEST)

    return [Route("/healthz", health), Route("/readyz", readiness), Route("/metrics", metrics)]
