"""The list of commands."""

import os
import sys
from typing import Annotated

import typer

from hearts_arena.errors import UserError
from hearts_server.cli import (
    account,
    admin,
    check,
    compare,
    connect,
    debug,
    demo,
    games,
    join,
    ladder,
    logs,
    new,
    options,
    output,
    play,
    proto,
    referee,
    replay,
    serve,
    submit,
    token,
    verify,
    versions,
)

app = typer.Typer(
    name="hearts",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
_OFFLINE = (new.new, play.play, compare.compare, replay.replay, debug.debug, verify.verify, check.check, proto.proto)
_ACCOUNT = (account.login, join.join, options.with_endpoint(account.alias), token.token)
_ONLINE = (connect.connect, options.with_endpoint(submit.submit), submit.hosting, options.with_endpoint(logs.logs))
_VERSIONS = (versions.versions, versions.rollback, versions.retire)
_WATCHING = (ladder.ladder, games.games, games.records)
for _command in (demo.demo, *_OFFLINE, *_ACCOUNT, *_ONLINE, *_VERSIONS, *_WATCHING, referee.referee, serve.serve):
    app.command()(_command)
app.add_typer(admin.app)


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
    house:steady and house:search. BOT?depth=3 passes parameters to its setup.
    """


def main() -> None:
    # gRPC's own log lines would repeat our messages, less clearly.
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")
    output.prepare_streams()
    try:
        app(prog_name="hearts")
    except UserError as error:
        output.note(f"Error: {error}")
        sys.exit(1)
