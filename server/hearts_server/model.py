"""The lasting things of a server. Each has an opaque id, and names are only for display."""

import secrets
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

from hearts_server.table.table import Terms

DEFAULT_LADDER = "main"
HOUSE_OWNER = "house"  # Both its id and its name.
ANCHOR = "house:steady"


def new_id() -> str:
    return secrets.token_hex(6)


def new_game_id() -> str:
    return secrets.token_hex(8)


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
class Caller:
    """Whom a token stands for. `owner` is empty for the organiser."""

    role: Role
    owner: str = ""


@dataclass(frozen=True)
class Owner:
    id: str
    name: str


@dataclass(frozen=True)
class Ladder:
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


@dataclass(frozen=True)
class Bot:
    """`active` is the id of the version that the standings show, and `versions` counts them all."""

    id: str
    owner: str
    name: str
    active: str
    versions: int
    retired: bool = False


@dataclass(frozen=True)
class Version:
    """It never changes. `predecessor` was the bot's active version when this one was made."""

    id: str
    bot: str
    number: int
    label: str
    kind: VersionKind
    created: int
    predecessor: str | None = None


@dataclass(frozen=True)
class Upload:
    """An uploaded version's archive, by its SHA-256, and how to start it. An empty `script` means the usual way."""

    digest: str
    size: int
    script: str
    params: dict[str, str]


@dataclass(frozen=True)
class LogEntry:
    """`game` is empty for what belongs to no one game."""

    microsecond: int
    version: str
    game: str
    kind: LogKind
    text: str


@dataclass(frozen=True)
class Directory:
    """Who is on one ladder, by id. `revision` grows with every change."""

    revision: int = 0
    owners: dict[str, Owner] = field(default_factory=dict)
    bots: dict[str, Bot] = field(default_factory=dict)
    versions: dict[str, Version] = field(default_factory=dict)


class LadderLoad(NamedTuple):
    """The remote bots of one ladder, and how many games they take at once in all."""

    bots: int
    seats: int


@dataclass(frozen=True, kw_only=True)
class NodeStatus:
    """What a node tells the others of itself. `beat` counts these reports, and `ladders` is by id."""

    id: str
    beat: int
    address: str
    draining: bool
    hosts_uploads: bool
    bots: int
    tables: int
    unsettled: int
    ladders: dict[str, LadderLoad]
