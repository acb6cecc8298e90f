"""This module is `hearts admin grades`, which writes out a contest's results."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import typer

from hearts_arena.client.endpoint import Endpoint
from hearts_arena.text import count
from hearts_arena.v1 import contest_pb2 as pb
from hearts_server.cli.admin.organiser import who, with_organiser
from hearts_server.cli.support import options, output
from hearts_server.cli.support.output import Json, Report
from hearts_server.cli.support.remote import Remote, as_json, dial, enum_word
from hearts_server.spreadsheets.reports import GradeLine, grade_columns, grade_row
from hearts_server.spreadsheets.writing import as_csv, as_xlsx
from hearts_server.system.files import new_file

_EXCEL_DIGITS = 11  # Excel shows a longer number as 1.2E+11.


@dataclass(frozen=True)
class GradeBook:
    """A `GradeBook` holds everyone's grade. `ladder` is the ladder, or the finals, that the grades come from."""

    ladder: str
    house_bots: list[str]
    grades: list[pb.Grade]

    @property
    def columns(self) -> list[str]:
        return grade_columns(self.house_bots)

    @property
    def rows(self) -> list[Json]:
        return [grade_row(_line(grade), self.house_bots) for grade in self.grades]


def _line(grade: pb.Grade) -> GradeLine:
    account, counts = grade.account, {"faults": grade.faults, "forfeits": grade.forfeits, "missed": grade.missed}
    return GradeLine(
        *(account.owner, account.student_id, account.email, account.alias, _status(grade), grade.team, grade.note),
        figures=as_json(grade.standing) | counts if grade.HasField("standing") else {},
        against_house=[pb.Comparison.Name(each).removeprefix("COMPARISON_").lower() for each in grade.against_house],
    )


def fetch_grades(remote: Remote, ladder: str) -> GradeBook:
    pages = list(remote.pages(remote.contest.ListGrades, pb.ListGradesRequest(ladder=ladder)))
    found = [grade for page in pages for grade in page.grades]
    if missing := [who(grade.account) for grade in found if grade.missed]:
        output.note(
            f"Warning: games were lost by absence, or while barred, by {output.listed(missing)}. "
            "If that was no fault of theirs, run the finals again."
        )
    for note in dict.fromkeys(grade.note for grade in found if grade.note):
        output.note(
            f"Warning, for {output.listed([who(grade.account) for grade in found if grade.note == note])}: {note}"
        )
    return GradeBook(pages[0].ladder, list(pages[0].house_bots), found)


@with_organiser
@options.with_output
def grades(
    endpoint: Endpoint,
    file: Annotated[
        Path | None, typer.Argument(metavar="FILE", help="A new .csv or .xlsx file. Otherwise they are shown.")
    ] = None,
    separator: Annotated[str, typer.Option(metavar="CHARACTER", help="Excel wants ; where 1,5 is a number.")] = ",",
    ladder: options.Ladder = "",
) -> Report:
    """Write a row for everyone on the roster, from the latest finals or else from the ladder itself."""
    if separator not in (",", ";"):
        raise typer.BadParameter("--separator is , or ;")
    if file is not None and file.suffix.lower() in (".xls", ".ods", ".numbers"):
        raise typer.BadParameter(f"grades are written as .csv or .xlsx, and not as {file.suffix}")
    with dial(endpoint) as remote:
        book = fetch_grades(remote, ladder)
    rows = book.rows
    if file is not None:
        with new_file(file, is_private=True) as out:
            out.write(as_xlsx(book.columns, rows) if _is_xlsx(file) else as_csv(book.columns, rows, separator))
    return Report({"ladder": book.ladder, "grades": rows}, _shown(book) if file is None else _written(book, file))


def _is_xlsx(file: Path) -> bool:
    return file.suffix.lower() == ".xlsx"


def _status(grade: pb.Grade) -> str:
    return enum_word(grade, "status").replace("_", " ")


def _written(book: GradeBook, file: Path) -> Iterator[str]:
    yield f"Wrote {count(len(book.grades), 'row')} to {file}, from the standings of {book.ladder}."
    ids = [grade.account.student_id for grade in book.grades if grade.account.student_id.isdigit()]
    if not _is_xlsx(file) and any(each.startswith("0") or len(each) > _EXCEL_DIGITS for each in ids):
        yield "Excel takes the ids in a CSV for numbers, and alters some of these. An .xlsx file keeps them."


def _shown(book: GradeBook) -> Iterator[str | output.Table]:
    columns = ("Name", "Student id", "Status", "Bot", "Ranks", "Elo", "95% interval", "Faults")
    yield f"From the standings of {book.ladder}:"
    yield output.Table(columns, list(map(_cells, book.grades)), text_columns=columns[:4])


def _cells(grade: pb.Grade) -> list[object]:
    name = grade.account.owner + (f" ({grade.team})" if grade.team else "")
    person = name, grade.account.student_id, _status(grade) + ", newer work" * bool(grade.note)
    if not grade.HasField("standing"):
        return [*person]
    standing = grade.standing
    ranks = "-".join(map(str, sorted({standing.best_rank, standing.worst_rank})))
    interval = f"{round(standing.low)} to {round(standing.high)}"
    return [*person, standing.bot, ranks, round(standing.elo), interval, grade.faults]
