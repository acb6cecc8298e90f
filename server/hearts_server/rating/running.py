"""Running Elo, which each game moves. store/scripts/settle.lua does the same sums, so that settling is atomic."""

from collections.abc import Mapping, Sequence

from hearts_server.rating.results import SeatResult, pairs

START = 1500.0
K = 32.0


def changes(ratings: Mapping[str, float], seats: Sequence[SeatResult]) -> dict[str, float]:
    """What a game adds to each version's rating. The changes sum to zero, and a seat stakes K in all."""
    moved = dict.fromkeys((seat.version for seat in seats), 0.0)
    for first, second, score in pairs(seats):
        expected = 1 / (1 + 10 ** ((ratings.get(second, START) - ratings.get(first, START)) / 400))
        change = K / (len(seats) - 1) * (score - expected)
        moved[first] += change
        moved[second] -= change
    return moved
