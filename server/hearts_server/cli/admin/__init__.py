"""This package holds the commands of `hearts admin`, with one file for a command or a family of them.

This module lists them. A few are an owner's own commands, run with the organiser's token.
"""

from inspect import unwrap

import typer

from hearts_server.cli.admin import (
    export,
    finals,
    grades,
    ladders,
    operating,
    people,
    progress,
    removing,
    roster,
    staff,
)
from hearts_server.cli.admin.organiser import with_organiser
from hearts_server.cli.commands import account, bots, submit, watching
from hearts_server.cli.support.options import Command, summary_of, with_output


def _as_organiser(command: Command) -> Command:
    return with_organiser(with_output(unwrap(command)))


_LADDERS = (ladders.create, ladders.ladder, ladders.ladders, ladders.deadline)
_PEOPLE = (roster.roster, people.joining, people.owners, people.token, people.revoke, people.ban, people.disqualify)
_COURSE = (progress.progress, staff.staff, staff.log, removing.drop, removing.erase, removing.delete)
_RESULTS = (grades.grades, export.export)
_OWNERS_OWN = (submit.submit, bots.versions, bots.rollback, bots.retire, bots.logs, account.alias)
_OPERATING = (operating.status, operating.rebuild, operating.backup, operating.restore)

app = typer.Typer(no_args_is_help=True)
app.command("standings")(_as_organiser(watching.ladder))
for _command in (*_LADDERS, *_PEOPLE, *_COURSE, *map(_as_organiser, _OWNERS_OWN), *_RESULTS, *_OPERATING):
    app.command(short_help=summary_of(_command))(_command)
app.add_typer(finals.app)
