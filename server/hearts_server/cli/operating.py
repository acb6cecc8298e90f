"""`hearts admin status`, `backup`, `restore`, `token` and `revoke`"""

from pathlib import Path
from typing import Annotated, Any

import typer

from hearts_arena.client.endpoint import Endpoint
from hearts_arena.errors import UserError
from hearts_arena.text import printable
from hearts_server.cli import options, output
from hearts_server.cli.organiser import with_organiser

Owner = Annotated[str, typer.Argument(metavar="OWNER", help="The owner's name.")]


def _call(endpoint: Endpoint, method: str, **fields: Any) -> Any:
    from hearts_arena.v1 import admin_pb2, admin_pb2_grpc
    from hearts_server.cli.remote import dial

    with dial(endpoint) as remote:
        stub = admin_pb2_grpc.AdminServiceStub(remote.channel)
        return remote.call(getattr(stub, method), getattr(admin_pb2, f"{method}Request")(**fields))


@with_organiser
def status(endpoint: Endpoint, json: options.Json = False) -> None:
    """Show the nodes and their Redis."""
    from hearts_server.cli.remote import as_dict

    found = _call(endpoint, "GetStatus")
    if json:
        lists = {"nodes": [as_dict(node) for node in found.nodes], "warnings": list(found.warnings)}
        output.reserve_stdout_for_json()(as_dict(found) | lists)
        return
    columns = ("Node", "Address", "State", "Uploads", "Bots", "Tables", "Unsettled")
    rows = [
        (
            *(node.id, node.address or "not advertised", "draining" if node.draining else "ready"),
            *("yes" if node.hosts_uploads else "no", node.bots, node.tables, node.unsettled),
        )
        for node in found.nodes
    ]
    output.console().print(output.table(columns, rows, text_columns=columns[:4]))
    replicas = output.count(found.redis_replicas, "replica")
    output.say(f"\nRedis {found.redis_version} uses {found.redis_bytes / 2**20:,.1f} MiB, and has {replicas}.")
    for warning in found.warnings:
        output.say(f"Warning: {warning}.")


@with_organiser
def backup(
    endpoint: Endpoint,
    file: Annotated[Path, typer.Argument(metavar="FILE", help="The file to write, which must not exist.")],
    json: options.Json = False,
) -> None:
    """Write all of a server's data to one file. Play goes on meanwhile."""
    import grpc

    from hearts_arena.v1 import admin_pb2, admin_pb2_grpc
    from hearts_server.cli.remote import dial
    from hearts_server.system.files import private_file

    if file.exists():
        raise UserError(f"{file} already exists, and was left as it is: choose another name")
    try:
        with dial(endpoint) as remote, private_file(file) as out:
            stub = admin_pb2_grpc.AdminServiceStub(remote.channel)
            for part in stub.CreateBackup(admin_pb2.CreateBackupRequest(), metadata=endpoint.metadata):
                out.write(part.chunk)
    except grpc.RpcError as error:
        raise endpoint.explain(error) from None
    except OSError as error:
        raise UserError(f"cannot write {file}: {error.strerror}") from None
    size = file.stat().st_size
    if json:
        output.reserve_stdout_for_json()({"file": str(file), "bytes": size})
    else:
        output.say(f"Wrote {file} ({size / 2**20:,.1f} MiB). It holds the owners' code, so keep it private.")


def restore(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A file from `hearts admin backup`.")],
    data: options.Data = options.DEFAULT_DATA,
    redis: options.Redis = None,
    redis_prefix: options.RedisPrefix = "hearts",
    json: options.Json = False,
) -> None:
    """Load a backup into an empty Redis, or a new data folder. Then start `hearts serve` on it."""
    import asyncio
    from contextlib import ExitStack, aclosing

    from hearts_server.node import prepare_data
    from hearts_server.store import backup
    from hearts_server.store.database import Database
    from hearts_server.store.private_redis import private_redis

    async def load(url: str) -> int:
        async with aclosing(Database(url, redis_prefix)) as db:
            return await backup.restore(db, file)

    with ExitStack() as stack:
        games = asyncio.run(load(redis or stack.enter_context(private_redis(prepare_data(data)))))
    if json:
        output.reserve_stdout_for_json()({"games": games})
    else:
        output.say(f"Restored {output.count(games, 'game')}, with every account and upload. Next: hearts serve")


@with_organiser
def token(endpoint: Endpoint, owner: Owner, json: options.Json = False) -> None:
    """Give an owner a new token. The old one stops working, and its streams end."""
    issued = _call(endpoint, "IssueToken", owner=printable(owner))
    if json:
        output.reserve_stdout_for_json()({"owner": issued.owner, "token": issued.token})
    else:
        output.say(f"The new token of {issued.owner}: {issued.token}")


@with_organiser
def revoke(endpoint: Endpoint, owner: Owner, json: options.Json = False) -> None:
    """Revoke an owner's token, which ends its streams. `hearts admin token` gives a new one."""
    revoked = _call(endpoint, "RevokeToken", owner=printable(owner))
    if json:
        output.reserve_stdout_for_json()({"owner": revoked.owner})
    else:
        output.say(f"{revoked.owner} has no token now.")
