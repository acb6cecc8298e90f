"""This module tells the staff how far each person of a ladder has come."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum

from hearts_server.cluster.membership import Cluster
from hearts_server.core.directory import Directory
from hearts_server.core.model import Account, Bot, Ladder, LogEntry, RefusedUpload, Version, VersionKind
from hearts_server.core.names import is_digest
from hearts_server.finals.progress import hosts_among
from hearts_server.hosting.fingerprints import STARTER, starter_label
from hearts_server.ladder.bot_logs import BENCHED, FORFEIT
from hearts_server.ladder.ladders import Ladders, LiveLadder
from hearts_server.rating.tally import Totals
from hearts_server.services import Caller
from hearts_server.services.participants import Participant, participants
from hearts_server.services.rights import Rights
from hearts_server.store.store import Store

GAMES_PER_FAULT = 20  # A bot that faults or forfeits at least this often is said to be faulting.
MOST_NAMED = 10  # This many of the entries with the same files are named.
_LONGEST_REASON = 500
_FAULTS_READ = 20


class Stage(StrEnum):
    """The members are in the order in which the staff would want to look at them."""

    NOT_STARTED = "not started"
    REFUSED = "refused"
    FAULTING = "faulting"
    OFFLINE = "offline"
    RETIRED = "retired"
    PLAYING = "playing"
    DISQUALIFIED = "disqualified"
    BANNED = "banned"


@dataclass(frozen=True)
class NewestBot:
    """This is the bot that an owner has changed last, with its active version. It has no `elo` until it has played."""

    bot: Bot
    version: Version
    totals: Totals
    elo: float | None
    is_starter: bool


@dataclass(frozen=True)
class PersonProgress:
    """This is one person's row. `reason` says why their last upload was refused, or what their bot's last fault was.

    `same_files_as` names other entries that have the files of one of theirs. `extension` is 0 if they have none.
    """

    account: Account
    team: str
    stage: Stage
    reason: str
    newest: NewestBot | None
    same_files_as: list[str]
    extension: int


@dataclass(frozen=True)
class LadderProgress:
    ladder: Ladder
    people: list[PersonProgress]


class Progress:
    """This service is for the organiser, and for a ladder's assistants."""

    def __init__(self, store: Store, rights: Rights, ladders: Ladders, cluster: Cluster) -> None:
        self._store = store
        self._rights = rights
        self._ladders = ladders
        self._cluster = cluster

    async def of(self, caller: Caller, name: str) -> LadderProgress:
        staff = await self._rights.require_staff(caller)
        ladder = await self._ladders.parent_of(await self._rights.ladder_for(staff.holder, name))
        await ladder.scoreboard.read()
        settings, directory = ladder.settings, ladder.scoreboard.directory
        refusals = await self._store.uploads.refusals(settings.id)
        people = await participants(self._store.accounts, directory, frozenset(refusals))
        fingerprints = await self._store.version_details.fingerprints(settings.id)
        doubtful = [bot.id for bot in directory.listed if _may_be_faulting(ladder.scoreboard.totals_of(bot.active))]
        faults = await self._store.logs.latest_faults(doubtful, _FAULTS_READ)
        can_host = settings.takes_uploads and bool(hosts_among(self._cluster.reports))
        survey = _Survey(ladder, directory, people, refusals, faults, fingerprints, can_host)
        return LadderProgress(settings, list(map(survey.row, people)))


