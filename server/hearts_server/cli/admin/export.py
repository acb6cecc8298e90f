"""`hearts admin export`"""

from __future__ import annotations

import re
from json import dumps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from hearts_arena.client.endpoint import Endpoint
from hearts_server.cli import options, output
from hearts_server.cli.admin.grades import GradeBook
from hearts_server.cli.admin.organiser import with_organiser
from hearts_server.system.files import new_private_file

if TYPE_CHECKING:
    from zipfile import ZipFile

    from hearts_server.cli.remote import Remote

_LONGEST_PART = 50  # Characters, so that a name stays within the 255 bytes that file systems allow.


@with_organiser
def export(
    endpoint: Endpoint,
    file: Annotated[Path, typer.Argument(metavar="FILE", help="The new zip file.")],
    ladder: options.Ladder = "",
    json: options.Json = False,
) -> None:
    """Write the grades, the records of a ladder and its finals, and every entry's code to one archive."""
    from zipfile import ZIP_DEFLATED, ZipFile

    from hearts_server.cli.listing import pages, save_records
    from hearts_server.cli.remote import dial
    from hearts_server.cli.spreadsheet import as_csv

    with dial(endpoint) as remote, new_private_file(file) as out, ZipFile(out, "w", ZIP_DEFLATED) as archive:
        book, taken, records, dropped = GradeBook.fetch(remote, ladder), set[str](), 0, 0
        archive.writestr("grades.csv", as_csv(book.columns, book.rows))
        ladders = [each for page in remote.pages("Admin.ListLadders") for each in page.ladders]
        parent = next(each.finals_of or each.name for each in ladders if each.name == book.ladder)
        for name in (each.name for each in ladders if parent in (each.name, each.finals_of)):
            with archive.open(f"{_place('records', name, taken)}.jsonl", "w", force_zip64=True) as stream:
                saved, gone = save_records(stream, pages(endpoint, name, "", False, None, records=True), None)
            records, dropped = records + saved, dropped + gone
        entries = [_add_entry(archive, remote, book.ladder, grade, taken) for grade in book.grades if grade["standing"]]
        archive.writestr("entries.json", dumps({"ladder": book.ladder, "entries": entries}, indent=2))
    remote_owners = [entry["owner"] for entry in entries if entry["folder"] is None]
    uploads = len(entries) - len(remote_owners)
    if json:
        output.reserve_stdout_for_json()(
            {"file": str(file), "records": records, "dropped": dropped, "uploads": uploads}
        )
        return
    output.say(
        f"Wrote {file}: the grades, {output.count(records, 'record')} and the code of {output.count(uploads, 'bot')}."
    )
    if dropped:
        output.say(f"The server had dropped the records of {output.count(dropped, 'older game')}.")
    if remote_owners:
        output.say(f"The server has no code of the remote bots of {output.listed(remote_owners)}.")


def _add_entry(archive: ZipFile, remote: Remote, ladder: str, grade: dict[str, Any], taken: set[str]) -> dict[str, Any]:
    import tempfile

    from hearts_arena.loading.archive import unpack

    account, standing = grade["account"], grade["standing"]
    entry = {key: account[key] for key in ("owner", "student_id", "email")}
    entry |= {key: standing[key] for key in ("bot", "version", "version_number", "version_id")}
    if grade["kind"] != "uploaded":
        return entry | {"folder": None}
    name = {"ladder": ladder, "owner": account["owner_id"], "bot": standing["bot"]}
    folder = _place("code", f"{account['student_id']} {account['owner']}", taken)
    parts = remote.stream("Bot.DownloadVersion", name=name, number=standing["version_number"])
    header = next(parts).header
    with tempfile.TemporaryDirectory(prefix="hearts-") as scratch:
        packed, files = Path(scratch, "upload"), Path(scratch, "files")
        with packed.open("wb") as stream:
            stream.writelines(part.chunk for part in parts)
        files.mkdir()
        unpack(packed, files)
        for path in sorted(path for path in files.rglob("*") if path.is_file()):
            archive.write(path, f"{folder}/{path.relative_to(files).as_posix()}")
    return entry | {"folder": folder, "script": header.script, "params": dict(header.params)}


def _place(folder: str, name: str, taken: set[str]) -> str:
    """A path of its own, which any system can unpack."""
    safe = re.sub(r'[\\/:*?"<>|.\s]+', "-", name.strip())[:_LONGEST_PART].strip("-") or "unnamed"
    safe += "-" * bool(re.fullmatch(r"con|prn|aux|nul|com\d|lpt\d", safe, re.IGNORECASE))
    path, number = f"{folder}/{safe}", 1
    while path.casefold() in taken:
        path = f"{folder}/{safe}-{(number := number + 1)}"
    taken.add(path.casefold())
    return path
