"""This module is `hearts admin create`, `ladder`, `ladders` and `deadline`, which make, change and list ladders."""

import time
from collections.abc import Iterator
from contextlib import suppress
from enum import StrEnum
from typing import Annotated

import typer

from hearts_arena.client.endpoint import Endpoint
from hearts_arena.errors import UserError
from hearts_arena.text import checked_name, printable
from hearts_arena.v1 import admin_pb2 as pb
from hearts_arena.v1.contest_pb2 import SetDeadlineRequest
from hearts_arena.v1.ladder_pb2 import Deadline, Ladder
from hearts_server.cli.admin.organiser import who, with_organiser
from hearts_server.cli.support import options, output
from hearts_server.cli.support.ladder_settings import deadline_text, ladder_lines, taken_by
from hearts_server.cli.support.output import Report
from hearts_server.cli.support.remote import Remote, as_json, dial
from hearts_server.cli.support.terms import ChosenTerms, with_chosen_terms
from hearts_server.core.model import CLASS_PRESET
from hearts_server.core.times import moment_of, zone_named
from hearts_server.core.wording import moment_in

_MOST = 10**12
_LONG_AGO_SECONDS = 60


class Takes(StrEnum):
    REMOTE = "remote"
    UPLOADS = "uploads"
    BOTH = "both"


class Preset(StrEnum):
    CLASS = "class"


_PRESETS = {Preset.CLASS: pb.LadderSettings(**CLASS_PRESET)}


def _count(most: int, meaning: str) -> object:
    return typer.Option(metavar="N", min=1, max=most, help=meaning)


@with_chosen_terms
def _settings(
    chosen: ChosenTerms,
    takes: Annotated[
        Takes | None, typer.Option(case_sensitive=False, help="Which bots it takes; usually both.")
    ] = None,
    house: Annotated[
        list[str] | None,
        typer.Option(metavar="BOT", help="A house bot to fill its tables, or none. Repeat it for others."),
    ] = None,
    private: Annotated[
        bool | None,
        typer.Option("--private/--public", show_default=False, help="Whether watching needs its link or a token."),
    ] = None,
    members_only: Annotated[
        bool | None,
        typer.Option(
            "--members-only/--no-members-only",
            show_default=False,
            help="Whether only its roster may enter it, and watch it when it is private.",
        ),
    ] = None,
    description: Annotated[str | None, typer.Option(metavar="TEXT", help="What its pages say of it.")] = None,
    contact: Annotated[str | None, typer.Option(metavar="TEXT", help="Whom its pages say to ask.")] = None,
    bots_per_owner: Annotated[int | None, _count(1000, "An owner's bots; usually 20.")] = None,
    versions_per_hour: Annotated[int | None, _count(1000, "An owner's new versions an hour; usually 40.")] = None,
    full_speed_games: Annotated[int | None, _count(_MOST, "A version's games before it slows to a trickle.")] = None,
    records_kept: Annotated[int | None, _count(_MOST, "Keep the newest N games' records, and delete the rest.")] = None,
) -> pb.LadderSettings:
    """This function returns the settings that flags gave. The others are left unset, so that they do not change."""
    names = [printable(name) for each in house or () for name in each.split(",") if name.strip().lower() != "none"]
    settings = pb.LadderSettings(
        players=chosen.players,
        target=chosen.target,
        allowance_seconds=chosen.allowance,
        bank_seconds=chosen.bank,
        takes_remote=None if takes is None else takes is not Takes.UPLOADS,
        takes_uploads=None if takes is None else takes is not Takes.REMOTE,
        house_bots=pb.HouseBots(names=names) if house else None,
        is_private=private,
        members_only=members_only,
        description=description and printable(description, keep="\r\n"),
        contact=contact and printable(contact, keep="\r\n"),
        bots_per_owner=bots_per_owner,
        versions_per_hour=versions_per_hour,
        full_speed_games=full_speed_games,
        records_kept=records_kept,
    )
    for switch, is_on in chosen.switches.items():
        setattr(settings, switch, is_on)
    return settings


_with_settings = options.flags_for("settings", _settings)


