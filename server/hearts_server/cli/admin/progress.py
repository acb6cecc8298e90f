"""This module is `hearts admin progress`, which says how far each person of a ladder has come."""

from collections import Counter
from collections.abc import Iterator

from hearts_arena.client.endpoint import Endpoint
from hearts_arena.text import sentence
from hearts_arena.v1 import course_pb2 as pb
from hearts_server.cli.admin.organiser import who, with_organiser
from hearts_server.cli.support import options, output
from hearts_server.cli.support.output import Json, Report
from hearts_server.cli.support.remote import as_json, dial, enum_word
from hearts_server.core.wording import people_in_words


@with_organiser
@options.with_output
def progress(endpoint: Endpoint, ladder: options.Ladder = "") -> Report:
    """Show who has not started, whose uploads are refused, whose bot faults, and who is playing."""
    with dial(endpoint) as remote:
        parts = list(remote.download(remote.course.GetProgress, pb.GetProgressRequest(ladder=ladder)))
    name, rows = parts[0].ladder, [row for part in parts for row in part.owners]
    return Report(lambda: {"ladder": name, "owners": list(map(_row_json, rows))}, lambda: _shown(name, rows))


def _status(row: pb.OwnerProgress) -> str:
    return enum_word(row, "status").replace("_", " ")


def _row_json(row: pb.OwnerProgress) -> Json:
    own = {key: value for key, value in as_json(row).items() if key != "account"}
    unknown = {"elo": row.elo if row.HasField("elo") else None, "extension": row.extension or None}
    return as_json(row.account) | own | unknown | {"status": _status(row)}


def _shown(ladder: str, rows: list[pb.OwnerProgress]) -> Iterator[str | output.Table]:
    if not rows:
        yield f"Nobody is on the ladder {ladder} yet: `hearts admin roster` loads a class list."
        return
    rows = sorted(rows, key=lambda row: row.status)
    texts = ["Name", "Student id", *["Team"] * any(row.team for row in rows), "Status", "Bot"]
    columns = [*texts, "Games", "Faults", "Elo"]
    yield output.Table(columns, [[cells.get(title, "") for title in columns] for cells in map(_cells, rows)], texts)
    entries = {row.team or who(row.account): row for row in rows}
    if reasons := [f"{title}: {sentence(row.reason)}" for title, row in entries.items() if row.reason]:
        yield from ("", *reasons)
    if groups := dict.fromkeys(
        tuple(sorted([t, *row.same_files_as])) for t, row in entries.items() if row.same_files_as
    ):
        yield from ("", *(f"Identical files: {'; '.join(group)}." for group in groups))
    counts = ", ".join(f"{number:,} {status}" for status, number in Counter(map(_status, rows)).items())
    yield f"\n{people_in_words(len(rows))} on the ladder {ladder}: {counts}."


def _cells(row: pb.OwnerProgress) -> dict[str, str]:
    account = row.account
    cells = {"Name": account.owner, "Student id": account.student_id or account.email, "Team": row.team}
    cells["Status"] = _status(row)
    if row.bot:
        cells["Bot"] = f"{row.bot} v{row.version_number}" + " (the starter)" * row.is_starter
        cells |= {"Games": f"{row.games:,}", "Faults": f"{row.faults:,}", "Elo": f"{row.elo:.0f}" * row.HasField("elo")}
    return cells
