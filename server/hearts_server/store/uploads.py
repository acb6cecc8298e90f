"""This module stores the archives of uploaded versions, and the leases by which nodes share out their running."""

import json
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path

from hearts_server.core.errors import NotFound, OverLimit, Unavailable
from hearts_server.core.model import Ladder, RefusedUpload, Upload, new_id
from hearts_server.store import codec
from hearts_server.store.database import Database

CHUNK_BYTES = 512 << 10  # Redis serves nobody else while it handles one.
_STAGED_SECONDS = 600
_SIZES_PER_CALL = 1000
FILES_GONE = "the server no longer has this version's files: submit them again"


@dataclass(frozen=True)
class Staged:
    """A staged upload is an archive in Redis, which `LadderStore.enter` can give to a version."""

    id: str
    upload: Upload


@dataclass(frozen=True)
class Leases:
    lost: list[str]
    gained: list[str]
    more_are_free: bool


class UploadStore:
    def __init__(self, db: Database) -> None:
        self._db = db
        self._archive_bytes: dict[bytes, int] = {}

    async def total_bytes(self) -> int:
        """This method adds up all the server's archives. One that several versions have is stored and counted once."""
        db, known = self._db, self._archive_bytes
        sizes = {digest: known.get(digest, 0) for digest in await db.call(db.redis.hkeys(db.keys.archive_users))}
        unknown = [digest for digest, size in sizes.items() if not size]
        for start in range(0, len(unknown), _SIZES_PER_CALL):
            digests = unknown[start : start + _SIZES_PER_CALL]
            found = await db.run("archive_sizes", [db.keys.archive(each.decode()) for each in digests], [])
            sizes.update(zip(digests, found, strict=True))
        self._archive_bytes = sizes
        return sum(sizes.values())

    async def count_attempt(self, ladder: Ladder, owner_id: str) -> None:
        attempts = self._db.keys.ladder(ladder.id).recent_uploads_of(owner_id)
        if seconds := await self._db.run("count_upload", [attempts], [new_id(), ladder.uploads_per_hour]):
            raise OverLimit(
                f"an owner may upload {ladder.uploads_per_hour} times an hour on this ladder, and the next is due in "
                f"{seconds // 60 + 1} min. `hearts play` and `hearts check` have no such limit"
            )

    @asynccontextmanager
    async def staged(self, archive: Path, script: str, params: dict[str, str]) -> AsyncIterator[Staged]:
        db, staging_id, digest = self._db, new_id(), sha256()
        key = db.keys.staged(staging_id)
        try:
            with archive.open("rb") as file:
                for number, chunk in enumerate(iter(lambda: file.read(CHUNK_BYTES), b"")):
                    digest.update(chunk)
                    writes = db.redis.pipeline(transaction=True).hset(key, number, chunk)
                    await db.call(writes.expire(key, _STAGED_SECONDS).execute())
                yield Staged(staging_id, Upload(digest.hexdigest(), file.tell(), script, params))
        finally:
            with suppress(Unavailable):
                await db.call(db.redis.unlink(key))

    async def upload(self, ladder_id: str, version_id: str) -> Upload:
        stored = await self._db.call(self._db.redis.hget(self._db.keys.ladder(ladder_id).uploads, version_id))
        if stored is None:
            raise NotFound(FILES_GONE)
        return codec.decode(Upload, stored)

    async def chunks(self, upload: Upload) -> AsyncIterator[bytes]:
        """This method yields an upload's archive, and raises `NotFound` at the end if that was dropped meanwhile."""
        db, digest = self._db, sha256()
        key = db.keys.archive(upload.digest)
        for number in range(await db.call(db.redis.hlen(key))):
            chunk = await db.call(db.redis.hget(key, number)) or b""
            digest.update(chunk)
            yield chunk
        if digest.hexdigest() != upload.digest:
            raise NotFound(FILES_GONE)

    async def fetch(self, ladder_id: str, version_id: str, archive: Path) -> Upload:
        """This method writes a version's archive to a file."""
        upload = await self.upload(ladder_id, version_id)
        with archive.open("wb") as file:
            async for chunk in self.chunks(upload):
                file.write(chunk)
        return upload

    async def note_start(self, ladder_id: str, version_id: str, seconds: float) -> None:
        starts = self._db.keys.ladder(ladder_id).starts
        await self._db.call(self._db.redis.hset(starts, version_id, round(seconds, 3)))

    async def start_seconds(self, ladder_id: str) -> dict[str, float]:
        stored = await self._db.call(self._db.redis.hgetall(self._db.keys.ladder(ladder_id).starts))
        return {version.decode(): float(seconds) for version, seconds in stored.items()}

    async def ladders_with_any(self, ladders: Sequence[Ladder]) -> list[Ladder]:
        keys = [self._db.keys.ladder(ladder.id).uploads for ladder in ladders]
        return [ladders[number - 1] for number in await self._db.run("existing", keys, [])] if keys else []

    async def kept(self, ladder_id: str, owner_id: str) -> set[str]:
        """This method returns the owner's versions whose archives have not been dropped."""
        key = self._db.keys.ladder(ladder_id).uploads_of(owner_id)
        return {version.decode() for version in await self._db.call(self._db.redis.lrange(key, 0, -1))}

    async def sizes(self, ladder_id: str) -> dict[str, int]:
        """This method returns the size in bytes of each of a ladder's archives, by version."""
        stored = await self._db.call(self._db.redis.hgetall(self._db.keys.ladder(ladder_id).uploads))
        return {version.decode(): codec.decode(Upload, upload).size for version, upload in stored.items()}

    async def note_outcome(self, ladder_id: str, owner_id: str, refused: RefusedUpload | None) -> None:
        """This method notes why an owner's last upload was refused, or with None that it was accepted."""
        db, key = self._db, self._db.keys.ladder(ladder_id).refusals
        await db.call(db.redis.hset(key, owner_id, codec.encode(refused)) if refused else db.redis.hdel(key, owner_id))

    async def refusals(self, ladder_id: str) -> dict[str, RefusedUpload]:
        """This method returns the owners whose last upload was refused."""
        stored = await self._db.call(self._db.redis.hgetall(self._db.keys.ladder(ladder_id).refusals))
        return {owner.decode(): codec.decode(RefusedUpload, refused) for owner, refused in stored.items()}

    async def lease(
        self, ladder_id: str, node: str, seconds: float, held: Sequence[str], wanted: Sequence[str], most: int
    ) -> Leases:
        """This method renews a node's leases on the `held` versions, and leases it up to `most` of the `wanted`."""
        keys = [self._db.keys.ladder(ladder_id).upload_leases, self._db.keys.ladder(ladder_id).conduct]
        args = [node, str(int(seconds * 1000)), str(most), json.dumps(held), json.dumps(wanted)]
        lost, gained, more = await self._db.run("lease_uploads", keys, args)
        return Leases([each.decode() for each in lost], [each.decode() for each in gained], bool(more))

    async def release(self, ladder_id: str, node: str, version_id: str, pause_seconds: float) -> None:
        leases = self._db.keys.ladder(ladder_id).upload_leases
        await self._db.run("release_upload", [leases], [version_id, node, int(pause_seconds * 1000)])
