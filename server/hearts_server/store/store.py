"""This module opens the store, through which the rest of the server reads and writes its data."""

from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager
from pathlib import Path

from hearts_server.store.accounts import AccountStore
from hearts_server.store.backup import backup
from hearts_server.store.database import DEFAULT_PREFIX, Database
from hearts_server.store.finals import FinalsStore
from hearts_server.store.games import GameHistory, GameStore
from hearts_server.store.ladders import LadderStore
from hearts_server.store.logs import LogStore
from hearts_server.store.nodes import NodeStore
from hearts_server.store.ratings import RatingStore
from hearts_server.store.removals import RemovalStore
from hearts_server.store.rosters import RosterStore
from hearts_server.store.staff import StaffStore
from hearts_server.store.uploads import UploadStore
from hearts_server.store.version_details import VersionDetailStore


class Store:
    """The store has a part for each kind of data. Any method may raise `Unavailable`, and is safe to call again."""

    def __init__(self, db: Database) -> None:
        self._db = db
        self.accounts = AccountStore(db)
        self.rosters = RosterStore(db)
        self.staff = StaffStore(db)
        self.removals = RemovalStore(db)
        self.ladders = LadderStore(db, self.accounts)
        self.games = GameStore(db)
        self.history = GameHistory(db)
        self.ratings = RatingStore(db)
        self.finals = FinalsStore(db)
        self.uploads = UploadStore(db)
        self.version_details = VersionDetailStore(db)
        self.nodes = NodeStore(db)
        self.logs = LogStore(db)

    def backup(self) -> AsyncIterator[bytes]:
        """This method yields the bytes of a backup file."""
        return backup(self._db)


@asynccontextmanager
async def open_store(url: str, prefix: str = DEFAULT_PREFIX, folder: Path | None = None) -> AsyncIterator[Store]:
    """This function takes the `folder` of a private Redis, so that a full disk can be named."""
    db = Database(url, prefix, folder)
    try:
        await db.open()
        yield Store(db)
    finally:
        await db.aclose()


@asynccontextmanager
async def inspect_store(url: str, prefix: str) -> AsyncIterator[Store]:
    """This function is `open_store` with the same checks, and writes nothing to an empty Redis."""
    async with aclosing(Database(url, prefix)) as db:
        await db.require_rights()
        await db.require_known_format()
        yield Store(db)