class _Survey:
    def __init__(
        self,
        ladder: LiveLadder,
        directory: Directory,
        people: list[Participant],
        refusals: Mapping[str, RefusedUpload],
        faults: Mapping[str, list[LogEntry]],
        fingerprints: Mapping[str, str],
        can_host: bool,
    ) -> None:
        self._board = ladder.scoreboard
        self._directory = directory
        self._refusals = refusals
        self._faults = faults
        self._fingerprints = fingerprints
        self._can_host = can_host
        self._connected = ladder.queue.versions_anywhere
        self._titles = {each.owner_id: each.team or each.account.title for each in people}
        self._holders: defaultdict[str, list[str]] = defaultdict(list)
        for owner_id in self._titles:
            for mark in self._marks_of(owner_id):
                self._holders[mark].append(owner_id)

    def row(self, participant: Participant) -> PersonProgress:
        account, owner_id, deadline = participant.account, participant.owner_id, self._board.ladder.deadline
        bots = self._directory.bots_of(owner_id)
        active = [bot for bot in bots if not (bot.retired or bot.disqualified)]
        bot = max(active or bots, key=lambda each: self._directory.versions[each.active].created, default=None)
        stage, reason = self._stage(bots, active)
        if refused := self._refusals.get(owner_id):
            stage = Stage.REFUSED if stage in (Stage.NOT_STARTED, Stage.RETIRED) else stage
            reason = f"the last upload, of {refused.bot}, was refused: {_gist(refused.reason)}"
        until = deadline.of(self._directory.roster.members_of(owner_id)) if deadline else 0
        return PersonProgress(
            account,
            participant.team,
            Stage.BANNED if account.owner.banned else stage,
            " ".join(reason.split())[:_LONGEST_REASON],
            self._newest(bot) if bot else None,
            self._same_files_as(owner_id),
            until if deadline and until > deadline.at else 0,
        )

    def _stage(self, bots: list[Bot], active: list[Bot]) -> tuple[Stage, str]:
        if not active:
            is_disqualified = any(bot.disqualified for bot in bots)
            return Stage.DISQUALIFIED if is_disqualified else Stage.RETIRED if bots else Stage.NOT_STARTED, ""
        for bot in active:
            totals = self._board.totals_of(bot.active)
            if faults := [each.text for each in self._faults.get(bot.id, ()) if each.version == bot.active]:
                causes = [text for text in faults if not text.startswith((FORFEIT, BENCHED))]
                return Stage.FAULTING, f"{bot.name}: {_gist((causes or faults)[-1])}"
            if totals.games and _may_be_faulting(totals):  # Its log may have expired.
                return Stage.FAULTING, ""
        kinds = {self._directory.versions[bot.active].kind for bot in active}
        is_online = (self._can_host and VersionKind.UPLOADED in kinds) or any(
            b.active in self._connected for b in active
        )
        return Stage.PLAYING if is_online else Stage.OFFLINE, ""

    def _newest(self, bot: Bot) -> NewestBot:
        version, totals = self._directory.versions[bot.active], self._board.totals_of(bot.active)
        estimate = self._board.estimates.get(version.id) if totals.games else None
        return NewestBot(bot, version, totals, estimate.elo if estimate else None, self._is_starter(version))

    def _is_starter(self, version: Version) -> bool:
        return self._fingerprints.get(version.id) == STARTER or version.label == starter_label()

    def _marks_of(self, owner_id: str) -> set[str]:
        """This method returns what stands for the files of an owner's bots. A remote bot has only its label."""
        versions = [
            self._directory.versions[bot.active] for bot in self._directory.bots_of(owner_id) if not bot.retired
        ]
        own = [version for version in versions if not self._is_starter(version)]
        labels = {version.label for version in own if is_digest(version.label)}
        return labels | {self._fingerprints[version.id] for version in own if version.id in self._fingerprints}

    def _same_files_as(self, owner_id: str) -> list[str]:
        others = {other for mark in self._marks_of(owner_id) for other in self._holders[mark][: MOST_NAMED + 1]}
        return sorted(self._titles[other] for other in others - {owner_id})[:MOST_NAMED]


def _may_be_faulting(totals: Totals) -> bool:
    """This holds for a bot with no games too, which may have failed to start."""
    return (totals.faults + totals.forfeits) * GAMES_PER_FAULT >= totals.games


def _gist(text: str) -> str:
    """This function keeps the first and the last line of a fault, which for a traceback say where and what."""
    lines = text.strip().splitlines() or [""]
    return lines[0] if len(lines) == 1 else f"{lines[0].partition('Traceback')[0]} {lines[-1]}"
