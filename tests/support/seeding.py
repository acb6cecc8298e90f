"""This module fills a ladder's store with games through the real settlement, with no bots to wait for."""

import json
from dataclasses import replace
from types import SimpleNamespace

from hearts_arena.records import SeatRecord, record_to_json
from hearts_server.core.model import Owner, VersionKind, new_game_id, new_id, new_token
from hearts_server.rating.results import SeatResult
from tests.support.tables import new_table, played_out
from tests.support.visitors import Visitor

MARKUP = """<img src=x onerror="document.title='run'"></script>&amp;{{7*7}}"""


class Seeder:
    def __init__(self, store, ladder):
        self.store, self.ladder = store, ladder
        self._owners, self._games = {}, 0

    async def enter(self, bot, owner=None, version="1"):
        owner = owner or f"owner of {bot}"
        if owner not in self._owners:
            self._owners[owner] = Owner(new_id(), owner)
            assert await self.store.accounts.add_owner(self._owners[owner], new_token())
        entry = await self.store.ladders.enter(self.ladder, self._owners[owner].id, bot, VersionKind.REMOTE, version)
        return SimpleNamespace(id=entry.bot.id, seat=SeatRecord(bot, version, owner, entry.version.id))

    async def table(self, names="abcd"):
        return [await self.enter(name) for name in names]

    async def play(self, bots):
        """This method settles a whole game by the ladder's rules, and returns its record."""
        self._games += 1
        record = played_out(new_table(self.ladder.terms.rules, seed=self._games)).record()
        record = replace(record, id=new_game_id(), seats=tuple(bot.seat for bot in bots))
        seats = [
            SeatResult(b.seat.version_id, *how) for b, *how in zip(bots, record.places, record.totals, strict=True)
        ]
        await self.settle(record.id, len(record.rounds), seats, record_to_json(record))
        return record

    async def finish(self, bots, games=1):
        """This method settles results with no records, in which the bots finish in the order given."""
        for _ in range(games):
            await self.settle(new_game_id(), 5, self.in_order(bots), "{}")

    def in_order(self, bots):
        return [SeatResult(bot.seat.version_id, place, 10 * place) for place, bot in enumerate(bots, 1)]

    async def settle(self, game_id, rounds, seats, record):
        await self.store.games.renew_lease("seeder", 600)
        await self.store.games.claim("seeder", self.ladder, game_id, ["seeder"])
        await self.store.games.settle(self.ladder.id, game_id, rounds, seats, record)


async def get(site, path, method="GET", **headers):
    """This function returns a response, with its `body` read."""

    return await Visitor(site).send(method, path, None, **headers)


async def get_json(site, path, status=200, **headers):
    response = await get(site, path, **headers)
    assert response.status == status, response.body
    return json.loads(response.body)
