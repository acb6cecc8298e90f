"""This module is `hearts submit`, which uploads a bot, and `hearts hosting`, which shows what an upload gets."""

import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Annotated

import typer

from hearts_arena.client.endpoint import Endpoint
from hearts_arena.errors import UserError
from hearts_arena.loading.source import BotSource
from hearts_arena.text import checked_name, count, printable
from hearts_arena.v1 import bots_pb2 as pb
from hearts_server.cli.support import options, output
from hearts_server.cli.support.bots import bot_name, version_json
from hearts_server.cli.support.output import Json, Report
from hearts_server.cli.support.packing import pack_bot, script_name
from hearts_server.cli.support.remote import Remote, as_json, dial
from hearts_server.cli.support.requirements import as_requirements, differences
from hearts_server.cli.support.slow_links import paced_chunks
from hearts_server.cli.support.sources import named_bot
from hearts_server.core.wording import shell_words, size_in_words

_MOST_DIFFERENCES = 30
_NOTE_SECONDS = 10.0  # Where there is no terminal for a bar, a line tells of progress this often.
_TIMEOUT_SECONDS = 3 * 3600.0  # This allows for the largest upload on a slow line, and a queue of trials.


@options.with_endpoint
@options.with_output
def submit(
    endpoint: Endpoint,
    bot: Annotated[str, typer.Argument(metavar="BOT", help="A .py file, a folder, a zip or a tar.gz.")],
    ladder: options.Ladder = "",
    name: Annotated[
        str | None, typer.Option("--name", metavar="NAME", help="Otherwise its file's or folder's.")
    ] = None,
    owner: options.Owner = "",
    message: Annotated[
        str,
        typer.Option(
            "--message", "-m", metavar="TEXT", show_default=False, help="A private note, which `hearts versions` shows."
        ),
    ] = "",
) -> None:
    """Upload a bot for the server to run.

    It plays a trial game first. If that fails, the bot's last good version plays on.
    """
    source = named_bot(bot, "submit")
    if source.folder is None:
        raise UserError(f"{source.name} is the server's own: submit a file, a folder or an archive")
    target = bot_name(ladder, owner, checked_name(source.name if name is None else name, "a bot's name"))
    if left_out := source.left_out():
        output.note(f"Left out: {output.listed(left_out)}")
    with dial(endpoint) as remote, tempfile.TemporaryFile() as archive:
        # A wrong address or token, or a server with no sandbox, shows before anything is built or packed.
        offer = _hosting_of(remote, target.ladder)
        _warn_of_differences(source, source.folder, offer)
        pack_bot(source, offer.architecture, archive)
        response = _upload(remote, target, source, printable(message, keep="\n\t"), archive)
    outcome: Json = {"accepted": not response.refusal, "is_new": response.is_new, "left_out": left_out}
    if response.refusal:
        output.write(Report(outcome | {"bot": target.bot, "refusal": response.refusal, "output": response.output}))
        if response.output:
            output.note(response.output)
        raise UserError(f"{target.bot} is refused, and nothing has changed. In its trial, {response.refusal}")
    output.write(Report(outcome | version_json(response.version), _acceptance(response, owner)))
    if response.is_new and response.running_finals:
        output.note(f"Note: it is no entry of the finals {response.running_finals}, and waits until they have ended.")


def _warn_of_differences(source: BotSource, folder: Path, offer: pb.GetHostingResponse) -> None:
    if unmet := differences(folder, offer):
        lines = "".join(f"\n  {each}" for each in unmet[:_MOST_DIFFERENCES])
        more = f"\n  and {len(unmet) - _MOST_DIFFERENCES:,} more" * (len(unmet) > _MOST_DIFFERENCES)
        advice = "The server installs nothing for a bot. `hearts hosting --requirements` lists what it has."
        output.note(f"Warning: the server's libraries differ from requirements.txt:{lines}{more}\n{advice}")
    program = (source.manifest.hosted_run or source.manifest.run or ("",))[0]
    if program in ("node", "java") and not getattr(offer, program):
        output.note(f"Warning: this bot runs `{program}`, which `hearts hosting` does not list.")


