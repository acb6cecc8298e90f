"""This module is `hearts admin finals`, with its commands `plan`, `start`, `status` and `cancel`."""

import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import pairwise
from typing import Annotated, NamedTuple

import typer

from hearts_arena.client.endpoint import Endpoint
from hearts_arena.errors import UserError
from hearts_arena.text import count, printable
from hearts_arena.v1 import contest_pb2 as pb
from hearts_arena.v1.ladder_pb2 import GetLadderRequest, Standing
from hearts_server.cli.admin.organiser import who, with_organiser
from hearts_server.cli.support import options, output
from hearts_server.cli.support.output import Json, Report
from hearts_server.cli.support.remote import as_json, dial, enum_word
from hearts_server.cli.support.standings import fetch_standings, rendered
from hearts_server.core.times import HOUR
from hearts_server.core.wording import about, exactly

app = typer.Typer(name="finals", help="Play one frozen entry per owner to a fixed schedule.", no_args_is_help=True)
_Wait = Annotated[bool, typer.Option("--wait", help="Show their progress until they end. Ctrl-C leaves them running.")]
_POLL_SECONDS = 1.0


class _Status(NamedTuple):
    """A `_Status` is the state of some finals, with the warnings that the server gave about them."""

    finals: pb.Finals
    warnings: Sequence[str] = ()

    def as_json(self) -> Json:
        return as_json(self.finals) | {"warnings": list(self.warnings)}


def _request(
    games: Annotated[
        int | None, typer.Option(metavar="N", min=1, max=10_000, help="Games for each entry. Otherwise 100.")
    ] = None,
    hours: Annotated[
        float | None, options.time_option("As many games as fit into so many hours, or into 90min.", HOUR)
    ] = None,
    absent_wait: Annotated[
        float, options.time_option("Seconds to wait for an absent bot, once only its games are left.")
    ] = 60,
    name: Annotated[
        str, typer.Option("--name", metavar="NAME", show_default=False, help="Otherwise the ladder's, with -finals.")
    ] = "",
    ladder: options.Ladder = "",
) -> pb.StartFinalsRequest:
    if games is not None and hours is not None:
        raise typer.BadParameter("give --games or --hours, not both")
    request = pb.StartFinalsRequest(ladder=ladder, name=printable(name), wait_seconds=absent_wait)
    if games is not None:
        request.games = games
    if hours is not None:
        request.hours = hours
    return request


_with_request = options.flags_for("request", _request)


@app.command()
@with_organiser
@_with_request
@options.with_output
def plan(endpoint: Endpoint, request: pb.StartFinalsRequest) -> Report:
    """Show who would play, and for how long. Nothing changes."""
    request.plan_only = True
    planned = _start(endpoint, request)
    finals, columns = planned.finals, ("Owner", "Bot", "Version", "Runs")
    rows = [(who(each.account), each.bot, each.version_number, enum_word(each, "kind")) for each in finals.finalists]
    table = output.Table(columns, rows, text_columns=("Owner", "Bot", "Runs"))
    entries = "\nEach owner's entry is the active version of its bot with the highest Elo."
    return Report(planned.as_json(), [table, entries, *_plan_lines(finals, request)])


@app.command()
@with_organiser
@_with_request
@options.with_output
def start(endpoint: Endpoint, request: pb.StartFinalsRequest, wait: _Wait = False) -> Report:
    """Freeze the entries and start. The ladder pauses until the finals end."""
    started = _start(endpoint, request)
    output.write(Report(text=_start_lines(endpoint, started.finals, request)))
    if wait:
        return _report(endpoint, _follow(endpoint, started))
    return Report(_report(endpoint, started).json)


@app.command()
@with_organiser
@options.with_output
def status(endpoint: Endpoint, wait: _Wait = False, ladder: options.Ladder = "") -> Report:
    """Show how far a ladder's latest finals have come, and their standings once they have ended."""
    now = _fetch(endpoint, ladder)
    _warn(now.warnings)
    return _report(endpoint, _follow(endpoint, now) if wait else now)


@app.command()
@with_organiser
@options.with_output
def cancel(endpoint: Endpoint, ladder: options.Ladder = "") -> Report:
    """End running finals for good. They give no grades, and their ladder plays again."""
    with dial(endpoint) as remote:
        cancelled = remote.call(remote.contest.CancelFinals, pb.CancelFinalsRequest(ladder=ladder)).finals
    return _report(endpoint, _Status(cancelled))


