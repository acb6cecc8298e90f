"""Owners, tokens and the join code. A token is stored only as its hash."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from hashlib import sha256

from hearts_arena.text import folded
from hearts_server.model import Caller, Owner, Role
from hearts_server.store.database import Database


def _hashed(token: str) -> str:
    # Tokens are long and random, so a slow or salted hash would add nothing.
    return sha256(token.encode()).hexdigest()


class AccountStore:
    def __init__(self, db: Database) -> None:
        self._db = db

    async def add_owner(self, owner: Owner, token: str) -> bool:
        """Returns False, and changes nothing, if the name is another's."""
        keys, caller = self._db.keys, Caller(Role.OWNER, owner.id)
        args = [owner.id, folded(owner.name), json.dumps(asdict(owner)), _hashed(token), json.dumps(asdict(caller))]
        touched = [keys.owners, keys.owner_names, keys.tokens, keys.owner_tokens]
        return bool(await self._db.run("add_owner", touched, args, durable=True))

    async def replace_token(self, caller: Caller, old: str | None, new: str | None) -> bool:
        """With no `old`, the owner's current token goes. Returns False if `old` had already gone."""
        keys = self._db.keys
        args = [caller.owner, _hashed(old) if old else "", _hashed(new) if new else "", json.dumps(asdict(caller))]
        return bool(
            await self._db.run("replace_token", [keys.tokens, keys.owner_tokens, keys.revoked], args, durable=True)
        )

    async def revocations(self) -> int:
        """How many there have ever been."""
        return int(await self._db.call(self._db.redis.scard(self._db.keys.revoked)))

    async def is_revoked(self, token: str) -> bool:
        return bool(await self._db.call(self._db.redis.sismember(self._db.keys.revoked, _hashed(token))))

    async def revoked_among(self, digests: Sequence[bytes]) -> list[bytes]:
        """`digests` are the SHA-256 of tokens."""
        hashes = [digest.hex() for digest in digests]
        flags = await self._db.call(self._db.redis.smismember(self._db.keys.revoked, hashes)) if hashes else []
        return [digest for digest, is_revoked in zip(digests, flags, strict=True) if is_revoked]

    async def add_token(self, token: str, caller: Caller) -> None:
        await self._db.call(self._db.redis.hset(self._db.keys.tokens, _hashed(token), json.dumps(asdict(caller))))

    async def caller(self, token: str) -> Caller | None:
        stored = await self._db.call(self._db.redis.hget(self._db.keys.tokens, _hashed(token)))
        if stored is None:
            return None
        data = json.loads(stored)
        return Caller(Role(data["role"]), data["owner"])

    async def owner(self, owner_id: str) -> Owner:
        return Owner(**json.loads(await self._db.call(self._db.redis.hget(self._db.keys.owners, owner_id))))

    async def owner_named(self, name: str) -> Owner | None:
        owner_id = await self._db.call(self._db.redis.hget(self._db.keys.owner_names, folded(name)))
        return None if owner_id is None else await self.owner(owner_id.decode())

    async def join_code(self, if_none: str) -> str:
        """The code that all nodes share, which is `if_none` for the first to ask."""
        db = self._db
        await db.call(db.redis.hsetnx(db.keys.settings, "join-code", if_none))
        code: bytes = await db.call(db.redis.hget(db.keys.settings, "join-code"))
        return code.decode()
