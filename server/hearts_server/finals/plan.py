"""This module works out the finals that a ladder would have now: who plays, how much, and for how long."""

import asyncio
import itertools
import math
import time
from bisect import bisect_right
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from random import Random

from hearts_arena.errors import UserError
from hearts_arena.rating.schedule import first_tables
from hearts_arena.text import MAX_NAME, count, folded
from hearts_server.core.errors import Conflict, NotPossible
from hearts_server.core.model import (
    ANCHOR,
    HOUSE_OWNER,
    Bot,
    Finals,
    Ladder,
    NodeStatus,
    Schedule,
    Version,
    VersionKind,
    new_id,
)
from hearts_server.core.wording import about, moment_in
from hearts_server.finals.estimate import Machines, costs_of, finals_seconds
from hearts_server.finals.progress import NO_HOST, hosts_among, obstacles
from hearts_server.ladder.ladders import LiveLadder
from hearts_server.ladder.scoreboard import Scoreboard
from hearts_server.ladder.settings import checked_ladder_name
from hearts_server.rating.standings import Standing
from hearts_server.store.finals import FinalsStore
from hearts_server.store.store import Store

USUAL_GAMES_EACH = 100
USUAL_WAIT_SECONDS = 60.0
MOST_GAMES_EACH = 10_000
MOST_GAMES_IN_ALL = 250_000
_LONGEST_WAIT_SECONDS = 24 * 3600


@dataclass(frozen=True)
class FinalsRequest:
    """A request is what the organiser asks for. `hours`, if it is given, takes the place of `games_each`."""

    name: str = ""
    games_each: int | None = None
    hours: float | None = None
    wait_seconds: float = USUAL_WAIT_SECONDS

    def check(self) -> None:
        if self.games_each is not None and not 0 < self.games_each <= MOST_GAMES_EACH:
            raise UserError(f"each entry plays from 1 to {MOST_GAMES_EACH:,} games, not {self.games_each:,}")
        if self.hours is not None and not 0 < self.hours < math.inf:
            raise UserError(f"the hours must be above 0, not {self.hours:g}")
        if not 0 <= self.wait_seconds <= _LONGEST_WAIT_SECONDS:
            raise UserError(f"the wait is from 0 to {_LONGEST_WAIT_SECONDS:,} seconds, not {self.wait_seconds:g}")


@dataclass(frozen=True)
class Plan:
    """A plan's `entrants` include the house bots, and the anchor again for each seat that would otherwise be empty."""

    parent: Ladder
    ladder: Ladder
    entrants: list[tuple[Bot, Version]]
    warnings: list[str]

    async def start(self, store: FinalsStore) -> None:
        assert self.ladder.finals is not None
        rng, players = Random(), self.ladder.terms.rules.players
        versions = rng.sample([version.id for _, version in self.entrants], len(self.entrants))
        rounds = self.ladder.finals.games_each // players
        tables = await asyncio.to_thread(first_tables, len(versions), players, rounds, rng)
        await store.start(self.parent, self.ladder, self.entrants, Schedule(versions, tables))


