"""Owners, tokens and the join code. A token is stored only as its hash."""

import json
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
        return bool(await self._db.run("add_owner", [keys.owners, keys.owner_names, keys.tokens], args))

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
