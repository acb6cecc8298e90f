"""This module stores what is not public of a version: its parameters, its note and the fingerprint of its files."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from hearts_server.core.model import Upload
from hearts_server.store import codec
from hearts_server.store.database import Database


class VersionDetails(NamedTuple):
    params: Mapping[str, str]
    note: str


class VersionDetailStore:
    """These details are kept apart from the directory, from which everything public is made."""

    def __init__(self, db: Database) -> None:
        self._db = db

    async def save(
        self, ladder_id: str, version_id: str, params: Mapping[str, str], note: str = "", fingerprint: str = ""
    ) -> None:
        """This method leaves as it was whatever is given empty."""
        db, at = self._db, self._db.keys.ladder(ladder_id)
        if params:
            await db.call(db.redis.hset(at.params, version_id, codec.encode(dict(sorted(params.items())))))
        if note:
            await db.call(db.redis.hset(at.notes, version_id, note))
        if fingerprint:
            await db.call(db.redis.hset(at.fingerprints, version_id, fingerprint))

    async def fingerprints(self, ladder_id: str) -> dict[str, str]:
        """An upload of the first release has no fingerprint."""
        stored = await self._db.call(self._db.redis.hgetall(self._db.keys.ladder(ladder_id).fingerprints))
        return {version.decode(): fingerprint.decode() for version, fingerprint in stored.items()}

    async def read(self, ladder_id: str, version_ids: Sequence[str]) -> list[VersionDetails]:
        """An upload of the first release has its parameters only beside its archive."""
        if not version_ids:
            return []
        db, at = self._db, self._db.keys.ladder(ladder_id)
        params, notes, uploads = [
            await db.call(db.redis.hmget(key, list(version_ids))) for key in (at.params, at.notes, at.uploads)
        ]
        return [
            VersionDetails(
                codec.decode(dict[str, str], own) if own else codec.decode(Upload, upload).params if upload else {},
                (note or b"").decode(),
            )
            for own, note, upload in zip(params, notes, uploads, strict=True)
        ]
