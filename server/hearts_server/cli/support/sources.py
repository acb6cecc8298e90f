"""This module turns a command's BOT argument into a bot that is ready to be started."""

from collections.abc import Sequence
from pathlib import Path

from hearts_arena.loading.source import BotSource, find_bot
from hearts_arena.local.entries import Entry, NamedBot, find_entries
from hearts_server.cli.support import output
from hearts_server.core.wording import shell_words


def named_bot(argument: str, command: str) -> BotSource:
    """This function finds a bot, and says so if the argument of `hearts COMMAND` may not mean what was intended."""
    source = find_bot(argument)
    if source.script is not None and source.script.name.lower() == "bot.py" and not source.whole_folder:
        location, mark, params = argument.partition("?")
        folder = shell_words(f"{Path(location).parent}{mark}{params}")
        output.note(
            f'Note: {location} on its own is a bot named "bot". As a folder, it has the folder\'s name and a version '
            f"made of all its files: hearts {command} {folder}"
        )
    return source


def entries_of(arguments: Sequence[NamedBot], command: str) -> list[Entry]:
    """This function finds bots, builds those whose sources have changed, and labels them."""
    return find_entries(arguments, lambda argument: named_bot(argument, command))
