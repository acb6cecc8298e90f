"""One game's outcome, and a bot's troubles, as `play`, `referee` and `connect` word them."""

from collections.abc import Sequence
from typing import Any

from hearts_server.cli import output
from hearts_server.local import troubles
from hearts_server.table.table import Table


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


class Troubles(troubles.Troubles):
    """Reports on standard error."""

    def __init__(self) -> None:
        super().__init__(output.note)
