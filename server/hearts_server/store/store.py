"""The one door to Redis."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from hearts_server.store.accounts import AccountStore
from hearts_server.store.database import DEFAULT_PREFIX, Database
from hearts_server.store.finals import FinalsStore
from hearts_server.store.games import GameStore
from hearts_server.store.ladders import LadderStore
from hearts_server.store.logs import LogStore
from hearts_server.store.nodes import NodeStore
from hearts_server.store.uploads import UploadStore


class Store:
    """Any method of its parts may raise `Unavailable`, and is then safe to call again."""

    def __init__(self, db: Database) -> None:
        self.db = db
        self.accounts = AccountStore(db)
        self.ladders = LadderStore(db)
        self.games = GameStore(db)
        self.finals = FinalsStore(db)
        self.uploads = UploadStore(db)
        self.nodes = NodeStore(db)
        self.logs = LogStore(db)


@asynccontextmanager
async def open_store(url: str, prefix: str = DEFAULT_PREFIX) -> AsyncIterator[Store]:
    db = Database(url, prefix)
    try:
        await db.open()
        yield Store(db)
    finally:
        await db.aclose()
