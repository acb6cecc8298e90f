"""This module serves the machines that watch a node: its health, its readiness, and Prometheus metrics."""

from collections.abc import Iterator

from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, ProcessCollector, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route

from hearts_server.services.operating import Operating


class _Figures(Collector):
    """These figures are read when they are asked for, and cost play nothing in between."""

    def __init__(self, operating: Operating) -> None:
        self._operating = operating

    def collect(self) -> Iterator[Metric]:
        health = self._operating.health()
        status, counts = health.status, health.games
        for name, meaning, value in (
            ("ready", "1 while a new bot could play here", health.is_ready),
            ("nodes", "Live nodes, as this one sees them", health.nodes),
            ("bots", "Bots connected to this node", status.bots),
            ("tables", "Games running on this node", status.tables),
            ("unsettled_games", "Ended games that wait for Redis", status.unsettled),
            ("warnings", "Things to put right, which the log and `hearts admin status` name", health.warnings),
        ):
            yield GaugeMetricFamily(f"hearts_{name}", meaning, value=value)
        for name, meaning, total in (
            ("rated_games", "Games that this node has settled", counts["rated"]),
            ("void_games", "Games of this node that were void", counts["void"]),
            ("decisions", "Decisions in its rated games, house bots' included", counts["decisions"]),
            ("faults", "Faults in its rated games", counts["faults"]),
            ("forfeits", "Forfeits in its rated games", counts["forfeits"]),
            ("refused_calls", "Calls refused by a limit on their address", health.refused_calls),
            ("stalled_seconds", "Time that the referee lost, and charged to nobody", health.stalled_seconds),
        ):
            yield CounterMetricFamily(f"hearts_{name}", meaning, value=total)


def monitoring_routes(operating: Operating) -> list[Route]:
    registry = CollectorRegistry()
    ProcessCollector(registry=registry)
    registry.register(_Figures(operating))

    async def health(request: Request) -> Response:
        return PlainTextResponse("alive\n")

    async def readiness(request: Request) -> Response:
        now = operating.health()
        if now.is_ready:
            return PlainTextResponse("ready\n")
        return PlainTextResponse("draining\n" if now.status.draining else f"{now.outage}\n", 503)

    async def metrics(request: Request) -> Response:
        return Response(generate_latest(registry), media_type=CONTENT_TYPE_LATEST)

    return [Route("/healthz", health), Route("/readyz", readiness), Route("/metrics", metrics)]
