"""This module is `hearts versions`, `rollback`, `retire` and `logs`, which look after an owner's bots on a ladder."""

from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Annotated

import typer

from hearts_arena.client.endpoint import Endpoint
from hearts_arena.errors import UserError
from hearts_arena.text import printable, with_params
from hearts_arena.v1 import bots_pb2 as pb
from hearts_server.cli.support import options, output
from hearts_server.cli.support.bots import bot_name, is_upload, name_of, rollback_command, version_json, versions_of
from hearts_server.cli.support.output import Json, Report
from hearts_server.cli.support.remote import dial

_Name = Annotated[str, typer.Argument(metavar="NAME", help="The bot's name.")]


@options.with_endpoint
@options.with_output
def versions(
    endpoint: Endpoint,
    name: Annotated[str, typer.Argument(metavar="NAME", show_default=False, help="One bot, and not all.")] = "",
    ladder: options.Ladder = "",
    owner: options.Owner = "",
) -> Report:
    """List your bots' versions, with their ratings."""
    with dial(endpoint) as remote:
        found = versions_of(remote, bot_name(ladder, owner, name_of(name)))
    columns = ("Bot", "No.", "Version", "Runs", "Made", "Games", "Faults", "Elo", "95% interval", "State")
    rows, private = list(map(_version_row, found)), list(map(_private_cells, found))
    extra = ["Sent by"] * (len({each.sent_by for each in found}) > 1 or any(each.team for each in found))
    extra += [title for title in ("Parameters", "Note") if any(cells[title] for cells in private)]
    rows = [row + [cells[title] for title in extra] for row, cells in zip(rows, private, strict=True)]
    table = output.Table([*columns, *extra], rows, ("Bot", "Version", "Runs", "Made", "State", *extra))
    return Report(
        {"versions": list(map(version_json, found))},
        table if found else "No bots yet. Enter one with `hearts submit BOT` or `hearts connect BOT`.",
    )


def _private_cells(version: pb.BotVersion) -> dict[str, str]:
    params = with_params("", dict(sorted(version.params.items())))
    return {"Sent by": version.sent_by, "Parameters": params.removeprefix("?"), "Note": " ".join(version.note.split())}


def _version_row(version: pb.BotVersion) -> list[object]:
    data = version_json(version)
    rating = ("", "") if data["elo"] is None else (f"{version.elo:.0f}", f"{version.low:.0f} to {version.high:.0f}")
    state = ", ".join(word for word in ("active", "retired", "disqualified", "dropped") if data[word])
    made = f"{_local_time(version.created):%Y-%m-%d %H:%M}"
    counts = f"{version.games:,}", f"{version.faults:,}"
    return [version.bot, version.number, version.label, data["kind"], made, *counts, *rating, state]


@options.with_endpoint
@options.with_output
def rollback(
    endpoint: Endpoint,
    name: _Name,
    number: Annotated[
        int | None,
        typer.Argument(metavar="NUMBER", min=1, max=2**31, help="Otherwise one less than the active one's."),
    ] = None,
    ladder: options.Ladder = "",
    owner: options.Owner = "",
) -> Report:
    """Make another of a bot's versions the active one."""
    target = bot_name(ladder, owner, name_of(name))
    with dial(endpoint) as remote:
        if number is None:
            versions = list(versions_of(remote, target))
            if any(version.retired for version in versions):
                newest = max(version.number for version in versions)
                raise UserError(f"{name} is retired, so give the number of the version to bring back, such as {newest}")
            number = next((version.number for version in versions if version.active), 0) - 1
            if number < 1:
                raise UserError(f"{name} has no version before an active one: give a number from `hearts versions`")
        version = remote.call(
            remote.bots.ActivateVersion, pb.ActivateVersionRequest(name=target, number=number)
        ).version
    plays = "from now on" if is_upload(version) else "when it is connected"
    return Report(
        version_json(version),
        f"{version.bot} version {version.number} ({version.label}) is active, and plays {plays}.",
    )


@options.with_endpoint
@options.with_output
def retire(endpoint: Endpoint, name: _Name, ladder: options.Ladder = "", owner: options.Owner = "") -> Report:
    """Take a bot off the ladder. Its results stay."""
    request = pb.RetireBotRequest(name=bot_name(ladder, owner, name_of(name)))
    with dial(endpoint) as remote:
        version = remote.call(remote.bots.RetireBot, request).version
    way_back = rollback_command(version, ladder)
    return Report(version_json(version), f"{version.bot} is retired. This brings it back: {way_back}")


@options.with_endpoint
@options.with_output
def logs(
    endpoint: Endpoint,
    name: Annotated[
        str, typer.Argument(metavar="NAME", show_default=False, help="The bot's name, if you have several.")
    ] = "",
    game: Annotated[str, typer.Option(metavar="ID", show_default=False, help="Only this game.")] = "",
    faults: Annotated[bool, typer.Option("--faults", help="Leave out what the bot printed.")] = False,
    limit: Annotated[int, typer.Option(metavar="N", min=1, max=1000, help="Only the newest N entries.")] = 100,
    ladder: options.Ladder = "",
    owner: options.Owner = "",
) -> Report:
    """Show a bot's output and faults, by game."""
    request = pb.ListLogsRequest(
        name=bot_name(ladder, owner, name_of(name)),
        game_id=printable(game.strip().lower()),
        faults_only=faults,
        page_size=limit,
    )
    entries: list[pb.LogEntry] = []
    with dial(endpoint) as remote:
        for page in remote.pages(remote.bots.ListLogs, request):
            entries += page.entries[: limit - len(entries)]
            if len(entries) == limit:
                break
    entries.reverse()
    nothing = f"{page.bot} has no {'faults' if faults else 'output or faults'} logged{game and ' for that game'}."
    return Report(
        {"bot": page.bot, "entries": list(map(_entry_json, entries))},
        _log_lines(page.bot, entries) if entries else nothing,
    )


def _entry_json(entry: pb.LogEntry) -> Json:
    return {
        "time": entry.time,
        "version_number": entry.version_number,
        "game_id": entry.game_id or None,
        "kind": "fault" if entry.kind == pb.LOG_KIND_FAULT else "output",
        "text": entry.text,
    }


def _log_lines(bot: str, entries: list[pb.LogEntry]) -> Iterator[str]:
    groups: dict[tuple[int, str], list[pb.LogEntry]] = {}
    for entry in entries:
        groups.setdefault((entry.version_number, entry.game_id), []).append(entry)
    for (number, game_id), group in sorted(groups.items(), key=lambda item: item[1][-1].time):
        place = f"game {game_id}" if game_id else "outside its games"
        subject = f"{bot} version {number}, {place}" if number else "Refused uploads"
        yield f"{subject}, {_local_time(group[0].time):%Y-%m-%d %H:%M:%S}"
        for entry in group:
            # Every line is indented, so that nothing that a bot prints can pass for a heading or a fault.
            margin = "! " if entry.kind == pb.LOG_KIND_FAULT else "  "
            yield "\n".join(margin + line for line in entry.text.split("\n"))


def _local_time(seconds: float) -> datetime:
    return datetime.fromtimestamp(seconds, UTC).astimezone()