def _start(endpoint: Endpoint, request: pb.StartFinalsRequest) -> _Status:
    with dial(endpoint) as remote:
        response = remote.call(remote.contest.StartFinals, request, timeout=None)
    _warn(response.warnings)
    return _Status(response.finals, response.warnings)


def _fetch(endpoint: Endpoint, ladder: str) -> _Status:
    with dial(endpoint) as remote:
        response = remote.call(remote.contest.GetFinals, pb.GetFinalsRequest(ladder=ladder))
    return _Status(response.finals, response.warnings)


def _warn(warnings: Iterable[str]) -> None:
    for warning in warnings:
        output.note(f"Warning: {warning}.")


def _follow(endpoint: Endpoint, now: _Status) -> _Status:
    """This function shows the finals' progress until they end or Ctrl-C is pressed. It outlasts a server's restart."""
    problem, told = "", set(now.warnings)
    with suppress(KeyboardInterrupt), output.progress(now.finals.games, "games") as advance:
        while now.finals.state == pb.FINALS_STATE_RUNNING:
            absent = sum(each.absent for each in now.finals.finalists)
            advance(now.finals.played, f"({absent} absent)" if absent else "")
            time.sleep(_POLL_SECONDS)
            try:
                now, problem = _fetch(endpoint, now.finals.name), ""
            except UserError as error:
                if not problem:
                    output.note(problem := f"Waiting for the server: {error}")
            else:
                _warn(each for each in now.warnings if each not in told)
                told = set(now.warnings)
    return now


def _start_lines(endpoint: Endpoint, finals: pb.Finals, request: pb.StartFinalsRequest) -> Iterator[str]:
    yield from _plan_lines(finals, request)
    with dial(endpoint) as remote:
        link = remote.call(remote.ladder.GetLadder, GetLadderRequest(ladder=finals.name)).ladder.link
    yield f"Their page: {link}"


def _plan_lines(finals: pb.Finals, request: pb.StartFinalsRequest) -> Iterator[str]:
    entries = len(finals.finalists)
    verb = "would have" if finals.state == pb.FINALS_STATE_PLANNED else "have started, with"
    yield f"The finals {finals.name} {verb} {entries:,} {'entry' if entries == 1 else 'entries'} and the house bots."
    yield (
        f"Each plays {finals.games_each:,} games. That is {finals.games:,} in all, "
        f"which should take about {about(finals.estimated_seconds)}"
        + (f", of the {exactly(request.hours * HOUR)} that you gave." if request.hours else ".")
    )
    yield f"An absent bot is waited for {exactly(request.wait_seconds)}."
    yield from _absence_lines(finals)


def _absence_lines(finals: pb.Finals) -> Iterator[str]:
    if absent := [who(each.account) for each in finals.finalists if each.absent]:
        yield f"Not connected or not starting, so their games are put off to the end: {output.listed(absent, 50)}."
    for each in finals.finalists:
        if each.missed:
            yield f"{who(each.account)} missed {count(each.missed, 'game')}, and so lost them."


def _report(endpoint: Endpoint, now: _Status) -> Report:
    finals = now.finals
    standings = fetch_standings(endpoint, finals.name) if finals.state == pb.FINALS_STATE_ENDED else None

    def text() -> output.Text:
        it, played = f"The finals {finals.name}", f"{finals.played:,} of {count(finals.games, 'game')}"
        absences = _absence_lines(finals)
        if standings is not None:
            return [rendered(standings), f"\n{it} have ended. {_close_calls(standings.rows)}", *absences]
        if finals.state == pb.FINALS_STATE_CANCELLED:
            return [f"{it} were cancelled after {played}.", *absences]
        return [f"{it} have played {played}, with about {about(finals.seconds_left)} to go.", *absences]

    return Report(now.as_json() | {"standings": list(map(as_json, standings.rows)) if standings else []}, text)


def _close_calls(rows: list[Standing]) -> str:
    runs: list[list[int]] = []
    for above, below in pairwise(rows):
        if above.low <= below.high and not below.absent:
            if runs and runs[-1][1] == above.rank:
                runs[-1][1] = below.rank
            else:
                runs.append([above.rank, below.rank])
    if not runs:
        return "Every place is clear."
    return f"Neighbours are too close to call in places {', '.join(f'{first} to {last}' for first, last in runs)}."
