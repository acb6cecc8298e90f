"""This module reads who is on which ladder, and in which team. `AccountStore.save` writes that."""

from typing import NamedTuple

from hearts_server.core.model import Membership, Owner, Roster
from hearts_server.store import codec
from hearts_server.store.database import Database
from hearts_server.store.keys import LadderKeys


class Place(NamedTuple):
    """A place is a ladder that holds anything of a person. `enrolled_at` is 0 unless they are on its roster."""

    ladder_id: str
    enrolled_at: int
    has_bots: bool


class RosterStore:
    """Finals have no roster of their own, so each method takes the id of the ladder that they come from."""

    def __init__(self, db: Database) -> None:
        self._db = db

    async def roster(self, ladder_id: str) -> Roster:
        return roster_from(*await self._db.read_together(*roster_reads(self._db.keys.ladder(ladder_id))))

    async def membership(self, ladder_id: str, person: Owner) -> Membership:
        db, at = self._db, self._db.keys.ladder(ladder_id)
        while True:
            reads = db.redis.pipeline(transaction=False).hget(at.teams, person.id).sismember(at.enrolled, person.id)
            team_id, is_enrolled = await db.call(reads.execute())
            if team_id is None:
                return Membership(person, person, (person.id,), bool(is_enrolled))
            reads = db.redis.pipeline(transaction=False).hget(db.keys.owners, team_id)
            team, members = await db.call(reads.smembers(at.members_of(team_id.decode())).execute())
            if person.id.encode() in members:  # Otherwise the teams have changed between the two reads.
                owner = codec.decode(Owner, team) if team else person  # A deleted ladder loses its teams first.
                return Membership(person, owner, tuple(sorted(map(bytes.decode, members))), True)

    async def places_of(self, person_id: str) -> list[Place]:
        found = await self._db.run("places_of", [self._db.keys.ladders], [self._db.keys.prefix, person_id])
        return [Place(ladder_id.decode(), at, bool(has_bots)) for ladder_id, at, has_bots in found]

    async def members_only_ladders_of(self, person_id: str) -> frozenset[str]:
        found = await self._db.run("memberships", [self._db.keys.ladders], [self._db.keys.prefix, person_id])
        return frozenset(map(bytes.decode, found))


def roster_reads(at: LadderKeys) -> list[tuple[str, str]]:
    return [("SMEMBERS", at.enrolled), ("SMEMBERS", at.left), ("HGETALL", at.teams)]


def roster_from(enrolled: list[bytes], left: list[bytes], teams: list[bytes]) -> Roster:
    return Roster(set(map(bytes.decode, enrolled)), set(map(bytes.decode, left)), texts_by_field(teams))


def texts_by_field(flat: list[bytes]) -> dict[str, str]:
    return dict(zip(map(bytes.decode, flat[::2]), map(bytes.decode, flat[1::2]), strict=True))
