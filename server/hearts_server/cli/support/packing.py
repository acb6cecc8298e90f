"""This module packs a bot as a server is to get it, for `hearts submit` and `hearts check --hosted`."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO

from hearts_arena.errors import UserError
from hearts_arena.loading.archive import pack
from hearts_arena.loading.products import BUILD_NOTES, BuildNotes
from hearts_arena.loading.source import BotSource
from hearts_arena.local.building import build_for_server
from hearts_server.cli.support import output


def pack_bot(source: BotSource, architecture: str, archive: IO[bytes]) -> None:
    """This function builds a bot if it needs that, and packs its sources with the products that run."""
    products = build_for_server(source, architecture, output.note)
    files = source.named_files()
    if len(files) > 1 and not source.whole_folder:
        output.note(f"Packed with what it imports or names: {output.listed(list(files))}")
    with TemporaryDirectory(prefix="hearts-") as scratch:
        if products:
            # By these notes the server leaves the same files out of the version.
            (notes := Path(scratch, BUILD_NOTES)).write_bytes(BuildNotes(frozenset(products)).as_bytes())
            files |= products | {BUILD_NOTES: notes}
        try:
            pack(files, archive)
        except UserError as error:
            raise UserError(f"{source.name} cannot be uploaded: {error}") from None


def script_name(source: BotSource) -> str:
    """This function returns the `script` of an upload's header, which is empty for the usual one."""
    return source.script.name if source.script and source.script.name.lower() != "bot.py" else ""
