"""This module lists the commands of `hearts`, and runs the one that is asked for."""

import os
import sys
from importlib import import_module
from typing import Annotated, NamedTuple

import typer

from hearts_arena.errors import UserError
from hearts_server.cli.support import output
from hearts_server.system.resources import raise_open_files_limit


class Listed(NamedTuple):
    """A `Listed` names the module of `commands` that has a command's function, and gives its line in `hearts --help`.

    The line is the first sentence of the function's docstring. It is repeated here so that listing the commands needs
    to import none of them.
    """

    module: str
    summary: str


COMMANDS = {
    "demo": Listed("demo", "Run a ladder with example bots on it, and watch the rankings."),
    "new": Listed("new", "Write a working bot to start from."),
    "play": Listed("play", "Play games on this machine."),
    "compare": Listed("compare", "Say whether NEW is stronger than OLD."),
    "tournament": Listed("tournament", "Rate any number of bots on this machine."),
    "analyse": Listed("analyse", "Say where a bot loses points over many recorded games."),
    "replay": Listed("replay", "Step through recorded games."),
    "debug": Listed(
        "debug", "Ask a bot again about a recorded position, and set its choice beside a house bot's estimates."
    ),
    "verify": Listed(
        "replay", "Check records without trusting the server: the secret, the deals, every move and every score."
    ),
    "check": Listed("practice", "Take a bot through the protocol's awkward cases, and report each."),
    "proto": Listed("new", "Write out the .proto files, for a bot in any language."),
    "login": Listed("account", "Save an invite for the commands that follow, or show your login."),
    "join": Listed("account", "Make an account on a server, and save its token."),
    "alias": Listed("account", "Go by another name in standings, pages and records."),
    "token": Listed("account", "Replace your token with a new one, and save that."),
    "connect": Listed("connect", "Play a bot from this machine, on a ladder or at a local referee."),
    "submit": Listed("submit", "Upload a bot for the server to run."),
    "hosting": Listed("submit", "Show the libraries, limits and CPU that uploads get."),
    "logs": Listed("bots", "Show a bot's output and faults, by game."),
    "versions": Listed("bots", "List your bots' versions, with their ratings."),
    "rollback": Listed("bots", "Make another of a bot's versions the active one."),
    "retire": Listed("bots", "Take a bot off the ladder."),
    "ladder": Listed("watching", "Show the rankings."),
    "games": Listed("watching", "List the rated games of a bot or a ladder, newest first."),
    "records": Listed(
        "watching", "Download the records of a bot's or a ladder's games, newest first, as training data."
    ),
    "referee": Listed("practice", "Run a local gRPC referee, with no Redis and no tokens."),
    "serve": Listed("serve", "Run a ladder server."),
    "doctor": Listed("doctor", "Check this machine as a server, and say how to mend what is wrong."),
}
_ADMIN = "Run a server and its contests, as their organiser."

app = typer.Typer(
    name="hearts",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)


def _add_commands(asked: str) -> None:
    """This function builds only the command that is asked for. Building them all would take longer than a game does."""
    if listed := COMMANDS.get(asked):
        module = import_module(f"{__package__}.commands.{listed.module}")
        app.command(asked, short_help=listed.summary)(getattr(module, asked))
    else:
        for name, listed in COMMANDS.items():
            app.command(name, short_help=listed.summary)(lambda: None)
    if asked == "admin":
        app.add_typer(import_module(f"{__package__}.admin").app, name="admin", help=_ADMIN)
    else:
        app.command("admin", help=_ADMIN)(lambda: None)


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        output.say(f"Hearts Arena {version('hearts-arena')}")
        raise typer.Exit


@app.callback()
def _hearts(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """Hearts Arena: programs compete at the card game Hearts.

    A BOT is a .py file, a folder or archive with a bot.py or a bot.toml, or one of house:random, house:low,
    house:steady, house:search and house:expert. BOT?depth=3 passes parameters to its setup.
    """


def main() -> None:
    # gRPC's own log lines would repeat our messages, less clearly.
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")
    raise_open_files_limit()
    output.prepare_streams()
    output.show_remarks_as_notes()
    if sys.argv[1:2] == ["help"]:
        sys.argv[1:] = [*sys.argv[2:], "--help"]
    _add_commands(next((word for word in sys.argv[1:] if not word.startswith("-")), ""))
    try:
        app(prog_name="hearts")
    except UserError as error:
        output.note(f"Error: {error}")
        sys.exit(1)
