"""The commands that read a ladder."""

import typer

from hearts_server.cli import ladder


def register(app: typer.Typer) -> None:
    app.command()(ladder.ladder)
