"""This module is `hearts admin status`, `rebuild`, `backup` and `restore`, which keep a server in good order."""

from pathlib import Path
from typing import Annotated

import typer

from hearts_arena.client.endpoint import Endpoint
from hearts_arena.text import count
from hearts_arena.v1 import admin_pb2 as pb
from hearts_server.cli.admin.organiser import with_organiser
from hearts_server.cli.support import options, output
from hearts_server.cli.support.output import Report
from hearts_server.cli.support.remote import as_json, dial
from hearts_server.core.wording import shell_words, size_in_words
from hearts_server.system.files import new_file


@with_organiser
@options.with_output
def status(endpoint: Endpoint) -> Report:
    """Show the nodes, their Redis, and all that needs putting right."""
    with dial(endpoint) as remote:
        found = remote.call(remote.admin.GetStatus, pb.GetStatusRequest())
    columns = ("Node", "Address", "State", "Uploads", "Bots", "Tables", "Unsettled")
    rows = [
        (
            *(node.id, node.address or "not advertised", _state_of(node)),
            *("yes" if node.hosts_uploads else "no", node.bots, node.tables, node.unsettled),
        )
        for node in found.nodes
    ]
    replicas = count(found.redis_replicas, "replica")
    redis = f"\nRedis {found.redis_version} uses {found.redis_bytes / 2**20:,.1f} MiB, and has {replicas}."
    uploads = f"Uploads take {size_in_words(found.upload_bytes)} of {size_in_words(found.upload_limit_bytes)}."
    warnings = (f"Warning: {warning}." for warning in found.warnings)
    return Report(as_json(found), [output.Table(columns, rows, text_columns=columns[:4]), redis, uploads, *warnings])


def _state_of(node: pb.Node) -> str:
    return "draining" if node.draining else "waiting" if node.waits_for_redis else "ready"


@with_organiser
@options.with_output
def rebuild(endpoint: Endpoint, ladder: options.Ladder = "") -> Report:
    """Work out all of a ladder's ratings again from its log of results. Play goes on meanwhile."""
    with dial(endpoint) as remote:
        done = remote.call(remote.admin.RebuildRatings, pb.RebuildRatingsRequest(ladder=ladder), timeout=None)
    read = f"{count(done.versions, 'version')} from {count(done.games, 'game')}"
    found = f"It corrected {count(done.corrected, 'version')}." if done.corrected else "Every number is the same."
    return Report(as_json(done), f"Rebuilt the ratings of {read} on ladder {done.ladder}. {found}")


@with_organiser
@options.with_output
def backup(
    endpoint: Endpoint,
    file: Annotated[Path, typer.Argument(metavar="FILE", help="The file to write, which must not exist.")],
) -> Report:
    """Write all of a server's data to one file. Play goes on meanwhile."""
    with dial(endpoint) as remote, new_file(file, is_private=True) as out:
        for part in remote.download(remote.admin.CreateBackup, pb.CreateBackupRequest()):
            out.write(part.chunk)
    size = file.stat().st_size
    return Report(
        {"file": str(file), "bytes": size},
        f"Wrote {file} ({size / 2**20:,.1f} MiB). It holds the owners' code, so keep it private.",
    )


@options.with_output
def restore(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A file from `hearts admin backup`.")],
    data: options.Data = options.DEFAULT_DATA,
    redis: options.Redis = None,
    redis_prefix: options.RedisPrefix = "hearts",
) -> Report:
    """Load a backup into an empty Redis, or a new data folder. Then start `hearts serve` on it."""
    from hearts_server.node.data import restore_backup

    games = restore_backup(file, data, redis, redis_prefix)
    flags = shell_words("--data", str(data)) + (", with the same --redis" if redis else "")
    return Report(
        {"games": games}, f"Restored {count(games, 'game')}, with every account and upload. Next: hearts serve {flags}"
    )
