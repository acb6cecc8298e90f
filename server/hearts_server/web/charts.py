"""This module lays out the site's charts. Positions are percentages, so that the drawings fit any width."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, pairwise

from hearts_server.core.model import ANCHOR, HOUSE_OWNER
from hearts_server.services.reports import BotReport, HistoryPoint, StandingReport

_LABEL_GAP, _NARROW_LABEL_GAP = 5.0, 14.0


@dataclass(frozen=True)
class Scale:
    low: float
    high: float

    @classmethod
    def around(cls, values: Iterable[float], least_span: float) -> "Scale":
        ordered = sorted(values) or [0.0]
        spare = max(0.0, least_span - (ordered[-1] - ordered[0])) / 2
        return cls(ordered[0] - spare, ordered[-1] + spare)

    def __call__(self, value: float) -> float:
        """This method maps a value within the scale to a position from 0 to 100."""
        return round(100 * (value - self.low) / (self.high - self.low), 1)

    def __contains__(self, value: float) -> bool:
        return self.low <= value <= self.high

    def clamped(self, value: float) -> float:
        return min(max(self(value), 0), 100)

    def ticks(self, most: int) -> range:
        """This method returns round numbers within the scale."""
        rough = max(1.0, (self.high - self.low) / most)
        power = 10 ** int(math.log10(rough))
        step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= rough)
        return range(math.ceil(self.low / step) * step, math.floor(self.high) + 1, step)


@dataclass(frozen=True)
class Segment:
    """A segment is the part of a chart that one version played. Its `label` is shown only where there is room."""

    start: float
    label: str
    has_room: bool
    has_room_on_phone: bool
    line: str
    band: str


@dataclass(frozen=True)
class RatingChart:
    games: Scale
    elo: Scale
    segments: list[Segment]
    last: HistoryPoint


def interval_scale(rows: Sequence[StandingReport]) -> Scale:
    """This function lets newcomers' vast intervals and the weakest house bots run off the scale, to spare the rest."""
    played = [row for row in rows if row.games] or rows
    rivals = [row for row in played if row.owner != HOUSE_OWNER or row.bot == ANCHOR] or played
    sure = [row for row in rivals if not row.provisional]
    return Scale.around([end for row in (sure if len(sure) > 2 else rivals) for end in (row.low, row.high)], 50)


def trend(values: Sequence[int]) -> str:
    """This function returns the points of a line in a box 100 by 100. A page has thousands, so it avoids `Scale`."""
    middle, span, steps = (max(values) + min(values)) // 2, max(max(values) - min(values), 40), len(values) - 1
    return " ".join([f"{100 * at // steps},{50 + 100 * (middle - value) // span}" for at, value in enumerate(values)])


def rating_chart(bot: BotReport) -> RatingChart | None:
    """This function draws a bot's rating history up to today's rating, or returns None if there is no line yet."""
    points, now, played = bot.history[:], bot.standing, sum(version.games for version in bot.versions)
    if now and points and played > points[-1].games:
        points.append(HistoryPoint(points[-1].at, played, now.version_number, now.elo, now.low, now.high))
    if len(points) < 2:
        return None
    games = Scale(points[0].games, points[-1].games + 1)
    # A version's first few estimates are wild, and would flatten the rest.
    widths = sorted(point.high - point.low for point in points)
    calm = [point for point in points if point.high - point.low <= widths[len(widths) * 2 // 3]]
    ends = [end for point in (*calm, points[-1]) for end in (point.low, point.high)]
    elo = Scale.around([*ends, *(point.elo for point in points if point.games > points[-1].games / 20)], 40)

    def path(run: Iterable[HistoryPoint], key: str) -> str:
        return " ".join(f"{games(point.games)},{100 - elo(getattr(point, key)):.1f}" for point in run)

    runs = [list(run) for _, run in groupby(points, key=lambda point: point.version_number)]
    for run, later in pairwise(runs):  # A version's last rating holds until the next one's first.
        run.append(replace(run[-1], games=later[0].games))
    starts = [games(run[0].games) for run in runs]
    wide, narrow = _spaced(starts, _LABEL_GAP), _spaced(starts, _NARROW_LABEL_GAP)
    segments = [
        Segment(
            start,
            f"v{run[0].version_number}",
            index in wide,
            index in narrow,
            path(run, "elo"),
            f"{path(run, 'high')} {path(reversed(run), 'low')}",
        )
        for index, (run, start) in enumerate(zip(runs, starts, strict=True))
    ]
    return RatingChart(games, elo, segments, points[-1])


def _spaced(positions: Sequence[float], gap: float) -> set[int]:
    """This function returns the indices of positions that are at least `gap` apart, with the last among them."""
    picked, limit = set(), math.inf
    for index in reversed(range(len(positions))):
        if positions[index] <= limit:
            picked.add(index)
            limit = positions[index] - gap
    return picked
