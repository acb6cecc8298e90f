"""This module prepares a node's data folder, and fills a new one from a backup."""

import asyncio
from pathlib import Path

from hearts_server.core.model import Role, TokenHolder, new_token
from hearts_server.store.accounts import AccountStore
from hearts_server.store.private_redis import private_redis
from hearts_server.store.restore import restore_into
from hearts_server.system.files import ADDRESS_FILE, ADMIN_TOKEN_FILE, ADMIN_TRUST_FILE, using_folder, write_private


def prepare_data(path: Path) -> Path:
    """This function makes the data folder and the organiser's token, if need be, and returns the absolute path."""
    with using_folder(path):
        path.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not (path / ADMIN_TOKEN_FILE).exists():
            write_private(path / ADMIN_TOKEN_FILE, f"{new_token()}\n")
    return path.resolve()


async def register_admin_token(accounts: AccountStore, path: Path) -> None:
    with using_folder(path.parent):
        token = path.read_text(encoding="utf-8-sig", errors="replace").strip()
        if not token or await accounts.is_revoked(token):
            write_private(path, f"{(token := new_token())}\n")
    if await accounts.holder_of(token) is None:
        await accounts.add_token(token, TokenHolder(Role.ORGANISER))


def restore_backup(file: Path, data: Path, redis: str | None, prefix: str) -> int:
    """This function loads a backup into the Redis at a URL, or else into `data`, and returns the number of games."""
    if redis:
        return asyncio.run(restore_into(redis, prefix, file))
    with private_redis(folder := prepare_data(data)) as url:
        return asyncio.run(restore_into(url, prefix, file, folder))


def describe_node(data: Path, address: str, authority: str) -> None:
    """This function tells the organiser's commands where the node is, and any private `authority` to trust."""
    with using_folder(data):
        write_private(data / ADDRESS_FILE, f"{address}\n")
        if authority:
            write_private(data / ADMIN_TRUST_FILE, authority)
        else:
            (data / ADMIN_TRUST_FILE).unlink(missing_ok=True)
