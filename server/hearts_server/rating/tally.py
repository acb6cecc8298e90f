"""This module adds up a ladder's results into the sums behind its standings. They do not grow with the games."""

from __future__ import annotations

import base64
import json
from collections.abc import Iterable
from dataclasses import dataclass, field, fields, replace
from operator import attrgetter

import numpy as np

from hearts_arena.rating.pairs import PairCounter, PairCounts
from hearts_arena.rules.variants import MOON
from hearts_server.rating.results import START_ELO, Result, running_changes

FORM_GAMES = 40


@dataclass(slots=True)
class Totals:
    """A `Totals` holds one version's sums. A checkpoint keeps the fields in this order, so new ones go last.

    A house bot can have several `seats` in one of its `games`. `form` is the running Elo after each of the latest
    games, and `missed` counts the forfeits without a move.
    """

    games: int = 0
    seats: int = 0
    wins: int = 0
    rounds: int = 0
    points: int = 0
    queens: int = 0
    moons: int = 0
    faults: int = 0
    forfeits: int = 0
    decisions: int = 0
    milliseconds: int = 0
    running: float = START_ELO
    last_played: int = 0
    form: list[int] = field(default_factory=list)
    missed: int = 0

    @property
    def win_rate(self) -> float:
        return round(self.wins / max(1, self.seats), 4)

    @property
    def points_per_round(self) -> float:
        return round(self.points / max(1, self.rounds), 2)


_stored_form = attrgetter(*(each.name for each in fields(Totals)))


class Tally:
    """A `Tally` holds all of a ladder's sums. The caller must add each result once, in the order of the log.

    A game with an `excluded` version counts only in `games`.
    """

    def __init__(self, excluded: frozenset[str] = frozenset()) -> None:
        self.excluded = excluded
        self.games = 0
        self.last_played = 0
        self.last_game = ""  # This is an id. A checkpoint has none, since it is stored after its games.
        self.totals: dict[str, Totals] = {}  # A checkpoint relies on these being in the order of `pairs.versions`.
        self._counter = PairCounter()

    @property
    def pairs(self) -> PairCounts:
        return self._counter.counts

    def add(self, result: Result) -> None:
        self.games, self.last_played, self.last_game = result.number, result.at, result.game_id
        if self.excluded and any(seat.version in self.excluded for seat in result.seats):
            return
        for version, running in dict(zip((seat.version for seat in result.seats), result.running, strict=True)).items():
            if version not in self.totals:
                self.totals[version] = Totals()
            totals = self.totals[version]
            totals.games += 1
            totals.running, totals.last_played = running, result.at
            totals.form.append(round(running))
            del totals.form[:-FORM_GAMES]
        for seat in result.seats:
            totals = self.totals[seat.version]
            totals.seats += 1
            totals.wins += seat.place == 1 and not seat.forfeited
            totals.rounds += result.rounds
            totals.points += MOON * result.rounds if seat.forfeited else seat.total  # That total is a house bot's.
            totals.queens += seat.queens
            totals.moons += seat.moons
            totals.faults += seat.faults
            totals.forfeits += seat.forfeited
            totals.missed += seat.forfeited and not seat.decisions
            totals.decisions += seat.decisions
            totals.milliseconds += seat.milliseconds
        self._counter.add(result.seats)

    def head_to_head(self, version: str) -> list[tuple[str, float, float]]:
        """This method lists each version that this one has met, how often, and this one's score in those meetings."""
        counts, index = self.pairs, self._counter.indexes.get(version, -1)
        as_first, as_second = (np.flatnonzero(np.asarray(ends) == index).tolist() for ends in counts.columns[:2])
        return [
            *((counts.versions[counts.second[row]], counts.games[row], counts.score[row]) for row in as_first),
            *(
                (counts.versions[counts.first[row]], counts.games[row], counts.games[row] - counts.score[row])
                for row in as_second
            ),
        ]

    def copy(self) -> Tally:
        twin = Tally(self.excluded)
        twin.games, twin.last_played, twin._counter = self.games, self.last_played, self._counter.copy()
        twin.totals = {version: replace(totals, form=totals.form[:]) for version, totals in self.totals.items()}
        return twin

    def dump(self) -> bytes:
        """This method returns a checkpoint, from which a node can start without reading the whole log."""
        columns = [base64.b64encode(column).decode() for column in self.pairs.columns]
        totals = {version: _stored_form(totals) for version, totals in self.totals.items()}
        sums = {"games": self.games, "at": self.last_played, "totals": totals, "pairs": columns}
        return json.dumps({**sums, "excluded": sorted(self.excluded)}).encode()

    @classmethod
    def load(cls, checkpoint: bytes) -> Tally:
        data = json.loads(checkpoint)
        tally = cls(frozenset(data.get("excluded", ())))
        tally.games, tally.last_played = data["games"], data["at"]
        for version, totals in data["totals"].items():
            tally.totals[version] = Totals(*totals[: len(fields(Totals))])  # A later release may keep more sums.
        counts = tally.pairs
        counts.versions.extend(tally.totals)
        for column, text in zip(counts.columns, data["pairs"], strict=True):
            column.frombytes(base64.b64decode(text))
        tally._counter = PairCounter(counts)
        return tally


class Recount:
    """A `Recount` works out a ladder's sums afresh. Of the log, it trusts only who played and how they did."""

    def __init__(self, excluded: frozenset[str] = frozenset()) -> None:
        self.tally = Tally(excluded)
        self.running: dict[str, float] = {}

    def add(self, results: Iterable[Result]) -> None:
        for result in results:
            for version, change in running_changes(self.running, result.seats).items():
                self.running[version] = self.running.get(version, START_ELO) + change
            # The ratings are rounded as the log rounds them.
            self.tally.add(replace(result, running=tuple(round(self.running[s.version], 2) for s in result.seats)))
