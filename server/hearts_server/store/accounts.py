"""This module stores owners, tokens, sessions and how people may join. Secrets are stored only as hashes."""

import json
import re
import secrets
import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from hashlib import sha256

from hearts_arena.text import folded
from hearts_server.core.errors import LADDER_DELETED, NotFound
from hearts_server.core.lookalikes import look, look_alike, looks_of
from hearts_server.core.model import Account, Owner, Person, Role, TokenHolder, new_id
from hearts_server.store import codec
from hearts_server.store.database import Database

SESSION_SECONDS = 30 * 24 * 3600
SESSIONS_PER_TOKEN = 50
_SESSION = re.compile(r"([0-9a-f]{64})\.([0-9a-f]{40})")  # The hash of its token, and its own secret.


def _hashed(token: str) -> str:
    # Tokens are long and random, so a slow or salted hash would add nothing.
    return sha256(token.encode(errors="replace")).hexdigest()


@dataclass(frozen=True)
class OwnerChange:
    """A change adds an owner, if `before` is None, or alters one. A `token` takes the place of the old one."""

    before: Owner | None
    after: Owner
    person: Person | None = None
    token: str = ""
    forgets_person: bool = False


@dataclass(frozen=True)
class Handover:
    """A handover gives one owner's bots to another. A team that gives them ends, and a banned person's stay barred."""

    giver: str
    taker: str
    is_team: bool
    is_banned: bool = False


@dataclass(frozen=True)
class RosterChange:
    """A change to a roster has people's ids. `moves` gives the new team of each who changes, or "" for none."""

    ladder_id: str
    enrolling: Sequence[str] = ()
    leaving: Sequence[str] = ()
    moves: Mapping[str, str] = field(default_factory=dict)
    handovers: Sequence[Handover] = ()


@dataclass(frozen=True)
class Joining:
    is_open: bool
    code: str
    without_code: bool


