"""One game's outcome, and a bot's troubles, as `play`, `referee` and `connect` word them."""

from collections.abc import Sequence
from typing import Any

from hearts_arena.records import Incident
from hearts_arena.rules.cards import Card
from hearts_server.cli import output
from hearts_server.table.table import FaultKind, Seat, Table

_MOST_REPORTS = 20


def game_json(table: Table) -> dict[str, Any]:
    record = table.record()
    return {
        "id": record.id,
        "seats": [seat.bot for seat in record.seats],
        "versions": [seat.version for seat in record.seats],
        "totals": list(record.totals),
        "places": list(record.places),
        "faults": [seat.faults for seat in table.seats],
        "forfeited": [seat.forfeited for seat in table.seats],
    }


def ranking(names: Sequence[str], totals: Sequence[int], places: Sequence[int], forfeited: Sequence[bool]) -> str:
    return "  ".join(
        f"{place}. {name} {total}{' (forfeit)' if gave_up else ''}"
        for place, total, name, gave_up in sorted(zip(places, totals, names, forfeited, strict=True))
    )


def game_line(table: Table, names: Sequence[str] = ()) -> str:
    game = game_json(table)
    return ranking(names or game["seats"], game["totals"], game["places"], game["forfeited"])


class Troubles:
    """Reports each distinct trouble once and only so many in all, so that the first does not scroll away."""

    def __init__(self) -> None:
        self._seen: set[str] = set()

    def report(self, key: str, text: str) -> None:
        if key not in self._seen and len(self._seen) <= _MOST_REPORTS:
            self._seen.add(key)
            output.note(text if len(self._seen) <= _MOST_REPORTS else "Further faults are counted, but not shown.")

    def failed(self, seat: Seat, trace: str) -> None:
        self.report(seat.identity.bot + trace, f"{seat.identity.bot} failed in game {seat.table.id}:\n{trace.rstrip()}")

    def faulted(self, seat: Seat, fault: Incident, played: Sequence[Card]) -> None:
        name = seat.identity.bot
        if fault.kind != FaultKind.ERROR:
            moment = "the pass" if fault.trick is None else f"trick {fault.trick + 1}"
            where = f"game {seat.table.id}, round {fault.round + 1}, {moment}"
            text = f"{name} faulted in {where}: {fault.detail}. The referee chose {' '.join(played)} for it."
            self.report(name + fault.detail, text)
        if seat.forfeited:
            self.report(name, f"{name} forfeited game {seat.table.id} with its third fault.")
