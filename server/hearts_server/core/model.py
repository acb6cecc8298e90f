"""This module defines the values that a server stores. Each has an opaque id, and names are only for display.

Field names and their order are the stored format: read `store/codec.py` before you change one.
"""

import secrets
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from typing import Any, NamedTuple

from hearts_arena.table.table import Terms

DEFAULT_LADDER = "main"
HOUSE_OWNER = "house"  # Both its id and its name.
ORGANISER = "the organiser"  # This stands where a person's id or name would, for what the organiser did.
ANCHOR = "house:steady"  # Its rating is fixed, which sets the scale.
VISITOR = "house:expert"  # It joins a table now and then, on each ladder whose directory lists it.
MAX_PARAMS = 4096
# These have the names of the protocol's `LadderSettings`. docs/contest.md works out how long finals take on this clock.
CLASS_PRESET: Mapping[str, Any] = {"takes_remote": False, "allowance_seconds": 0.025, "bank_seconds": 2.0}


def params_fit(params: Mapping[str, str]) -> bool:
    return sum(len(key) + len(value) + 1 for key, value in params.items()) <= MAX_PARAMS


def new_id() -> str:
    return secrets.token_hex(6)


def new_game_id() -> str:
    return secrets.token_hex(8)


def new_token() -> str:
    # It has letters and digits alone, so that no shell needs it quoted and no command takes it for a flag.
    return f"hearts{secrets.token_hex(20)}"


def new_join_code() -> str:
    return secrets.token_hex(5)


class Role(StrEnum):
    OWNER = "owner"
    ORGANISER = "organiser"
    ASSISTANT = "assistant"


class VersionKind(StrEnum):
    HOUSE = "house"
    REMOTE = "remote"
    UPLOADED = "uploaded"


class LogKind(StrEnum):
    OUTPUT = "output"
    FAULT = "fault"


@dataclass(frozen=True)
class TokenHolder:
    """A holder is whom a token stands for: the `owner` with that id, the `assistant` of that name, or the organiser.

    A token with a `ladder` reaches only the ladder of that id. Such is an assistant's, and any that one has issued.
    """

    role: Role
    owner: str = ""
    ladder: str = ""
    assistant: str = ""

    def reaches(self, ladder_id: str) -> bool:
        return self.ladder in ("", ladder_id)


@dataclass(frozen=True)
class Owner:
    """An owner is a person's account, with bots on any number of ladders, or else a team of one ladder."""

    id: str
    name: str
    alias: str = ""
    banned: bool = False
    is_team: bool = False
    erased: bool = False

    @property
    def neutral_name(self) -> str:
        return f"{'team' if self.is_team else 'player'}-{self.id[:6]}"

    @property
    def public_name(self) -> str:
        return self.neutral_name if self.banned or self.erased else self.alias or self.name


class Person(NamedTuple):
    """A person is what a roster says of an owner besides its name. Only the staff see it."""

    student_id: str = ""
    email: str = ""


@dataclass(frozen=True)
class Account:
    """An account is an owner as the staff see it, with what a roster says of the person."""

    owner: Owner
    person: Person

    @property
    def title(self) -> str:
        """The title is the name, with the student id or e-mail address that tells two of one name apart."""
        key = self.person.student_id or self.person.email
        return f"{self.owner.name} ({key})" if key else self.owner.name


@dataclass(frozen=True)
class Membership:
    """A membership is a person's part in one ladder.

    `owner` has their bots there, and is their team or else themselves. `members` has the ids of all who act for it.
    """

    person: Owner
    owner: Owner
    members: tuple[str, ...]
    is_enrolled: bool


@dataclass(frozen=True)
class Roster:
    """A roster has the people of one ladder, and those who have `left` it. `teams` gives each member's team, by id."""

    enrolled: set[str] = field(default_factory=set)
    left: set[str] = field(default_factory=set)
    teams: dict[str, str] = field(default_factory=dict)

    @cached_property
    def _members(self) -> dict[str, list[str]]:
        members: dict[str, list[str]] = {}
        for person, team in sorted(self.teams.items()):
            members.setdefault(team, []).append(person)
        return members

    def owner_for(self, person_id: str) -> str:
        return self.teams.get(person_id, person_id)

    def members_of(self, owner_id: str) -> list[str]:
        """This method returns a team's members. For a person it returns that person."""
        return self._members.get(owner_id, [owner_id])


@dataclass(frozen=True)
class Deadline:
    """A deadline is in seconds since 1970, and is shown in the IANA time `zone`. `extensions` is by person."""

    at: int
    zone: str
    extensions: dict[str, int] = field(default_factory=dict)

    def of(self, people: Iterable[str]) -> int:
        """This method returns the deadline of one person, or of a team, which has the latest of its members'."""
        return max([self.at, *(self.extensions.get(each, 0) for each in people)])


