"""The commands that read a ladder, and the organiser's."""

import typer

from hearts_server.cli import admin, games, ladder


def register(app: typer.Typer) -> None:
    for command in (ladder.ladder, games.games, games.records):
        app.command()(command)
    app.add_typer(admin.app)
