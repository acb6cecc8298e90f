"""The commands of an author with an account."""

import typer

from hearts_server.cli import connect, join


def register(app: typer.Typer) -> None:
    for command in (join.join, connect.connect):
        app.command()(command)