@dataclass(frozen=True, kw_only=True)
class Finals:
    """These settings make a ladder the finals of the ladder named `of`. They end once all `games` are rated."""

    of: str
    games: int
    games_each: int
    wait_seconds: float
    estimated_seconds: float
    started: float
    cancelled: bool = False


@dataclass(frozen=True)
class Schedule:
    """A schedule lists the versions that play finals, and the tables from which all the others follow.

    The tables hold positions in `versions`. The SDK's `rating/schedule.py` explains how they are used.
    """

    versions: list[str]
    first_tables: list[list[int]]


@dataclass(frozen=True)
class Ladder:
    """A ladder's settings say what is played on it, and how much each owner may enter.

    The ladder is private if it has a `link_key`. While it names `running_finals`, it plays no games of its own.
    Finals go by their parent for who may watch, and for their description and contact.
    """

    id: str
    name: str
    terms: Terms = field(default_factory=Terms)
    house: tuple[str, ...] = ("house:random", "house:low", ANCHOR)
    games_per_owner: int = 512
    bots_per_owner: int = 20
    versions_per_hour: int = 40
    uploads_per_hour: int = 60
    stored_bytes_per_owner: int = 256 << 20
    full_speed_games: int = 5000
    records_kept: int = 100_000
    takes_remote: bool = True
    takes_uploads: bool = True
    link_key: str = ""
    deadline: Deadline | None = None
    running_finals: str = ""
    finals: Finals | None = None
    members_only: bool = False
    description: str = ""
    contact: str = ""

    @property
    def parent_name(self) -> str:
        """This is the name of the ladder that the entries come from for finals, and otherwise the ladder's own."""
        return self.finals.of if self.finals else self.name

    @property
    def named_house(self) -> list[str]:
        """These are the house bots that play in finals and count in grades."""
        return list(dict.fromkeys([ANCHOR, *self.house]))

    @property
    def makes_matches(self) -> bool:
        return not self.running_finals and self.finals is None


def with_parents(ladders: list[Ladder]) -> list[tuple[Ladder, Ladder]]:
    """This function pairs each of a server's ladders with the one that it is the finals of, or else with itself."""
    by_name = {ladder.name: ladder for ladder in ladders}
    return [(ladder, by_name[ladder.parent_name]) for ladder in ladders]


@dataclass(frozen=True)
class Bot:
    """A bot is one row of the standings. `active` is the id of the version shown, and `versions` counts them all."""

    id: str
    owner: str
    name: str
    active: str
    versions: int
    retired: bool = False
    disqualified: bool = False


@dataclass(frozen=True)
class Version:
    """A version of a bot never changes. `predecessor` was the bot's active version when this one was made."""

    id: str
    bot: str
    number: int
    label: str
    kind: VersionKind
    created: int
    predecessor: str | None = None


@dataclass(frozen=True)
class Upload:
    """An upload is a version's archive, known by its SHA-256, and how to start it. An empty `script` is the usual."""

    digest: str
    size: int
    script: str
    params: dict[str, str]


class LogEntry(NamedTuple):
    """An entry is one piece of a bot's output, or one fault. `game` is empty if it belongs to no one game."""

    microsecond: int
    version: str
    game: str
    kind: LogKind
    text: str


class RefusedUpload(NamedTuple):
    at: int
    bot: str
    reason: str


class Action(NamedTuple):
    """An action is one thing that the staff did. `what` names nobody, so that a person can be erased.

    `owner` is the id of whom it concerns, and `ladder` is a ladder's name. Either may be empty.
    """

    microsecond: int
    by: str
    what: str
    ladder: str
    owner: str


class LadderLoad(NamedTuple):
    """A load counts the remote bots of one ladder, and how many games they take at once in all."""

    bots: int
    seats: int


@dataclass(frozen=True)
class HostingStatus:
    """This status tells the other nodes how a node hosts uploads.

    `cores` is how many cores the uploads think on, and `places` is how many are loaded at once. Both are 0 if the node
    hosts none. `trouble` is why its machine could not start the last upload. `on_trial` counts, by ladder id, those
    that have arrived and are not versions yet. `failing` has the entries of finals that stop without playing there.
    """

    cores: int = 0
    places: int = 0
    trouble: str = ""
    on_trial: dict[str, int] = field(default_factory=dict)
    failing: list[str] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class NodeStatus:
    """A status is what a node tells the others of itself. `beat` counts these reports, and `ladders` is by id.

    `warnings` are of its own machine.
    """

    id: str
    beat: int
    address: str
    draining: bool
    bots: int
    tables: int
    unsettled: int
    ladders: dict[str, LadderLoad]
    hosting: HostingStatus = field(default_factory=HostingStatus)
    warnings: list[str] = field(default_factory=list)
    waits_for_redis: bool = False

    @property
    def hosts_uploads(self) -> bool:
        return self.hosting.cores > 0

    def load_on(self, ladder_id: str) -> LadderLoad:
        return self.ladders.get(ladder_id, LadderLoad(0, 0))
