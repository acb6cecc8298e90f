"""This module reads lengths of time, deadlines and time zones as people type them. It guesses at none."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo, available_timezones

from hearts_arena.errors import UserError

HOUR = 3600
_LONGEST = 100
_DEFAULTS = (datetime(2000, 1, 1, 0), datetime(2004, 3, 2, 1))  # noqa: DTZ001 - what differs was not in the text.


def length_in(text: str, unit: int = 1) -> float:
    """This function reads a length such as 25ms, 0,5 or 1h30m. Like a bare number, it is counted in `unit` seconds."""
    if re.search(r"[1-9],\d{3}(?!\d)", text):
        raise UserError(f"the comma in {text!r} could mark thousands or decimals: leave it out, or write a point")
    number = re.sub(r"(?<=\d),(?=\d)", ".", text.strip()[:_LONGEST])
    with suppress(ValueError):
        return float(number)
    import pytimeparse2

    if (seconds := pytimeparse2.parse(number, granularity="minutes" if unit == HOUR else "seconds")) is None:
        raise UserError(f"{text[:_LONGEST]!r} is no length of time: write one such as 25ms, 1.5s, 10min or 8h")
    return float(seconds / unit)


def zone_named(name: str) -> ZoneInfo:
    """This function finds a time zone by its name or by its city alone, in any letter case."""
    wanted = name.strip()[:_LONGEST].lower().replace(" ", "_")
    if wanted in ("utc", "etc/utc", "gmt"):
        return ZoneInfo(wanted[-3:].upper())
    # Abbreviations such as EST are zones too, but with no summer time, which is seldom what is meant.
    places = sorted(each for each in available_timezones() if "/" in each)
    found = [each for each in places if each.lower() == wanted]
    found = found or [each for each in places if each.lower().endswith(f"/{wanted}") and not each.startswith("Etc/")]
    if not found:
        raise UserError(f"there is no time zone {name[:64]!r}: give a place, such as Europe/Berlin, or UTC")
    year = datetime.now(UTC).year
    clocks = {tuple(datetime(year, month, 1, tzinfo=ZoneInfo(each)).utcoffset() for month in (1, 7)) for each in found}
    if len(clocks) > 1:
        raise UserError(f"{name!r} could be {' or '.join(found)}: give one of those")
    return ZoneInfo(found[0])


def moment_of(text: str, zone: tzinfo) -> int:
    """This function reads a deadline, and returns it in seconds since 1970. A date alone means the end of that day."""
    if text.strip().lower() == "now":
        return int(datetime.now(UTC).timestamp())
    try:
        given = _written(" ".join(text.split())[:_LONGEST], zone)
        if given.tzinfo is not None:
            return int(given.timestamp())
        early, late = given.replace(tzinfo=zone), given.replace(tzinfo=zone, fold=1)
        if early.astimezone(UTC) != late.astimezone(UTC):
            raise UserError(
                f"the clocks change then in {zone}. Choose another time, or add an offset such as {early:%z}"
            )
        return int(early.timestamp())
    except UserError as error:
        raise UserError(f"cannot take {text[:_LONGEST]!r} as a deadline: {error}") from None
    except (ValueError, OverflowError):
        raise UserError(f"cannot take {text[:_LONGEST]!r} as a deadline: write one such as 2027-01-15 17:00") from None


def _written(text: str, zone: tzinfo) -> datetime:
    from dateutil.parser import parse

    # The library reads UTC+1 as POSIX does, for an hour behind, and 17.30 as a fraction.
    text = re.sub(r"(?:UTC|GMT) ?(?=[+-]\d)", "", text, flags=re.IGNORECASE)
    text = re.sub(r"(?<=\d{4}) (\d\d?)\.(\d\d)\b", r" \1:\2", text)
    abbreviations: list[str] = []

    def zone_of(name: str | None, offset: int | None) -> tzinfo | None:
        if offset is None and name:
            abbreviations.append(name)
        return None if offset is None else timezone(timedelta(seconds=offset))

    first, second = (parse(text, default=default, tzinfos=zone_of) for default in _DEFAULTS)
    if first.date() != second.date() or f"{first:%Y}" not in text:
        raise UserError("give its day, its month and its year in four digits, as in 2027-01-15 17:00")
    if year_first := re.match(r"\d{4}\D(\d\d?)\D", text):
        if int(year_first[1]) != first.month:
            raise ValueError
    elif (other := parse(text, dayfirst=True, ignoretz=True).date()) != first.date():
        raise UserError(f"it is ambiguous. Write {first:%Y-%m-%d} for {first:%B}, or {other} for {other:%B}")
    if abbreviations and abbreviations[0] != first.replace(tzinfo=zone).tzname():
        raise UserError(f"{abbreviations[0]} is not the time of {zone} on that day. Leave it out, and name the zone")
    return first.replace(microsecond=0) if first.hour == second.hour else first.replace(hour=23, minute=59, second=59)
