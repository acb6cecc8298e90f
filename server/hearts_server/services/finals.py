"""This module lets the organiser start, follow and cancel a ladder's finals."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from hearts_server.cluster.membership import Cluster
from hearts_server.core.errors import NotFound, NotPossible
from hearts_server.core.model import Account, Bot, Finals, Ladder, Version, VersionKind
from hearts_server.finals.plan import FinalsRequest as FinalsRequest
from hearts_server.finals.plan import plan_finals
from hearts_server.finals.progress import PACE_GAMES, Progress, State, failing_everywhere, hosts_among, obstacles
from hearts_server.finals.runner import resume_parent
from hearts_server.ladder.ladders import Ladders
from hearts_server.ladder.scoreboard import Scoreboard
from hearts_server.rating.tally import Totals
from hearts_server.services import Caller
from hearts_server.services.people import by_name
from hearts_server.services.rights import Rights
from hearts_server.store.ladders import LadderStore
from hearts_server.store.store import Store


@dataclass(frozen=True)
class Finalist:
    """A finalist is `absent` while it cannot play, and `missed` counts the games that it forfeited for that."""

    account: Account
    bot: Bot
    version: Version
    absent: bool
    missed: int


@dataclass(frozen=True, kw_only=True)
class FinalsReport:
    name: str
    finals: Finals
    state: State
    played: int
    seconds_left: float
    finalists: list[Finalist]
    warnings: list[str]


async def all_finals(store: LadderStore, ladders: Ladders, name: str) -> list[tuple[Scoreboard, Progress]]:
    """This function returns a ladder's finals, newest first, or the ladder itself if it holds finals.

    Their scoreboards are up to date, in their fit too.
    """
    found = []
    for ladder in await store.all():
        if ladder.finals is not None and name in (ladder.name, ladder.finals.of):
            board = (await ladders.get(ladder.name)).scoreboard
            await board.catch_up()
            found.append((board, Progress(ladder.finals, board.tally.games)))
    return sorted(found, key=lambda each: -each[1].finals.started)


class FinalsAdmin:
    """This service is for the organiser alone. Each call takes the name of a ladder, or of its finals."""

    def __init__(self, store: Store, rights: Rights, ladders: Ladders, cluster: Cluster) -> None:
        self._store = store
        self._rights = rights
        self._ladders = ladders
        self._cluster = cluster

    async def start(self, caller: Caller, name: str, request: FinalsRequest, *, plan_only: bool) -> FinalsReport:
        staff = await self._rights.require_organiser(caller)
        ladder = await self._ladders.get(name)
        request.check()
        await self._cluster.beat()
        plan = await plan_finals(self._store, ladder, self._cluster.nodes, request)
        if not plan_only:
            await plan.start(self._store.finals)
            await ladder.scoreboard.read()
            await staff.did(f"started the finals {plan.ladder.name}", plan.parent.name)
        assert plan.ladder.finals is not None
        state = State.PLANNED if plan_only else State.RUNNING
        return FinalsReport(
            name=plan.ladder.name,
            finals=plan.ladder.finals,
            state=state,
            played=0,
            seconds_left=plan.ladder.finals.estimated_seconds,
            finalists=await self._finalists(plan.ladder, state, plan.entrants, {}),
            warnings=plan.warnings,
        )

    async def status(self, caller: Caller, name: str) -> FinalsReport:
        await self._rights.require_organiser(caller)
        return await self._report(*await self._latest(name))

    async def cancel(self, caller: Caller, name: str) -> FinalsReport:
        staff = await self._rights.require_organiser(caller)
        board, progress = await self._latest(name)
        if progress.state is State.ENDED:
            raise NotPossible(
                f"the finals {board.ladder.name} have ended. New ones would take their place in the grades"
            )
        cancelled = replace(progress.finals, cancelled=True)
        await self._store.ladders.update(board.ladder.name, lambda now: replace(now, finals=cancelled))
        await staff.did(f"cancelled the finals {board.ladder.name}", cancelled.of)
        return await self._report(*await self._latest(board.ladder.name))

    async def _latest(self, name: str) -> tuple[Scoreboard, Progress]:
        name = (await self._ladders.get(name)).settings.name
        if not (found := await all_finals(self._store.ladders, self._ladders, name)):
            raise NotFound(f"the ladder {name} has had no finals")
        board, progress = found[0]
        if progress.state is not State.RUNNING:  # A runner would do this within a moment.
            await resume_parent(self._store.ladders, board.ladder)
        return board, progress

    async def _report(self, board: Scoreboard, progress: Progress) -> FinalsReport:
        ladder, directory = board.ladder, board.directory
        entrants = [(bot, directory.versions[bot.active]) for bot in directory.listed]
        seconds_left, warnings = 0.0, []
        if progress.state is State.RUNNING:
            latest = await self._store.games.results(ladder.id, max(0, progress.played - PACE_GAMES), PACE_GAMES)
            seconds_left = progress.seconds_left(latest, time.time())
            parent = (await self._ladders.get(ladder.parent_name)).settings
            warnings = obstacles(self._cluster.reports, parent, {each.kind for each in directory.versions.values()})
        return FinalsReport(
            name=ladder.name,
            finals=progress.finals,
            state=progress.state,
            played=progress.played,
            seconds_left=seconds_left,
            finalists=await self._finalists(ladder, progress.state, entrants, board.tally.totals),
            warnings=warnings,
        )

    async def _finalists(
        self, ladder: Ladder, state: State, entrants: Sequence[tuple[Bot, Version]], totals: Mapping[str, Totals]
    ) -> list[Finalist]:
        accounts = await self._store.accounts.accounts({bot.owner for bot, _ in entrants})
        parent = await self._ladders.get(ladder.parent_name)
        connected, failing = parent.queue.versions_anywhere, failing_everywhere(self._cluster.reports)
        hosts = hosts_among(self._cluster.reports)

        def is_absent(version: Version) -> bool:
            if state in (State.ENDED, State.CANCELLED):
                return False
            if version.kind is VersionKind.REMOTE:
                return version.id not in connected
            return version.id in failing or not hosts

        finalists = [
            Finalist(accounts[bot.owner], bot, version, is_absent(version), totals.get(version.id, Totals()).missed)
            for bot, version in entrants
            if bot.owner in accounts
        ]
        return sorted(finalists, key=lambda each: by_name(each.account))
