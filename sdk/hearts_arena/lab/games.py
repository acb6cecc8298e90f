"""This module keeps the results of games, and turns them into rows."""

from collections.abc import Sequence
from dataclasses import dataclass

from hearts_arena.local.plan import PlayedGame

Row = dict[str, object]


@dataclass(frozen=True, slots=True)
class GameSummary:
    """A `GameSummary` says how one game ended. Each tuple is by seat, and `seats` holds the bots' labels."""

    game_id: str
    seats: tuple[str, ...]
    versions: tuple[str, ...]
    params: tuple[dict[str, str], ...]
    totals: tuple[int, ...]
    places: tuple[int, ...]
    faults: tuple[int, ...]
    forfeited: tuple[bool, ...]
    queens: tuple[int, ...]
    moons: tuple[int, ...]
    rounds: int


def summary_of(game: PlayedGame, labels: Sequence[str]) -> GameSummary:
    record, seats = game
    return GameSummary(
        game_id=record.id,
        seats=tuple(labels),
        versions=tuple(seat.version for seat in record.seats),
        params=tuple(seat.params for seat in record.seats),
        totals=record.totals,
        places=record.places,
        faults=tuple(seat.faults for seat in seats),
        forfeited=tuple(seat.forfeited for seat in seats),
        queens=tuple(seat.queens for seat in seats),
        moons=tuple(seat.moons for seat in seats),
        rounds=len(record.rounds),
    )


def rows_of(games: Sequence[GameSummary]) -> list[Row]:
    """This function returns a row for each seat of each game. All have the same keys, with one for each parameter."""
    names = sorted({name for game in games for params in game.params for name in params})
    return [
        {
            "game": number,
            "game_id": game.game_id,
            "seat": seat,
            "bot": label,
            "version": game.versions[seat],
            "place": game.places[seat],
            "total": game.totals[seat],
            "rounds": game.rounds,
            "queens": game.queens[seat],
            "moons": game.moons[seat],
            "faults": game.faults[seat],
            "forfeited": game.forfeited[seat],
            **{f"param_{name}": game.params[seat].get(name) for name in names},
        }
        for number, game in enumerate(games)
        for seat, label in enumerate(game.seats)
    ]
