"""This module runs a server's trial of an upload on this machine, for `hearts check --hosted`."""

import asyncio
import tempfile
from collections.abc import Mapping
from pathlib import Path

from hearts_arena.errors import UserError
from hearts_arena.loading.python import load_bot
from hearts_arena.loading.source import find_bot, from_archive
from hearts_arena.local.plan import Contestant
from hearts_arena.records import SeatRecord
from hearts_arena.table.table import Terms
from hearts_server.core.errors import NotPossible
from hearts_server.core.model import ANCHOR
from hearts_server.hosting.limits import HostingOptions
from hearts_server.hosting.pool import SandboxPool
from hearts_server.hosting.trial import Refusal, check_program, play_trial
from hearts_server.hosting.workspace import open_workspace
from hearts_server.node.upload_socket import upload_socket
from hearts_server.referee.referee import Referee
from hearts_server.system.lifetime import background, to_the_end


async def try_upload(archive: Path, name: str, params: Mapping[str, str], script: str) -> Refusal | None:
    """This function does with a packed bot what a server with the default limits and this Python would."""
    referee, anchor = Referee(), find_bot(ANCHOR)
    opponent = referee.inline.player(Contestant.of(anchor).identity, load_bot(anchor))
    with tempfile.TemporaryDirectory(prefix="hearts-") as data, open_workspace(Path(data, "hosting")) as workspace:
        (private := Path(data, "private")).touch()
        pool = SandboxPool(HostingOptions(), referee, workspace, private)
        async with background() as tasks, upload_socket(workspace, referee, pool):
            tasks.start(referee.run())
            tasks.start(pool.run())
            try:
                await pool.installed()
            except NotPossible:
                raise UserError(f"--hosted needs a sandbox, and on this machine {pool.problem}") from None
            async with pool.scratch_space() as (_, folder):
                source = await to_the_end(from_archive, archive, folder, name, dict(params), script)
                await asyncio.to_thread(check_program, source)
                return await play_trial(pool, referee, source, SeatRecord(name, source.version), Terms(), opponent)