def _upload(remote: Remote, name: pb.BotName, source: BotSource, note: str, archive: IO[bytes]) -> pb.SubmitBotResponse:
    from rich import progress

    columns = progress.TextColumn("{task.description}"), progress.BarColumn(), progress.DownloadColumn(True)
    bar = progress.Progress(
        *columns, console=output.console(sys.stderr), transient=True, disable=not sys.stderr.isatty()
    )
    with bar:
        task = bar.add_task("Uploading", total=archive.tell())
        try:
            header = pb.UploadHeader(
                name=name, size=archive.tell(), script=script_name(source), params=source.params, note=note
            )
        except ValueError:
            raise UserError("the bot's parameters hold bytes that are not text") from None

        def parts() -> Iterator[pb.SubmitBotRequest]:
            yield pb.SubmitBotRequest(header=header)
            archive.seek(0)
            told_at = time.monotonic()
            for chunk in paced_chunks(archive, remote.round_trip):
                yield pb.SubmitBotRequest(chunk=chunk)
                bar.advance(task, len(chunk))
                if bar.disable and time.monotonic() - told_at > _NOTE_SECONDS:
                    told_at = time.monotonic()
                    output.note(f"Uploading: {size_in_words(archive.tell())} of {size_in_words(header.size)}")
            bar.update(task, description="Playing a trial game")

        return remote.upload(remote.bots.SubmitBot, parts(), _TIMEOUT_SECONDS)


def _acceptance(response: pb.SubmitBotResponse, owner: str) -> Iterator[str]:
    version = response.version
    it, place = f"{version.bot} version {version.number} ({version.label})", f"on the ladder {version.ladder}"
    if response.is_new:
        yield f"Accepted: {it} plays {place}."
        if owner:
            yield f"Follow it with: hearts admin versions {shell_words('--owner', owner, '--ladder', version.ladder)}"
        else:
            yield "Follow it with `hearts ladder`, `hearts versions` and `hearts logs`."
    else:
        yield f"No new version: this is {it}, and it plays {place}."
    if version.public_name not in ("", version.bot):
        yield f"Its name holds a student id or an e-mail address, so others see it as {version.public_name}."


@options.with_endpoint
@options.with_output
def hosting(
    endpoint: Endpoint,
    ladder: options.Ladder = "",
    requirements: Annotated[
        bool, typer.Option("--requirements", help="Print only the libraries, as a file for `pip install -r`.")
    ] = False,
) -> Report:
    """Show the libraries, limits and CPU that uploads get."""
    with dial(endpoint) as remote:
        offer = _hosting_of(remote, ladder)
    limits, libraries = offer.limits, dict(sorted(offer.libraries.items(), key=lambda item: item[0].lower()))
    if requirements:
        pinned = as_requirements(libraries)
        output.note(f"The server's Python is {offer.python}.")
        return Report({"python": offer.python, "requirements": pinned}, pinned)
    rows = {
        "System": f"Linux on {offer.architecture}, with no network",
        "Python": offer.python,
        "Engine": f"hearts_arena.fast is {'compiled' if offer.compiled_engine else 'not compiled, and so is slow'}",
        "Node.js": offer.node or "none",
        "Java": offer.java or "none",
        "Upload": f"{size_in_words(limits.packed_bytes)} packed, {size_in_words(limits.unpacked_bytes)} unpacked, "
        f"{limits.files:,} files",
        "Process": f"one, on one core, with {size_in_words(limits.memory_bytes)} of memory "
        f"and {limits.threads} threads",
        "Start": f"within {limits.start_seconds:g} s",
        "/tmp": f"{size_in_words(limits.scratch_bytes)} and {limits.scratch_files:,} files",
        "Output": f"the first {size_in_words(limits.output_bytes)} of each stint is kept",
        "Each owner": f"{count(limits.bots_per_owner, 'bot')} and {size_in_words(limits.stored_bytes)} stored; "
        f"{limits.uploads_per_hour} uploads and {limits.versions_per_hour} new versions an hour",
        "Libraries": ", ".join(f"{name} {version}" for name, version in libraries.items()),
    }
    system: Json = {"architecture": offer.architecture, "python": offer.python, "node": offer.node or None}
    system |= {"java": offer.java or None, "compiled_engine": offer.compiled_engine}
    return Report(system | {"libraries": libraries, "limits": as_json(limits)}, output.titled_lines(rows))


def _hosting_of(remote: Remote, ladder: str) -> pb.GetHostingResponse:
    """This function returns what a ladder offers to uploads, and raises `UserError` if it cannot run any."""
    offer = remote.call(remote.bots.GetHosting, pb.GetHostingRequest(ladder=ladder))
    if offer.problem:
        raise UserError(offer.problem)
    return offer