async def plan_finals(store: Store, live: LiveLadder, nodes: Sequence[NodeStatus], request: FinalsRequest) -> Plan:
    board = live.scoreboard
    await board.catch_up()
    name = _name_for(board.ladder, request.name, await store.ladders.all())
    start_seconds = await store.uploads.start_seconds(board.ladder.id)
    parent, directory, players = board.ladder, board.directory, board.ladder.terms.rules.players
    if parent.finals is not None:
        raise NotPossible(f"{parent.name} holds finals itself: name the ladder {parent.finals.of}")
    if parent.running_finals:
        raise NotPossible(f"the finals {parent.running_finals} are running: wait for them, or cancel them")
    on_trial = sum(node.hosting.on_trial.get(parent.id, 0) for node in nodes)
    if on_trial and _last_deadline(parent) <= time.time():
        raise NotPossible(f"the trials of {count(on_trial, 'upload')} from before the deadline go on: try again soon")
    entries = [directory.versions[row.version_id] for row in best_of_each(board).values()]
    if not entries:
        raise NotPossible(f"the ladder {parent.name} has no bots for finals")
    versions = [*entries, *(version for name, version in directory.house.items() if name in parent.named_house)]
    versions += [directory.house[ANCHOR]] * (players - len(versions))

    hosts, kinds = [node.hosting for node in hosts_among(nodes)], {entry.kind for entry in entries}
    if not hosts and VersionKind.UPLOADED in kinds:
        raise NotPossible(NO_HOST)
    machines = Machines(sum(host.cores for host in hosts), min((host.places for host in hosts), default=0))
    tables = {session.identity.version_id: session.capacity for session in live.queue.sessions if session.online}
    ids = [version.id for version in versions]
    costs = costs_of(ids, parent.terms, directory, board.tally.totals, start_seconds, tables)
    sizes = range(players, min(MOST_GAMES_EACH + players, players * MOST_GAMES_IN_ALL // len(versions) + 1), players)

    def seconds(games_each: int) -> float:
        return finals_seconds(games_each, costs, players, machines)

    games_each = _size(request, sizes, seconds)
    finals = Finals(
        of=parent.name,
        games=games_each * len(versions) // players,
        games_each=games_each,
        wait_seconds=request.wait_seconds,
        estimated_seconds=seconds(games_each),
        started=time.time(),
    )
    warnings = obstacles(nodes, parent, kinds) + _warnings(board, entries)
    if request.hours is not None and finals.estimated_seconds > request.hours * 3600:
        warnings.append(f"Even the shortest finals take about {about(finals.estimated_seconds)}")
    plain = replace(parent, link_key="", deadline=None, members_only=False, description="", contact="")
    ladder = replace(plain, id=new_id(), name=name, records_kept=finals.games, finals=finals)
    return Plan(parent, ladder, [(directory.bots[version.bot], version) for version in versions], warnings)


def best_of_each(board: Scoreboard) -> dict[str, Standing]:
    """This function returns each owner's bot with the highest Elo. An absent or unplayed one is the last choice."""
    return {owner: max(rows, key=_merit) for owner, rows in _candidates(board).items()}


def _candidates(board: Scoreboard) -> dict[str, list[Standing]]:
    """This function returns each owner's bots of a kind that the ladder takes."""
    ladder, directory = board.ladder, board.directory
    taken = {VersionKind.REMOTE: ladder.takes_remote, VersionKind.UPLOADED: ladder.takes_uploads}
    found: dict[str, list[Standing]] = {}
    for row in board.standings.rows:
        owner = directory.bots[row.bot_id].owner
        if owner != HOUSE_OWNER and taken[directory.versions[row.version_id].kind]:
            found.setdefault(owner, []).append(row)
    return found


def _merit(row: Standing) -> tuple[bool, bool, float]:
    # Until a later version has played, it has its predecessor's rating.
    return not row.absent, row.games > 0 or row.version_number > 1, row.elo


def _size(request: FinalsRequest, sizes: range, seconds: Callable[[int], float]) -> int:
    if request.hours is not None:
        return sizes[max(0, bisect_right(sizes, request.hours * 3600, key=seconds) - 1)]
    if (request.games_each or 0) > sizes[-1]:
        raise UserError(
            f"finals have at most {MOST_GAMES_IN_ALL:,} games in all, which here is {sizes[-1]:,} for each entry"
        )
    return sizes[min(len(sizes) - 1, bisect_right(sizes, (request.games_each or USUAL_GAMES_EACH) - 1))]


def _name_for(parent: Ladder, wanted: str, ladders: Sequence[Ladder]) -> str:
    taken = {folded(ladder.name) for ladder in ladders}
    if wanted and folded(name := checked_ladder_name(wanted)) in taken:
        raise Conflict(f"there is a ladder {name!r} already: choose another name")
    endings = ("-finals" if number == 1 else f"-finals-{number}" for number in itertools.count(1))
    usual = (parent.name[: MAX_NAME - len(ending)] + ending for ending in endings)
    return name if wanted else next(each for each in usual if folded(each) not in taken)


def _last_deadline(ladder: Ladder) -> float:
    deadline = ladder.deadline
    return math.inf if deadline is None else max([deadline.at, *deadline.extensions.values()])


def _warnings(board: Scoreboard, entries: Sequence[Version]) -> list[str]:
    warnings, deadline = [], board.ladder.deadline
    if deadline is not None and (last := int(_last_deadline(board.ladder))) > time.time():
        warnings.append(f"Bots may still be entered until {moment_in(last, deadline.zone)}, and will miss these finals")
    rivals = [rows for rows in _candidates(board).values() if len(rows) > 1]
    if unsure := sum(any(row.provisional for row in rows) for rows in rivals):
        warnings.append(
            f"The choice among the bots of {count(unsure, 'owner')} rests on few games: let the ladder play on"
        )
    if unmeasured := sum(entry.id not in board.tally.totals for entry in entries):
        warnings.append(f"The length is partly a guess, with no game yet to measure {count(unmeasured, 'bot')} by")
    return warnings