class AccountStore:
    def __init__(self, db: Database) -> None:
        self._db = db
        self._names_by_look: dict[str, list[str]] = {}
        self._looks_stamp: str | None = None

    async def add_owner(self, owner: Owner, token: str) -> bool:
        """This method returns False, and changes nothing, if the name is another's."""
        keys, holder = self._db.keys, await self._db.encode(TokenHolder(Role.OWNER, owner.id))
        args = [owner.id, folded(owner.name), await self._db.encode(owner), _hashed(token), holder]
        touched = [keys.owners, keys.owner_names, keys.tokens, keys.owner_tokens, keys.owners_stamp]
        if (replaced := await self._db.run("add_owner", touched, args, durable=True)) is None:
            return False
        if replaced.decode() == self._looks_stamp:  # This saves reading every name again for each who joins.
            self._names_by_look.setdefault(look(owner.name), []).append(folded(owner.name))
            self._looks_stamp = owner.id
        return True

    async def replace_token(self, holder: TokenHolder, old: str | None, new: str | None) -> bool:
        """This method revokes `old`, or else the holder's token, and adds `new`. It returns False if `old` had gone.

        A token in place of `old` keeps any unknown fields of its holder. One that the organiser issues starts afresh.
        """
        db, keys = self._db, self._db.keys
        stored = await db.call(db.redis.hget(keys.tokens, _hashed(old))) if old else None
        args = [
            _field_of(holder),
            _hashed(old) if old else "",
            _hashed(new) if new else "",
            await db.encode(holder, stored),
        ]
        return bool(await db.run("replace_token", [keys.tokens, keys.owner_tokens, keys.revoked], args, durable=True))

    async def revocations(self) -> int:
        """This method counts the tokens that have ever been revoked."""
        return int(await self._db.call(self._db.redis.scard(self._db.keys.revoked)))

    async def is_revoked(self, token: str) -> bool:
        return bool(await self._db.call(self._db.redis.sismember(self._db.keys.revoked, _hashed(token))))

    async def revoked_among(self, digests: Sequence[bytes]) -> list[bytes]:
        """This method takes the SHA-256 digests of tokens, and returns those that are revoked."""
        hashes = [digest.hex() for digest in digests]
        flags = await self._db.call(self._db.redis.smismember(self._db.keys.revoked, hashes)) if hashes else []
        return [digest for digest, is_revoked in zip(digests, flags, strict=True) if is_revoked]

    async def add_token(self, token: str, holder: TokenHolder) -> None:
        await self._db.call(self._db.redis.hset(self._db.keys.tokens, _hashed(token), await self._db.encode(holder)))

    async def holder_of(self, token: str) -> TokenHolder | None:
        return await self._holder(_hashed(token))

    async def open_session(self, token: str) -> str:
        """This method returns a new session, which stands for the token while that holds. It may end the oldest."""
        db, secret = self._db, secrets.token_hex(20)
        key, writes = db.keys.sessions(_hashed(token)), db.redis.pipeline(transaction=True)
        writes.zadd(key, {_hashed(secret): time.time() + SESSION_SECONDS})
        await db.call(writes.zremrangebyrank(key, 0, -SESSIONS_PER_TOKEN - 1).expire(key, SESSION_SECONDS).execute())
        return f"{_hashed(token)}.{secret}"

    async def holder_of_session(self, session: str) -> TokenHolder | None:
        if (found := _SESSION.fullmatch(session)) is None:
            return None
        ends = await self._db.call(self._db.redis.zscore(self._db.keys.sessions(found[1]), _hashed(found[2])))
        return await self._holder(found[1]) if ends and ends > time.time() else None

    async def end_session(self, session: str) -> None:
        if found := _SESSION.fullmatch(session):
            await self._db.call(self._db.redis.zrem(self._db.keys.sessions(found[1]), _hashed(found[2])))

    async def limited_tokens(self, owner_ids: Sequence[str]) -> dict[str, str]:
        """This method returns those of the owners whose tokens reach one ladder alone, with that ladder's id."""
        db = self._db
        digests = await db.call(db.redis.hmget(db.keys.owner_tokens, owner_ids))
        stored = await db.call(db.redis.hmget(db.keys.tokens, [digest or b"" for digest in digests]))
        holders = [codec.decode(TokenHolder, each) for each in stored if each]
        return {holder.owner: holder.ladder for holder in holders if holder.ladder}

    async def owner(self, owner_id: str) -> Owner:
        return codec.decode(Owner, await self._db.call(self._db.redis.hget(self._db.keys.owners, owner_id)))

    async def account(self, owner_id: str) -> Account:
        return (await self.accounts([owner_id]))[owner_id]

    async def accounts(self, owner_ids: Iterable[str]) -> dict[str, Account]:
        """This method returns those of the owners that exist, by id."""
        db, ids = self._db, list(owner_ids)
        if not ids:
            return {}
        reads = db.redis.pipeline(transaction=False).hmget(db.keys.owners, ids).hmget(db.keys.people, ids)
        return {
            owner_id: Account(codec.decode(Owner, owner), codec.decode(Person, person) if person else Person())
            for owner_id, owner, person in zip(ids, *await db.call(reads.execute()), strict=True)
            if owner
        }

    async def owners_named(self, name: str) -> list[Owner]:
        """This method returns the people that have that name or alias."""
        ids = await self._db.call(self._db.redis.hget(self._db.keys.owner_names, folded(name))) or b""
        return [await self.owner(owner_id) for owner_id in ids.decode().split()]

    async def lookalikes_of(self, name: str) -> list[tuple[Owner, str]]:
        """This method returns each name or alias that could pass for `name`, with its owner."""
        if (stamp := await self.stamp()) != self._looks_stamp:
            names = await self._db.call(self._db.redis.hkeys(self._db.keys.owner_names))
            self._names_by_look, self._looks_stamp = {}, stamp
            for each in map(bytes.decode, names):
                self._names_by_look.setdefault(look(each), []).append(each)
        near = [each for key in looks_of(name) for each in self._names_by_look.get(key, ())]
        owners = [owner for each in near for owner in await self.owners_named(each)]
        return [(owner, own) for owner in owners for own in (owner.name, owner.alias) if own and look_alike(name, own)]

    async def owners(self) -> dict[str, Owner]:
        """This method returns all the owners by id, with the teams and with those who have been erased."""
        stored = await self._db.call(self._db.redis.hgetall(self._db.keys.owners))
        return {owner_id.decode(): codec.decode(Owner, owner) for owner_id, owner in stored.items()}

    async def people(self) -> dict[str, Person]:
        """This method returns, by owner id, the people that have been on a roster."""
        stored = await self._db.call(self._db.redis.hgetall(self._db.keys.people))
        return {owner_id.decode(): codec.decode(Person, person) for owner_id, person in stored.items()}

    async def stamp(self) -> str:
        """This method returns the stamp for `save`. The caller must read it before the owners that it will change."""
        stored: bytes = await self._db.call(self._db.redis.get(self._db.keys.owners_stamp)) or b""
        return stored.decode()

    async def save(self, stamp: str, changes: Sequence[OwnerChange], roster: RosterChange | None = None) -> bool:
        """This method returns False, and changes nothing, if any owner or roster has changed since `stamp` was read."""
        db, keys = self._db, self._db.keys
        touched = [keys.owners, keys.owner_names, keys.people, keys.tokens, keys.owner_tokens, keys.owners_stamp]
        args = [keys.prefix, stamp, new_id(), json.dumps(await self._script_changes(changes))]
        outcome = await db.run("save_owners", touched, [*args, codec.encode(roster) if roster else ""], durable=True)
        if outcome == b"no ladder":
            raise NotFound(LADDER_DELETED)
        return bool(outcome == b"saved")

    async def joining(self) -> Joining:
        names = ["join-closed", "join-code", "join-without-code"]
        closed, code, without_code = await self._db.call(self._db.redis.hmget(self._db.keys.settings, names))
        return Joining(closed != b"1", (code or b"").decode(), without_code == b"1")

    async def set_joining_open(self, is_open: bool) -> None:
        await self._db.call(self._db.redis.hset(self._db.keys.settings, "join-closed", int(not is_open)))

    async def set_joining_without_code(self, without_code: bool) -> None:
        await self._db.call(self._db.redis.hset(self._db.keys.settings, "join-without-code", int(without_code)))

    async def set_join_code(self, code: str, *, only_if_none: bool = False) -> None:
        write = self._db.redis.hsetnx if only_if_none else self._db.redis.hset
        await self._db.call(write(self._db.keys.settings, "join-code", code))

    async def _holder(self, digest: str) -> TokenHolder | None:
        stored = await self._db.call(self._db.redis.hget(self._db.keys.tokens, digest))
        return None if stored is None else codec.decode(TokenHolder, stored)

    async def _script_changes(self, changes: Sequence[OwnerChange]) -> list[dict[str, object]]:
        """This method puts changes in the form that save_owners.lua reads."""
        db, ids = self._db, [change.after.id for change in changes]
        if not ids:
            return []
        owners = await db.call(db.redis.hmget(db.keys.owners, ids))
        people = await db.call(db.redis.hmget(db.keys.people, ids))
        return [
            {
                "id": change.after.id,
                "owner": await db.encode(change.after, stored_owner),
                "old_names": _names(change.before),
                "names": _names(change.after),
                "person": await db.encode(change.person, stored_person) if change.person else "",
                "forgets_person": change.forgets_person,
                "token": _hashed(change.token) if change.token else "",
                "holder": await db.encode(TokenHolder(Role.OWNER, change.after.id)),
            }
            for change, stored_owner, stored_person in zip(changes, owners, people, strict=True)
        ]


def _names(owner: Owner | None) -> list[str]:
    """This function lists the names that a person holds. A team holds none, since other ladders may have its name."""
    if owner is None or owner.is_team or (owner.erased and owner.name == owner.neutral_name and not owner.alias):
        return []
    return [folded(name) for name in (owner.name, owner.alias) if name]


def _field_of(holder: TokenHolder) -> str:
    return f"{holder.ladder}:{folded(holder.assistant)}" if holder.assistant else holder.owner
