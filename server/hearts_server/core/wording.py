"""This module puts rules, clocks, times and commands into words, for terminals, pages and refusals alike."""

import shlex
import subprocess
import sys
from collections.abc import Mapping
from datetime import datetime
from zoneinfo import ZoneInfo

from hearts_arena.records import GameRecord, bots_in
from hearts_arena.rules.variants import SWITCHES
from hearts_arena.text import count, printable


def rules_in_words(chosen: Mapping[str, object]) -> str:
    """This function describes rules that are given by the names of their fields. A missing switch has its default."""
    unusual = [switch.words for switch in SWITCHES if chosen.get(switch.name, switch.default) != switch.default]
    return ", ".join([f"{chosen['players']} players to {chosen['target']}", *unusual])


def clock_in_words(allowance: float, bank: float) -> str:
    """This function describes a clock, given its allowance and its bank in seconds."""
    return f"{exactly(allowance)} for each move, plus {exactly(bank)} of extra time for the whole game"


def exactly(seconds: float) -> str:
    """This function writes a length of time that someone has chosen, with its unit."""
    if seconds >= 3600:
        return f"{seconds / 3600:g} hour{'s' * (seconds != 3600)}"
    if seconds >= 120 and seconds % 60 == 0:
        return f"{seconds / 60:g} min"
    return f"{seconds * 1000:g} ms" if 0 < seconds < 0.1 else f"{seconds:g} s"


def moment_in(seconds: int, zone: str) -> str:
    """This function writes a Unix time in a time zone, such as "Fri 2027-01-15 17:00 Europe/Berlin (UTC+01:00)"."""
    moment = datetime.fromtimestamp(seconds, ZoneInfo(zone))
    clock, offset = f"{moment:%a %Y-%m-%d %H:%M:%S}".removesuffix(":00"), f"{moment:%z}"
    return f"{clock} UTC" if zone == "UTC" else f"{clock} {zone} (UTC{offset[:3]}:{offset[3:5]})"


def about(seconds: float) -> str:
    """This function writes a length of time, no more exactly than an estimate deserves."""
    if seconds < 90:
        return f"{max(1, round(seconds))} s"
    if seconds < 5400:
        return f"{seconds / 60:.0f} min"
    return f"{seconds / 3600:.1f} hours" if seconds < 3 * 86400 else f"{seconds / 86400:,.0f} days"


def people_in_words(number: int) -> str:
    return f"{number:,} {'person' if number == 1 else 'people'}"


def capitalised(text: str) -> str:
    """This function leaves the other letters as they are, which `str.capitalize` does not."""
    return text[:1].upper() + text[1:]


def size_in_words(size: int) -> str:
    unit, name = next(((1 << n, name) for n, name in ((30, "GiB"), (20, "MiB")) if size >= 1 << n), (1 << 10, "KiB"))
    return f"{round(size / unit, 1):,g} {name}" if size >= 1 << 10 else count(size, "byte")


def pass_direction(offset: int, players: int) -> str:
    if 2 * offset == players:
        return "across"
    side = "left" if offset > 0 else "right"
    return f"to the {side}" if abs(offset) == 1 else f"{abs(offset)} seats to the {side}"


def seat_labels(record: GameRecord) -> list[dict[str, str]]:
    """This function gives each seat its `bot`, its `owner`, and the shortest `label` that tells it from the others."""
    bots, owners = list(map(printable, bots_in(record))), [printable(seat.owner) for seat in record.seats]
    pairs = list(zip(bots, owners, strict=True))
    labels = [
        bot
        if bots.count(bot) == 1
        else f"{bot} ({owner if owner and pairs.count((bot, owner)) == 1 else f'seat {seat}'})"
        for seat, (bot, owner) in enumerate(pairs)
    ]
    return [{"bot": bot, "owner": owner, "label": label} for (bot, owner), label in zip(pairs, labels, strict=True)]


def shell_words(*words: str) -> str:
    """This function quotes words as this machine's shell needs them."""
    safe = [printable(word) for word in words]
    return subprocess.list2cmdline(safe) if sys.platform == "win32" else shlex.join(safe)
