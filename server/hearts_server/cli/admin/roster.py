"""This module is `hearts admin roster`, which loads a class list and writes its invites."""

import itertools
import os
from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import typer

from hearts_arena.client.endpoint import Endpoint
from hearts_arena.errors import UserError
from hearts_arena.text import count
from hearts_arena.v1 import contest_pb2 as pb
from hearts_server.cli.admin.invites import Address, Invitation, inviter
from hearts_server.cli.admin.organiser import who, with_organiser
from hearts_server.cli.support import options, output
from hearts_server.cli.support.output import Json, Report
from hearts_server.cli.support.remote import as_json, dial
from hearts_server.core.wording import people_in_words, shell_words
from hearts_server.spreadsheets.class_list import Reading, read_class_list
from hearts_server.spreadsheets.columns import Titles
from hearts_server.spreadsheets.reports import InviteLine, invites_csv
from hearts_server.spreadsheets.sheets import MOST_BYTES
from hearts_server.system.files import new_file

_MOST_MISSING = 50

_ROW_BYTES = 500  # This is ample for what a row of invites has beside an invite with no token, and the list's own text.


def _column(what: str) -> object:
    return typer.Option(metavar="TITLE", help=f"The column of {what}, where its title is not recognised.")


@with_organiser
@options.with_output
def roster(
    endpoint: Endpoint,
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A class list, as CSV or xlsx.")],
    ladder: options.Ladder = "",
    invites: Annotated[
        Path | None,
        typer.Option("--output", metavar="FILE", help="The new file for the invites. Otherwise invites.csv."),
    ] = None,
    new_tokens: Annotated[bool, typer.Option("--new-tokens", help="Replace the tokens of known people too.")] = False,
    teams: Annotated[bool, typer.Option("--teams", help="Let people of one team share their bots and entry.")] = False,
    preview: Annotated[bool, typer.Option("--preview", help="Only say what would change.")] = False,
    name_column: Annotated[list[str] | None, _column("names (repeat it for their parts)")] = None,
    id_column: Annotated[str | None, _column("student ids")] = None,
    email_column: Annotated[str | None, _column("e-mail addresses")] = None,
    team_column: Annotated[str | None, _column("teams")] = None,
    status_column: Annotated[str | None, _column("statuses or roles")] = None,
    sheet: Annotated[str | None, typer.Option(metavar="NAME", help="The sheet, where several hold a list.")] = None,
    encoding: Annotated[str | None, typer.Option(metavar="NAME", help="Of a CSV that is not Unicode.")] = None,
    address: Address = None,
) -> Report:
    """Make an owner for each person of a class list, and write out their invites.

    Rows are matched by student id or e-mail address, so loading a list again adds the new people and corrects the rest.
    """
    titles = Titles(name_column or (), id_column, email_column, team_column, status_column)
    teams = teams or bool(team_column)
    found = read_class_list(
        str(file), _bytes_of(file), Reading(titles=titles, sheet=sheet, encoding=encoding, with_teams=teams)
    )
    for remark in found.remarks:
        output.note(f"Note: {remark}.")
    rows = [pb.RosterRow(**person._asdict()) for person in found.people]
    request = pb.LoadRosterRequest(ladder=ladder, rows=rows, new_tokens=new_tokens, teams=teams, preview=preview)

    def load(path: Path | None) -> _Loaded:
        path = None if preview else path
        # The file is opened and given its room first, since tokens cannot be shown twice.
        with dial(endpoint) as remote, new_file(path, is_private=True) if path else nullcontext() as out:
            invite_for = inviter(remote, ladder, address)
            if out is not None:
                row_bytes = len("".join(invite_for("", ladder))) + _ROW_BYTES
                out.write(bytes(request.ByteSize() + row_bytes * (len(rows) + 1)))
                out.seek(0)
            try:
                response = remote.call(remote.contest.LoadRoster, request, timeout=None)
            except UserError as error:
                raise UserError(f"{file}: {error}") from None
            made = {each.token: invite_for(each.token, response.ladder) for each in response.enrolments if each.token}
            loaded = _Loaded(response, made, path)
            if out is not None:
                out.write(loaded.as_csv())
                out.truncate()
        if path and not loaded.invites:
            path.unlink()
        return loaded

    # The JSON form holds the invites itself, so it needs no file unless one is named.
    return Report(lambda: load(invites).as_json(), lambda: load(invites or _unused_name()).summary(request))


def _bytes_of(file: Path) -> bytes:
    try:
        with file.open("rb") as stream:
            return stream.read(MOST_BYTES + 1)
    except OSError as error:
        raise UserError(f"{file}: it cannot be read: {error.strerror}. Nothing has changed") from None


@dataclass(frozen=True)
class _Loaded:
    """A `_Loaded` is the server's answer to a roster, the invite for each new token, and the file that holds them."""

    response: pb.LoadRosterResponse
    invites: dict[str, Invitation]
    path: Path | None

    def as_json(self) -> Json:
        owners = [
            as_json(each.account)
            | {"added": each.added, "team": each.team, "token": each.token or None}
            | (self.invites[each.token]._asdict() if each.token else dict.fromkeys(Invitation._fields))
            for each in self.response.enrolments
        ]
        return {"ladder": self.response.ladder, "owners": owners, "missing": list(map(as_json, self.response.missing))}

    def as_csv(self) -> bytes:
        return invites_csv(
            InviteLine(
                person.owner, person.student_id, person.email, f"hearts login {made.invite}", each.token, made.link
            )
            for each in self.response.enrolments
            if (made := self.invites.get(each.token)) and (person := each.account)
        )

    def summary(self, request: pb.LoadRosterRequest) -> Iterator[str]:
        everyone, ladder = self.response.enrolments, self.response.ladder
        corrected = [each for each in everyone if each.correction]
        for each in corrected:
            yield f"{'Would correct' if request.preview else 'Corrected'} {who(each.account)}: {each.correction}."
        added, people = sum(each.added for each in everyone), people_in_words(len(everyone))
        yield f"Read {people} for the ladder {ladder}: {added:,} new, and {len(corrected):,} corrected."
        if teams := [each.team for each in everyone if each.team]:
            yield f"{len(teams):,} of them {'is' if len(teams) == 1 else 'are'} in {count(len(set(teams)), 'team')}."
        if missing := list(map(who, self.response.missing)):
            yield f"No longer on the list, and still on the ladder: {output.listed(missing, _MOST_MISSING)}."
            yield f"To take someone off it: hearts admin drop OWNER --ladder {shell_words(ladder)}"
        if request.preview:
            yield "This was a preview, so nothing has changed."
            return
        if self.invites:
            yield f"Wrote {count(len(self.invites), 'invite')} to {self.path}. Send each person their own link."
        if request.new_tokens:
            yield "Any earlier invites of theirs no longer work."
        elif known := len(everyone) - len(self.invites):
            yield (
                f"The {known:,} already known keep their invites, with the ladder that those name. "
                "--new-tokens writes new ones for all."
            )


def _unused_name() -> Path:
    names = (f"invites-{number}.csv" if number > 1 else "invites.csv" for number in itertools.count(1))
    return Path(next(name for name in names if not os.path.lexists(name)))
