"""The commands of an author with an account."""

import typer

from hearts_server.cli import connect, join, logs, submit, versions


def register(app: typer.Typer) -> None:
    for command in (
        *(join.join, connect.connect, submit.submit, submit.hosting),
        *(versions.versions, versions.rollback, versions.retire, logs.logs),
    ):
        app.command()(command)
