"""A ladder's sums worked out afresh from its log, trusting nothing in it but who played and how they did."""

from collections.abc import Iterable
from dataclasses import replace

from hearts_server.rating import running
from hearts_server.rating.results import Result
from hearts_server.rating.tally import Tally


class Recount:
    def __init__(self, excluded: frozenset[str] = frozenset()) -> None:
        self.tally = Tally(excluded)
        self.running: dict[str, float] = {}

    def add(self, results: Iterable[Result]) -> None:
        for result in results:
            for version, change in running.changes(self.running, result.seats).items():
                self.running[version] = self.running.get(version, running.START) + change
            # Rounded as the log rounds them.
            self.tally.add(replace(result, running=tuple(round(self.running[s.version], 2) for s in result.seats)))
