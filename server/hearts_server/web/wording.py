"""How the templates write numbers, times and rules."""

from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from typing import Any

from hearts_arena.text import printable

_MINUS = "\N{MINUS SIGN}"
_SWITCHES = {
    "jack_of_diamonds": f"the jack of diamonds scores {_MINUS}10",
    "queen_waits": "the queen waits for hearts to be broken",
    "queen_breaks_hearts": "the queen breaks hearts",
}


def number(value: float, places: int = 0) -> str:
    return f"{value:,.{places}f}".replace("-", _MINUS)


def elo(value: float) -> str:
    return f"{value:.0f}".replace("-", _MINUS)


def signed(value: float) -> str:
    return f"{value:+z.1f}".replace("-", _MINUS)


def percent(share: float) -> str:
    return f"{share:.0%}"


def count(value: int, noun: str) -> str:
    return f"{value:,} {noun}{'' if value == 1 else 's'}"


def ordinal(place: int) -> str:
    return f"{place}{'th' if place % 100 in (11, 12, 13) else {1: 'st', 2: 'nd', 3: 'rd'}.get(place % 10, 'th')}"


def duration(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds >= 1 else f"{seconds * 1000:.{0 if seconds >= 0.01 else 1}f} ms"


def moment(seconds: int) -> str:
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def rules(chosen: Mapping[str, Any]) -> str:
    parts = [f"{chosen['players']} players to {chosen['target']}", *([] if chosen["passing"] else ["no passing"])]
    return ", ".join([*parts, *(text for switch, text in _SWITCHES.items() if chosen[switch])])


FILTERS: dict[str, Callable[..., str]] = {
    each.__name__: each for each in (number, elo, signed, percent, count, ordinal, duration, moment, rules, printable)
}
