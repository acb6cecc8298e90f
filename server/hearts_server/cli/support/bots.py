"""This module names an owner's bots to a server, and describes their versions, for every command that needs to."""

import os
from contextlib import suppress

from hearts_arena.errors import UserError
from hearts_arena.loading.source import find_bot
from hearts_arena.text import printable
from hearts_arena.v1 import bots_pb2 as pb
from hearts_server.cli.support.output import Json
from hearts_server.cli.support.remote import Remote
from hearts_server.core.wording import shell_words


def bot_name(ladder: str, owner: str, bot: str) -> pb.BotName:
    return pb.BotName(ladder=printable(ladder), owner=printable(owner), bot=printable(bot))


def name_of(argument: str) -> str:
    """This function returns the bot's name that an argument means. People also type the path that they submitted."""
    if any(mark in argument for mark in "./\\") and os.path.lexists(argument.partition("?")[0]):
        with suppress(UserError):
            return find_bot(argument).name
    return argument


def versions_of(remote: Remote, name: pb.BotName) -> list[pb.BotVersion]:
    pages = remote.pages(remote.bots.ListVersions, pb.ListVersionsRequest(name=name))
    return [version for page in pages for version in page.versions]


def is_upload(version: pb.BotVersion) -> bool:
    return version.kind == pb.VERSION_KIND_UPLOADED


def rollback_command(version: pb.BotVersion, ladder: str) -> str:
    """This function returns the command that activates a version. `ladder` is the one that was asked for, if any."""
    return "hearts " + shell_words("rollback", version.bot, str(version.number), *(["--ladder", ladder] * bool(ladder)))


def version_json(version: pb.BotVersion) -> Json:
    """This function returns a version's JSON form, in which `version` is the label, as it is in the standings."""
    is_rated = version.HasField("elo")
    return {
        "ladder": version.ladder,
        "bot": version.bot,
        "bot_id": version.bot_id,
        "version": version.label,
        "version_number": version.number,
        "version_id": version.version_id,
        "kind": "uploaded" if is_upload(version) else "remote",
        "created": version.created,
        "active": version.active,
        "retired": version.retired,
        "disqualified": version.disqualified,
        "dropped": version.dropped,
        "games": version.games,
        "faults": version.faults,
        "elo": version.elo if is_rated else None,
        "low": version.low if is_rated else None,
        "high": version.high if is_rated else None,
        "params": dict(sorted(version.params.items())),
        "note": version.note,
        "sent_by": version.sent_by,
        "public_name": version.public_name,
        "team": version.team,
    }
