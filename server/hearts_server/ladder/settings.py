"""This module checks changes to a ladder's settings and deadline. Each function returns the changed ladder."""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from hearts_arena.errors import UserError
from hearts_arena.loading.source import HOUSE, HOUSE_VERSIONS
from hearts_arena.table.clock import TimeControl
from hearts_arena.table.table import Terms
from hearts_arena.text import checked_name
from hearts_server.core.errors import NotPossible
from hearts_server.core.model import Deadline, Ladder
from hearts_server.core.wording import moment_in

_LAST_SECOND = 32_503_680_000  # The year 3000.
_LONGEST = {"description": 2000, "contact": 200}
_MOST = {"bots_per_owner": 1000, "versions_per_hour": 1000, "full_speed_games": 10**12, "records_kept": 10**12}


@dataclass(frozen=True, kw_only=True)
class SettingsChange:
    """A change has the names of the protocol's `LadderSettings`, with None for each setting that is to stay as it is.

    `rules` has new values for fields of `Rules`, by name.
    """

    rules: dict[str, Any] = field(default_factory=dict)
    allowance_seconds: float | None = None
    bank_seconds: float | None = None
    house_bots: Sequence[str] | None = None
    takes_remote: bool | None = None
    takes_uploads: bool | None = None
    bots_per_owner: int | None = None
    versions_per_hour: int | None = None
    full_speed_games: int | None = None
    records_kept: int | None = None
    is_private: bool | None = None
    new_link: bool = False
    members_only: bool | None = None
    description: str | None = None
    contact: str | None = None

    def __str__(self) -> str:
        """This is for the log of actions, which holds none of the free text, since that may name people."""
        given = {name: value for name, value in vars(self).items() if value != getattr(SettingsChange(), name)}
        values = given.pop("rules", {}) | given
        return ", ".join(name if name in _LONGEST else f"{name} {value}" for name, value in values.items())


def checked_ladder_name(text: str) -> str:
    return checked_name(text, "a ladder's name")


def with_settings(ladder: Ladder, change: SettingsChange) -> Ladder:
    terms = _terms(ladder.terms, change)
    # A setting that has the same name in `Ladder` is copied as it is.
    copied = {name: value for name, value in vars(change).items() if value is not None and hasattr(ladder, name)}
    for name, most in _MOST.items():
        if not 1 <= copied.get(name, 1) <= most:
            raise UserError(f"{name} must be at least 1 and at most {most:,}, not {copied[name]:,}")
    copied |= {name: _checked_text(copied[name], name) for name in _LONGEST if name in copied}
    changed = replace(ladder, terms=terms, link_key=_link_key(ladder, change), **copied)
    if change.house_bots is not None:
        changed = replace(changed, house=tuple(dict.fromkeys(map(_house_name, change.house_bots))))
    if not (changed.takes_remote or changed.takes_uploads):
        raise UserError("a ladder must take remote bots, uploads or both. A deadline closes it")
    if ladder.running_finals and changed.terms != ladder.terms:
        raise NotPossible(f"the rules and clock stay as they are until the finals {ladder.running_finals} are over")
    # Refused uploads count against this limit, so it stays ahead of the one on versions.
    return replace(changed, uploads_per_hour=max(Ladder.uploads_per_hour, changed.versions_per_hour * 3 // 2))


def with_deadline(ladder: Ladder, at: int | None, zone: str) -> Ladder:
    """This function keeps the extensions that end later than `at`. None removes the deadline with all of them."""
    if at is None:
        return replace(ladder, deadline=None)
    extensions = ladder.deadline.extensions if ladder.deadline else {}
    later = {owner: until for owner, until in extensions.items() if until > at}
    return replace(ladder, deadline=Deadline(_checked_time(at), _checked_zone(zone), later))


def with_extension(ladder: Ladder, owner_id: str, at: int | None) -> Ladder:
    """This function gives one owner a later deadline. None removes that owner's extension."""
    if (deadline := ladder.deadline) is None:
        raise NotPossible(f"the ladder {ladder.name} has no deadline to extend: set one first")
    extensions = {owner: until for owner, until in deadline.extensions.items() if owner != owner_id}
    if at is not None and _checked_time(at) <= deadline.at:
        raise UserError(f"an extension must end after the deadline, {moment_in(deadline.at, deadline.zone)}")
    own = {} if at is None else {owner_id: at}
    return replace(ladder, deadline=replace(deadline, extensions=extensions | own))


def _terms(terms: Terms, change: SettingsChange) -> Terms:
    clock = terms.clock or TimeControl()
    allowance = clock.allowance if change.allowance_seconds is None else change.allowance_seconds
    bank = clock.bank if change.bank_seconds is None else change.bank_seconds
    try:
        return Terms(replace(terms.rules, **change.rules), TimeControl(allowance, bank))
    except ValueError as error:
        raise UserError(str(error)) from None


def _link_key(ladder: Ladder, change: SettingsChange) -> str:
    if not (bool(ladder.link_key) if change.is_private is None else change.is_private):
        if change.new_link:
            raise UserError("only a private ladder has a link to replace")
        return ""
    return secrets.token_hex(12) if change.new_link or not ladder.link_key else ladder.link_key


def _checked_text(text: str, name: str) -> str:
    if len(text := "\n".join(text.strip().splitlines())) > _LONGEST[name]:
        raise UserError(f"a ladder's {name} has at most {_LONGEST[name]:,} characters, and this has {len(text):,}")
    return text if name == "description" else " ".join(text.split())


def _house_name(text: str) -> str:
    if (name := text.strip().lower().removeprefix(HOUSE)) not in HOUSE_VERSIONS:
        known = ", ".join(HOUSE + each for each in HOUSE_VERSIONS)
        raise UserError(f"there is no house bot {text[:64]!r}: choose from {known}")
    return HOUSE + name


def _checked_time(at: int) -> int:
    if not 0 < at < _LAST_SECOND:
        raise UserError("a deadline must lie between the years 1970 and 3000")
    return at


def _checked_zone(zone: str) -> str:
    try:
        return ZoneInfo(zone[:64] or "UTC").key
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise UserError(f"there is no time zone {zone[:64]!r}: give one such as Europe/Berlin") from None
