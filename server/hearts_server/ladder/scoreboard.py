"""Follows one ladder's log of results, and keeps its standings ready for all who ask."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress

from hearts_server.errors import Unavailable
from hearts_server.ladder.standings import PROVISIONAL_GAMES, Standings, rank
from hearts_server.matchmaking import Entrant
from hearts_server.model import Directory, Ladder
from hearts_server.rating.fit import Estimate, fit
from hearts_server.rating.tally import Tally
from hearts_server.store.store import Store

_REFRESH_SECONDS = 0.25
_RESULTS_PER_READ = 500
_GAMES_PER_CHECKPOINT = 5000
_FIT_WAIT_SECONDS = 0.1  # A slower fit is published when it is done, and the game counts do not wait for it.
_FIT_SHARE = 0.1  # Of one core, at most.


class Scoreboard:
    """`anchor` is the id of the version that pins the scale. `on_fit` is called when `estimates` has changed."""

    def __init__(self, store: Store, ladder: Ladder, anchor: str, on_fit: Callable[[], None]) -> None:
        self.directory = Directory()
        self.tally = Tally()
        self.estimates: dict[str, Estimate] = {}
        self._store = store
        self.ladder = ladder
        self._anchor = anchor
        self._on_fit = on_fit
        self._standings: Standings | None = None
        self._checkpointed = 0
        self._fitted: tuple[int, int] | None = None
        self._fitting: asyncio.Task[None] | None = None
        self._rest_until = 0.0
        self._lock = asyncio.Lock()

    @property
    def standings(self) -> Standings:
        if self._standings is None:
            self._standings = rank(self.directory, self.tally, self.estimates)
        return self._standings

    def rated(self, entrant: Entrant) -> Entrant:
        """Gives an entrant what the matchmaker needs to know of its version."""
        if estimate := self.estimates.get(entrant.version):
            entrant.rating, entrant.margin = estimate
        totals = self.tally.totals.get(entrant.version)
        entrant.provisional = totals is None or totals.games < PROVISIONAL_GAMES
        return entrant

    async def load(self) -> None:
        if checkpoint := await self._store.games.checkpoint(self.ladder.id):
            self.tally = Tally.load(checkpoint)
            self._checkpointed = self.tally.games
        await self.catch_up()

    async def catch_up(self) -> None:
        """Returns once the standings hold every game settled so far, in their fit too."""
        await self._read()
        if self._fitting is not None:
            await self._fitting
        await self._fit()

    async def run(self) -> None:
        while True:
            await asyncio.sleep(_REFRESH_SECONDS)
            with suppress(Unavailable):
                await self._read()
                if self.tally.games - self._checkpointed >= _GAMES_PER_CHECKPOINT:
                    self._checkpointed = self.tally.games
                    await self._store.games.save_checkpoint(self.ladder.id, self.tally.dump())
            if self._fitting is None and time.monotonic() >= self._rest_until:
                self._fitting = asyncio.create_task(self._fit())
            if self._fitting is not None and (await asyncio.wait([self._fitting], timeout=_FIT_WAIT_SECONDS))[0]:
                self._fitting.result()
                self._fitting = None

    async def _read(self) -> None:
        async with self._lock:
            while results := await self._store.games.results(self.ladder.id, self.tally.games, _RESULTS_PER_READ):
                for result in results:
                    self.tally.add(result)
                self._standings = None
                if len(results) < _RESULTS_PER_READ:
                    break
            # Read second, so that it knows every version in the tally.
            if await self._store.ladders.revision(self.ladder.id) != self.directory.revision:
                directory = await self._store.ladders.directory(self.ladder.id)
                (self.ladder,) = [each for each in await self._store.ladders.all() if each.id == self.ladder.id]
                self.directory = directory
                self._standings = None

    async def _fit(self) -> None:
        state = (self.tally.games, self.directory.revision)
        if state == self._fitted:
            return
        predecessors = {version.id: version.predecessor for version in self.directory.versions.values()}
        players, started = self.ladder.terms.rules.players, time.monotonic()
        estimates = await asyncio.to_thread(fit, self.tally.pairs.copy(), predecessors, self._anchor, players)
        self._rest_until = started + (time.monotonic() - started) / _FIT_SHARE
        if self._fitted is None or state > self._fitted:
            self.estimates, self._fitted, self._standings = estimates, state, None
            self._on_fit()