@with_organiser
@_with_settings
@options.with_output
def create(
    endpoint: Endpoint,
    settings: pb.LadderSettings,
    name: Annotated[str, typer.Argument(metavar="NAME", help="The new ladder's name.")],
    preset: Annotated[
        Preset | None,
        typer.Option(case_sensitive=False, help="class: uploads only, on a clock that lets finals end overnight."),
    ] = None,
) -> Report:
    """Make a ladder, with its own rules, clock and limits."""
    request = pb.CreateLadderRequest(
        ladder=checked_name(name, "a ladder's name"), settings=_PRESETS[preset] if preset else None
    )
    request.settings.MergeFrom(settings)
    with dial(endpoint) as remote:
        return _report(remote.call(remote.admin.CreateLadder, request).ladder)


@with_organiser
@_with_settings
@options.with_output
def ladder(
    endpoint: Endpoint,
    settings: pb.LadderSettings,
    ladder: options.Ladder = "",
    new_link: Annotated[bool, typer.Option("--new-link", help="Replace a private ladder's link.")] = False,
) -> Report:
    """Show a ladder's settings, and change those given. Its rules cannot change once it has games."""
    settings.new_link = new_link
    request = pb.UpdateLadderRequest(ladder=ladder, settings=settings)
    with dial(endpoint) as remote:
        return _report(remote.call(remote.admin.UpdateLadder, request).ladder)


@with_organiser
@options.with_output
def ladders(endpoint: Endpoint) -> Report:
    """List the ladders, private ones and finals too."""
    with dial(endpoint) as remote:
        found = all_ladders(remote)
    columns = ("Ladder", "Games", "Takes", "Shown", "Deadline")
    rows = [
        (
            *(each.name, f"{each.games:,}", f"finals of {each.finals_of}" if each.finals_of else taken_by(each)),
            ("private" if each.is_private else "public") + ", members only" * each.members_only,
            moment_in(each.deadline.at, each.deadline.time_zone) if each.HasField("deadline") else "",
        )
        for each in found
    ]
    return Report({"ladders": list(map(as_json, found))}, output.Table(columns, rows, ("Ladder", *columns[2:])))


def all_ladders(remote: Remote) -> list[Ladder]:
    return [each for page in remote.pages(remote.admin.ListLadders, pb.ListLaddersRequest()) for each in page.ladders]


def _report(found: Ladder) -> Report:
    return Report(as_json(found), lambda: ladder_lines(found, in_full=True))


@with_organiser
@options.with_output
def deadline(
    endpoint: Endpoint,
    when: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="WHEN",
            show_default=False,
            help="Such as 2027-01-15 17:00 or Jan 15 2027 5pm, a date for its end, or now.",
        ),
    ] = None,
    zone: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Such as Berlin. Otherwise the deadline's own, or this machine's."),
    ] = None,
    owner: Annotated[
        str, typer.Option("--owner", metavar="OWNER", show_default=False, help="Extend it for this owner alone.")
    ] = "",
    remove: Annotated[bool, typer.Option("--remove", help="Remove the deadline, or the owner's extension.")] = False,
    ladder: options.Ladder = "",
) -> Report:
    """Show or set the moment from which a ladder takes no new versions."""
    if (when and remove) or (zone and not when):
        raise typer.BadParameter("give WHEN or --remove, not both" if when else "--zone goes with a WHEN")
    request = SetDeadlineRequest(ladder=ladder, owner=printable(owner), remove=remove)
    with dial(endpoint) as remote:
        now = remote.call(remote.contest.SetDeadline, request)
        if when:
            request.deadline.CopyFrom(_moment(" ".join(when), zone or now.deadline.time_zone))
            now = remote.call(remote.contest.SetDeadline, request)

    def lines() -> Iterator[str]:
        if when and not owner and now.deadline.at < time.time() - _LONG_AGO_SECONDS:
            output.note("Warning: that is in the past, so the ladder takes no new versions from now on.")
        yield f"The deadline of the ladder {now.ladder} is {deadline_text(now.deadline)}."
        for each in now.extensions:
            yield f"{who(each.account)} has until {deadline_text(each.deadline)}."

    return Report(as_json(now), lines if now.HasField("deadline") else f"The ladder {now.ladder} has no deadline.")


def _moment(text: str, zone_name: str) -> Deadline:
    from tzlocal import get_localzone_name

    with suppress(LookupError, ValueError, OSError):
        zone_name = zone_name or get_localzone_name()
    if not zone_name:
        raise typer.BadParameter("this machine's time zone is not known: give one with --zone, such as Europe/Berlin")
    try:
        zone = zone_named(zone_name)
        return Deadline(at=moment_of(text, zone), time_zone=zone.key)
    except UserError as error:
        raise typer.BadParameter(str(error)) from None
