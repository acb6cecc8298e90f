"""This module defines the values that a server stores. Each has an opaque id, and names are only for display.

Field names and their order are the stored format: read `store/codec.py` before you change one.
"""

import secrets
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from typing import NamedTuple

from hearts_arena.records import SeatRecord
from hearts_arena.table.table import Terms

DEFAULT_LADDER = "main"
HOUSE_OWNER = "house"  # Both its id and its name.
ANCHOR = "house:steady"  # Its rating is fixed, which sets the scale.
VISITOR = "house:expert"  # It joins a table now and then, on each ladder whose directory lists it.
MAX_PARAMS = 4096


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


class VersionKind(StrEnum):
    HOUSE = "house"
    REMOTE = "remote"
    UPLOADED = "uploaded"


class LogKind(StrEnum):
    OUTPUT = "output"
    FAULT = "fault"


@dataclass(frozen=True)
class TokenHolder:
    """A holder is whom a token stands for. `owner` is an owner's id, and is empty for the organiser."""

    role: Role
    owner: str = ""


@dataclass(frozen=True)
class Owner:
    """An owner is a person's account, which has bots on any number of ladders."""

    id: str
    name: str
    alias: str = ""
    banned: bool = False

    @property
    def public_name(self) -> str:
        return self.alias or self.name


class Person(NamedTuple):
    """A person is what a roster says of an owner besides its name. Only the organiser sees it."""

    student_id: str = ""
    email: str = ""


@dataclass(frozen=True)
class Deadline:
    """A deadline is in seconds since 1970, and is shown in the IANA time `zone`. `extensions` is by owner id."""

    at: int
    zone: str
    extensions: dict[str, int] = field(default_factory=dict)

    def of(self, owner_id: str) -> int:
        return max(self.at, self.extensions.get(owner_id, 0))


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


def link_keys(ladders: list[Ladder]) -> dict[str, str]:
    """This function gives each ladder's link key by name, empty if it is public. Finals have their parent's key."""
    own = {ladder.name: ladder.link_key for ladder in ladders}
    return {ladder.name: own[ladder.parent_name] for ladder in ladders}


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


@dataclass(frozen=True)
class Directory:
    """A directory holds the owners, bots and versions of one ladder, by id.

    `revision` grows with every change. Owners have their public names.
    """

    revision: int = 0
    owners: dict[str, Owner] = field(default_factory=dict)
    bots: dict[str, Bot] = field(default_factory=dict)
    versions: dict[str, Version] = field(default_factory=dict)

    def is_barred(self, bot: Bot) -> bool:
        return bot.disqualified or self.owners[bot.owner].banned

    @cached_property
    def listed(self) -> list[Bot]:
        """These are the bots that play, and that the standings show."""
        return [bot for bot in self.bots.values() if not (bot.retired or self.is_barred(bot))]

    @cached_property
    def house(self) -> dict[str, Version]:
        """These are the house bots' versions, by the bots' names."""
        return {bot.name: self.versions[bot.active] for bot in self.listed if bot.owner == HOUSE_OWNER}

    @cached_property
    def excluded(self) -> frozenset[str]:
        """These are the versions whose games count for nobody."""
        barred = {bot.id for bot in self.bots.values() if self.is_barred(bot)}
        return frozenset(version.id for version in self.versions.values() if version.bot in barred)

    def seat_of(self, version_id: str) -> SeatRecord:
        version = self.versions[version_id]
        bot = self.bots[version.bot]
        return SeatRecord(bot.name, version.label, self.owners[bot.owner].name, version_id)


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
    """A status is what a node tells the others of itself. `beat` counts these reports, and `ladders` is by id."""

    id: str
    beat: int
    address: str
    draining: bool
    bots: int
    tables: int
    unsettled: int
    ladders: dict[str, LadderLoad]
    hosting: HostingStatus = field(default_factory=HostingStatus)

    @property
    def hosts_uploads(self) -> bool:
        return self.hosting.cores > 0

    def load_on(self, ladder_id: str) -> LadderLoad:
        return self.ladders.get(ladder_id, LadderLoad(0, 0))
