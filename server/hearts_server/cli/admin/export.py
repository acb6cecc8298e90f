"""This module is `hearts admin export`, which writes a contest's grades, records and code to one archive."""

import json
import re
import tempfile
from pathlib import Path
from typing import Annotated, NamedTuple
from zipfile import ZIP_DEFLATED, ZipFile

import typer

from hearts_arena.client.endpoint import Endpoint
from hearts_arena.loading.archive import unpack
from hearts_arena.text import count
from hearts_arena.v1.bots_pb2 import VERSION_KIND_UPLOADED, DownloadVersionRequest
from hearts_arena.v1.contest_pb2 import Account, Grade
from hearts_arena.v1.ladder_pb2 import ListGamesRequest
from hearts_server.cli.admin.grades import fetch_grades
from hearts_server.cli.admin.ladders import all_ladders
from hearts_server.cli.admin.organiser import with_organiser
from hearts_server.cli.commands.watching import game_pages, save_records
from hearts_server.cli.support import options, output
from hearts_server.cli.support.bots import bot_name, is_upload, versions_of
from hearts_server.cli.support.output import Json, Report
from hearts_server.cli.support.remote import Remote, dial
from hearts_server.spreadsheets.writing import as_csv
from hearts_server.system.files import new_file

_LONGEST_PART = 50  # With this many characters, a name stays within the 255 bytes that file systems allow.


@with_organiser
@options.with_output
def export(
    endpoint: Endpoint,
    file: Annotated[Path, typer.Argument(metavar="FILE", help="The new zip file.")],
    ladder: options.Ladder = "",
) -> Report:
    """Write the grades, the records of a ladder and its finals, and every entry's code to one archive."""
    with dial(endpoint) as remote, new_file(file, is_private=True) as out, ZipFile(out, "w", ZIP_DEFLATED) as archive:
        book, writer = fetch_grades(remote, ladder), _ExportWriter(remote, archive)
        archive.writestr("grades.csv", as_csv(book.columns, book.rows))
        ladders = all_ladders(remote)
        parent = next(each.finals_of or each.name for each in ladders if each.name == book.ladder)
        for each in ladders:
            if parent in (each.name, each.finals_of):
                writer.add_records(each.name)
        entered = [grade for grade in book.grades if grade.HasField("standing")]
        entries = [writer.add_entry(book.ladder, grade) for grade in entered]
        barred = [entry for grade in book.grades for entry in writer.add_barred(parent, grade)]
        index = {"ladder": book.ladder, "entries": entries, "barred": barred}
        archive.writestr("entries.json", json.dumps(index, indent=2))
    remote_owners = [grade.account.owner for grade in entered if grade.kind != VERSION_KIND_UPLOADED]
    records, dropped, uploads = writer.records, writer.dropped, len({each["folder"] for each in entries} - {None})
    parts = (
        f"{count(records, 'record')} and the code of {count(uploads + len({each['folder'] for each in barred}), 'bot')}"
    )
    lines = [f"Wrote {file}: the grades of {book.ladder}, {parts}."]
    if dropped:
        lines.append(f"The server had dropped the records of {count(dropped, 'older game')}.")
    if remote_owners:
        lines.append(f"The server has no code of the remote bots of {output.listed(remote_owners)}.")
    return Report(
        {"file": str(file), "ladder": book.ladder, "records": records, "dropped": dropped, "uploads": uploads}, lines
    )


class _Entry(NamedTuple):
    """An `_Entry` is one version of an owner's bot, as entries.json lists it."""

    account: Account
    team: str
    bot: str
    bot_id: str
    label: str
    number: int
    version_id: str

    def as_json(self) -> Json:
        return {
            "owner": self.account.owner,
            "owner_id": self.account.owner_id,
            "student_id": self.account.student_id,
            "email": self.account.email,
            "team": self.team,
            "bot": self.bot,
            "version": self.label,
            "version_number": self.number,
            "version_id": self.version_id,
        }


class _ExportWriter:
    """An `_ExportWriter` downloads records and code into a zip file. It counts the records saved and dropped."""

    def __init__(self, remote: Remote, archive: ZipFile) -> None:
        self.records = self.dropped = 0
        self._remote = remote
        self._archive = archive
        self._taken_paths: set[str] = set()
        self._added: dict[tuple[str, str], Json] = {}

    def add_records(self, ladder: str) -> None:
        pages = game_pages(self._remote.endpoint, ListGamesRequest(ladder=ladder, include_records=True), None)
        with self._archive.open(f"{self._new_path('records', ladder)}.jsonl", "w", force_zip64=True) as stream:
            saved, dropped = save_records(stream, pages, None)
        self.records += saved
        self.dropped += dropped

    def add_entry(self, ladder: str, grade: Grade) -> Json:
        """This method adds the code of a graded version, if it is an upload, and returns its part of entries.json."""
        standing = grade.standing
        entry = _Entry(
            *(grade.account, grade.team, standing.bot, standing.bot_id),
            *(standing.version, standing.version_number, standing.version_id),
        )
        if grade.kind != VERSION_KIND_UPLOADED:
            return entry.as_json() | {"folder": None}
        return self._add_code(ladder, entry, "code")

    def add_barred(self, ladder: str, grade: Grade) -> list[Json]:
        """This method adds the newest upload of each banned or disqualified bot of an owner, as the evidence."""
        account = grade.account
        newest = {
            each.bot_id: _Entry(account, grade.team, each.bot, each.bot_id, each.label, each.number, each.version_id)
            for each in versions_of(self._remote, bot_name(ladder, account.owner_id, ""))
            if (each.disqualified or account.banned) and is_upload(each) and not each.dropped
        }
        return [self._add_code(ladder, entry, "barred") for entry in newest.values()]

    def _add_code(self, ladder: str, entry: _Entry, parent: str) -> Json:
        """The members of a team share one folder."""
        if (key := (parent, entry.version_id)) not in self._added:
            name = f"team {entry.team}" if entry.team else f"{entry.account.student_id} {entry.account.owner}"
            self._added[key] = self._download(ladder, entry, self._new_path(parent, name))
        return entry.as_json() | self._added[key]

    def _download(self, ladder: str, entry: _Entry, folder: str) -> Json:
        account = entry.account
        request = DownloadVersionRequest(name=bot_name(ladder, account.owner_id, entry.bot_id), number=entry.number)
        parts = self._remote.download(self._remote.bots.DownloadVersion, request)
        header = next(parts).header
        with tempfile.TemporaryDirectory(prefix="hearts-") as scratch:
            packed, files = Path(scratch, "upload"), Path(scratch, "files")
            with packed.open("wb") as stream:
                stream.writelines(part.chunk for part in parts)
            files.mkdir()
            unpack(packed, files)
            for path in sorted(path for path in files.rglob("*") if path.is_file()):
                self._archive.write(path, f"{folder}/{path.relative_to(files).as_posix()}")
        return {"folder": folder, "script": header.script, "params": dict(header.params)}

    def _new_path(self, parent: str, name: str) -> str:
        """This method returns a path that nothing else in the zip file has, and that any system can unpack."""
        safe = re.sub(r'[\\/:*?"<>|.\s]+', "-", name.strip())[:_LONGEST_PART].strip("-") or "unnamed"
        safe += "-" * bool(re.fullmatch(r"con|prn|aux|nul|com\d|lpt\d", safe, re.IGNORECASE))
        path, number = f"{parent}/{safe}", 1
        while path.casefold() in self._taken_paths:
            path = f"{parent}/{safe}-{(number := number + 1)}"
        self._taken_paths.add(path.casefold())
        return path
