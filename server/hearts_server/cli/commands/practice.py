"""This module is `hearts referee` and `hearts check`, which try bots over gRPC with no Redis and no account."""

import logging
import platform
import sys
import tempfile
import textwrap
from collections.abc import AsyncIterator
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from hearts_arena.errors import UserError
from hearts_arena.loading.source import BotSource
from hearts_arena.records import bots_in
from hearts_arena.table.table import Table, Terms
from hearts_arena.text import count
from hearts_server.cli.support import options, output
from hearts_server.cli.support.narration import result_json, result_line
from hearts_server.cli.support.output import Report
from hearts_server.cli.support.sources import entries_of, named_bot
from hearts_server.cli.support.terms import with_terms
from hearts_server.system.logs import log_to_stderr

if TYPE_CHECKING:
    from hearts_server.practice.conformance import Finding


@with_terms
@options.with_output
def referee(
    terms: Terms,
    port: options.Port = options.DEFAULT_PORT,
    host: options.Host = "127.0.0.1",
    wait: Annotated[bool, typer.Option("--wait", help="Wait for full tables, and seat no house bots.")] = False,
    games: Annotated[int | None, typer.Option(metavar="N", min=1, help="End after this many games.")] = None,
    seed: options.Seed = None,
    record: options.Record = None,
) -> None:
    """Run a local gRPC referee, with no Redis and no tokens."""
    from hearts_server.practice.open_referee import RefereeOptions, run_referee

    def ready(address: str) -> None:
        seating = f"Games start when {terms.rules.players} bots are in" if wait else "House bots fill the table"
        text = f"The referee is ready. {seating}: hearts connect BOT --server {address}"
        output.write(Report({"grpc": address}, text))

    def game_over(table: Table) -> None:
        game = table.record()
        output.write(Report(result_json(game), f"Game {table.id}: {result_line(game, bots_in(game))}"))

    log_to_stderr(level=logging.WARNING)
    wanted = RefereeOptions(terms, host, port, fill=not wait, seed=seed, games=games, record=record)
    run_referee(wanted, ready, game_over)


@options.with_output
def check(
    bot: Annotated[str, typer.Argument(metavar="BOT", help="The bot to test, in any language.")],
    hosted: Annotated[
        bool, typer.Option("--hosted", help="Run a server's trial of an upload instead, in a sandbox here.")
    ] = False,
) -> None:
    """Take a bot through the protocol's awkward cases, and report each."""
    import asyncio

    from hearts_server.practice.conformance import Outcome, findings

    source = named_bot(bot, "check --hosted") if hosted else entries_of([bot], "check")[0].source
    found: list[Finding] = []

    async def run() -> None:
        async for finding in _hosted_findings(source) if hosted else findings(bot, source):
            lines = [f"{finding.outcome:8} {finding.case}{finding.detail and ': '}{finding.detail}"]
            if finding.output and not any(earlier.output for earlier in found):
                lines.append(textwrap.indent(finding.output, "         | "))
            output.write(Report(text=lines))
            found.append(finding)

    asyncio.run(run())
    failed = sum(finding.outcome is Outcome.FAILED for finding in found)
    outcome = {"bot": source.name, "passed": not failed, "cases": [asdict(finding) for finding in found]}
    output.write(Report(outcome, None if failed else f"{source.name} is ready to {'submit' if hosted else 'play'}."))
    if failed:
        raise UserError(f"{source.name} failed {failed} of {count(len(found), 'case')}")


async def _hosted_findings(source: BotSource) -> AsyncIterator["Finding"]:
    from hearts_server.cli.support.packing import pack_bot, script_name
    from hearts_server.practice.conformance import Finding, Outcome
    from hearts_server.practice.hosted_trial import try_upload

    if source.folder is None:
        raise UserError(f"{source.name} is the server's own: --hosted takes a file, a folder or an archive")
    if sys.platform != "linux":
        raise UserError("--hosted needs a sandbox, and so Linux. On Windows, run it in WSL 2")
    with tempfile.NamedTemporaryFile() as archive:
        pack_bot(source, platform.machine(), archive.file)
        archive.flush()
        refusal = await try_upload(Path(archive.name), source.name, source.params, script_name(source))
    case = "a trial game in the sandbox"
    yield (
        Finding(case, Outcome.PASSED)
        if refusal is None
        else Finding(case, Outcome.FAILED, refusal.reason, refusal.output)
    )
