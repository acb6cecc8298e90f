"""Fetches standings, and shows them once or live."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from rich.console import Group, RenderableType
from rich.live import Live
from rich.text import Text

from hearts_arena.client.endpoint import Endpoint
from hearts_arena.text import printable
from hearts_arena.v1 import ladder_pb2, ladder_pb2_grpc
from hearts_server.cli import output
from hearts_server.cli.remote import as_dict, dial

StandingsJson = dict[str, Any]
_PAGE = 1000


def fetch_standings(endpoint: Endpoint, ladder: str) -> StandingsJson:
    rows: dict[str, dict[str, Any]] = {}
    request = ladder_pb2.GetStandingsRequest(ladder=printable(ladder), page_size=_PAGE)
    with dial(endpoint) as remote:
        while True:
            page = remote.call(ladder_pb2_grpc.LadderServiceStub(remote.channel).GetStandings, request)
            rows |= {row.bot_id: as_dict(row) for row in page.standings}  # A bot can move between two pages.
            if not page.next_page_token:
                return {"ladder": page.ladder, "games": page.games, "standings": list(rows.values())}
            request.page_token = page.next_page_token


@contextmanager
def standings_display(json: bool, live: bool) -> Iterator[Callable[[StandingsJson, str], None]]:
    """Yields a function of the standings and a remark. A terminal is redrawn in place; a pipe gets each change."""
    console = output.console()
    if live and not json and sys.stdout.isatty():
        with Live(console=console, auto_refresh=False) as screen:
            yield lambda standings, remark: screen.update(_rendered(standings, remark), refresh=True)
        return
    emit = output.reserve_stdout_for_json() if json else None
    last: tuple[StandingsJson, str] = ({}, "")

    def show(standings: StandingsJson, remark: str) -> None:
        nonlocal last
        if remark and remark != last[1]:
            output.note(remark)
        if standings != last[0] and emit:
            emit(standings)
        elif standings != last[0]:
            console.print(_rendered(standings, ""), end="\n\n" if live else "\n")
        last = standings, remark

    yield show


def _rendered(standings: StandingsJson, remark: str) -> RenderableType:
    rows = [
        (
            f"{row['rank']}{'*' if row['provisional'] else '-' if row['absent'] else ' '}",
            *(row["bot"], row["owner"], row["version"]),
            *(f"{row['elo']:.0f}", f"{row['low']:.0f} to {row['high']:.0f}", f"{row['games']:,}"),
        )
        for row in standings["standings"]
    ]
    columns = ("Rank ", "Bot", "Owner", "Version", "Elo", "95% interval", "Games")
    legend = {"provisional": "* provisional until 100 games", "absent": "- absent for a week"}
    notes = [text for key, text in legend.items() if any(row[key] for row in standings["standings"])]
    return Group(
        Text(printable(f"Ladder {standings['ladder']}: {output.count(standings['games'], 'game')}"), style="bold"),
        output.table(columns, rows, text_columns=columns[1:4]),
        *(Text(printable(line), style="dim") for line in (", ".join(notes), remark) if line),
    )
