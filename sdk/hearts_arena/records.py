"""This module defines game records, their JSON form (docs/records.md), and how a file of them is read."""

from __future__ import annotations

import io
import json
import math
import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from typing import Any, BinaryIO, TypeVar

from hearts_arena.errors import UserError
from hearts_arena.rules import masks
from hearts_arena.rules.cards import Card, parse_cards
from hearts_arena.rules.round import Round
from hearts_arena.rules.variants import SWITCHES, Rules
from hearts_arena.rules.view import View
from hearts_arena.text import find_encoding, with_params

FORMAT = 1
MAX_LINE = 1 << 20  # Characters. The longest possible game takes under a tenth of this.
_SAMPLE_BYTES = 1 << 16  # The encoding is found from this much of a file, so that a large one can stream.
_SEAT_KEYS = ("bot", "version", "owner", "version_id")
_AN_ARRAY = (
    "it starts a JSON array, and a record file holds one whole game on each line, with no brackets or commas between "
    "them. `jq -c '.[]' FILE` converts it"
)

Move = Card | tuple[Card, ...]
_T = TypeVar("_T")


class RecordError(UserError, ValueError):
    """A `RecordError` says why a record cannot be read."""


@dataclass(frozen=True, slots=True)
class SeatRecord:
    """A `SeatRecord` says who sat in a seat. Only a ladder gives `owner` and `version_id`, and it hides `params`."""

    bot: str
    version: str
    owner: str = ""
    version_id: str = ""
    # The version covers these. A game's id is made from its seats' `repr`, which therefore must not change.
    params: dict[str, str] = field(default_factory=dict, repr=False, compare=False)


# A pickle of the first release lacks `params`. Before Python 3.11.4, `dataclass` replaces the class's own method.
SeatRecord.__setstate__ = lambda seat, values: SeatRecord.__init__(seat, *values)  # type: ignore[attr-defined]


@dataclass(frozen=True, slots=True)
class RoundRecord:
    """A `RoundRecord` holds one deal. `passed` is empty when there is no pass, and `points` has the moon applied."""

    dealt: tuple[tuple[Card, ...], ...]
    passed: tuple[tuple[Card, ...], ...]
    plays: tuple[Card, ...]
    points: tuple[int, ...]


@dataclass(frozen=True, slots=True)
class Incident:
    """An `Incident` is a fault or a forfeit. `round` and `trick` count from 0, and `trick` is None during the pass."""

    seat: int
    round: int
    trick: int | None
    kind: str
    detail: str


@dataclass(frozen=True, slots=True, kw_only=True)
class GameRecord:
    """A `GameRecord` holds all that happened in one game."""

    id: str
    rules: Rules
    allowance: float | None
    bank: float | None
    seats: tuple[SeatRecord, ...]
    commitment: bytes
    secret: bytes
    rounds: tuple[RoundRecord, ...]
    faults: tuple[Incident, ...]
    forfeits: tuple[Incident, ...]
    totals: tuple[int, ...]
    places: tuple[int, ...]

    def decisions(self) -> Iterator[tuple[View, Move]]:
        """This method yields each view that a seat had, with the move made: a card, or three for a pass.

        Moves that the referee made, after a fault or a forfeit, are among them. Records keep no times, so `time_left`
        is that of a full bank.
        """
        time_left = math.inf if self.allowance is None else self.allowance + (self.bank or 0)
        totals = (0,) * self.rules.players
        for number, played in enumerate(self.rounds):
            round_ = Round(played.dealt, self.rules, number, totals)
            for seat, cards in enumerate(played.passed):
                view = masks.view_of(round_, seat, time_left)
                round_.pass_cards(seat, cards)
                yield view, cards
            for card in played.plays:
                view = masks.view_of(round_, round_.turn or 0, time_left)
                round_.play(card)
                yield view, card
            totals = tuple(map(sum, zip(totals, round_.points, strict=True)))

    def __repr__(self) -> str:
        return f"<GameRecord {self.id}: seats={[seat.bot for seat in self.seats]}, totals={self.totals}>"


def bots_in(record: GameRecord) -> list[str]:
    """This function returns the bots' names as people are shown them, with any parameters."""
    return [with_params(seat.bot, seat.params) for seat in record.seats]


def is_named(seat: SeatRecord, name: str, params: Mapping[str, str]) -> bool:
    """This function takes `name` as BOT or OWNER/BOT. A ladder hides parameters, so any match in its records."""
    return name in (seat.bot, f"{seat.owner}/{seat.bot}") and (seat.params == params or bool(seat.owner))


def require_one_owner(name: str, seats: Iterable[SeatRecord]) -> None:
    """This function refuses a name under which these seats have different owners' bots."""
    if len(full_names := sorted({f"{seat.owner}/{seat.bot}" for seat in seats if seat.owner})) > 1:
        raise UserError(f"several owners have a bot named {name}, so choose one: {', '.join(full_names):.500}")


def is_own_move(record: GameRecord, seat: int, round_number: int, trick: int | None) -> bool:
    """This function tells whether a seat's bot chose that move, and not the referee after a fault or a forfeit."""
    moment = round_number, -1 if trick is None else trick
    if any((fault.seat, fault.round, fault.trick) == (seat, round_number, trick) for fault in record.faults):
        return False
    return not any(
        forfeit.seat == seat and (forfeit.round, -1 if forfeit.trick is None else forfeit.trick) <= moment
        for forfeit in record.forfeits
    )


def read_records(path: str | os.PathLike[str]) -> Iterator[GameRecord]:
    """This function yields the games of a record file one at a time. A line that is no record raises `ValueError`."""
    number, is_first = 0, True
    try:
        with Path(path).open("rb") as raw:
            # The sample ends with a line, since half of a UTF-8 character would look like Windows-1252.
            sample = raw.read(_SAMPLE_BYTES) + raw.readline(MAX_LINE)
            file = io.TextIOWrapper(io.BufferedReader(_Rejoined(sample, raw)), find_encoding(sample, str(path)))
            while line := file.readline(MAX_LINE + 1):
                number += 1
                # Joining files leaves their byte order marks at the starts of lines.
                text = line.lstrip("\ufeff").strip()
                if is_first and text.startswith("["):
                    raise RecordError(_AN_ARRAY)
                if len(line) > MAX_LINE:
                    raise RecordError(f"it is longer than the limit of {MAX_LINE} characters")
                if text:
                    is_first = False
                    yield record_from_json(text)
    except RecordError as error:
        raise RecordError(f"{path}, line {number}: {error}") from None
    except UnicodeError:
        raise RecordError(f"{path} is not UTF-8 text, so it is no record file") from None


class _Rejoined(io.RawIOBase):
    """A `_Rejoined` gives back the `start` that has been read from a file, since a pipe cannot be read twice."""

    def __init__(self, start: bytes, rest: BinaryIO) -> None:
        self._start = io.BytesIO(start)
        self._rest: Any = rest

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        return self._start.readinto(buffer) or int(self._rest.readinto1(buffer))


def record_to_json(record: GameRecord) -> str:
    """This function writes a record as one line of ASCII, which survives any editor's choice of encoding."""
    data = {
        "format": FORMAT,
        "id": record.id,
        "rules": asdict(record.rules),
        "allowance": record.allowance,
        "bank": record.bank,
        "seats": [_seat_json(seat) for seat in record.seats],
        "commitment": record.commitment.hex(),
        "secret": record.secret.hex(),
        "rounds": [
            {
                "dealt": [" ".join(hand) for hand in played.dealt],
                "passed": [" ".join(cards) for cards in played.passed],
                "plays": " ".join(played.plays),
                "points": played.points,
            }
            for played in record.rounds
        ],
        "faults": [asdict(fault) for fault in record.faults],
        "forfeits": [asdict(forfeit) for forfeit in record.forfeits],
        "totals": record.totals,
        "places": record.places,
    }
    return json.dumps(data, separators=(",", ":"))


def _seat_json(seat: SeatRecord) -> dict[str, object]:
    return {key: getattr(seat, key) for key in _SEAT_KEYS} | ({"params": seat.params} if seat.params else {})


def record_from_json(line: str) -> GameRecord:
    """This function reads one line of a record file, or raises `RecordError`."""
    try:
        data = json.loads(line)
    except (ValueError, RecursionError) as error:
        raise RecordError(f"it is not JSON, and a record file holds one whole game on each line ({error})") from None
    if not isinstance(data, dict) or not isinstance(data.get("format"), int | float):
        raise RecordError('it is no game record, since it has no "format" number')
    if data["format"] != FORMAT:
        raise RecordError(
            f"the record has format {data['format']!r:.20}, and this Hearts Arena reads format {FORMAT}: upgrade it"
        )
    try:
        return _parse(data)
    except KeyError as error:
        raise RecordError(f"the record has no {error}") from None
    except (TypeError, ValueError, OverflowError) as error:
        raise RecordError(f"the record is damaged: {error}") from None


def _parse(data: dict[str, Any]) -> GameRecord:
    # A record that was written before a switch existed was played with that switch at its default.
    chosen = {switch.name: switch.default for switch in SWITCHES} | _get(data, "rules", dict)
    rules = Rules(**{each.name: chosen[each.name] for each in fields(Rules)})
    players = rules.players
    return GameRecord(
        id=_get(data, "id", str),
        rules=rules,
        allowance=None if data["allowance"] is None else float(data["allowance"]),
        bank=None if data["bank"] is None else float(data["bank"]),
        seats=tuple(map(_seat, _list(data, "seats", dict, players))),
        commitment=bytes.fromhex(_get(data, "commitment", str)),
        secret=bytes.fromhex(_get(data, "secret", str)),
        rounds=tuple(
            RoundRecord(
                dealt=tuple(map(parse_cards, _list(played, "dealt", str, players))),
                passed=tuple(map(parse_cards, _list(played, "passed", str, players if played["passed"] else 0))),
                plays=parse_cards(_get(played, "plays", str)),
                points=_list(played, "points", int, players),
            )
            for played in _list(data, "rounds", dict)
        ),
        faults=tuple(_incident(fault, players) for fault in _list(data, "faults", dict)),
        forfeits=tuple(_incident(forfeit, players) for forfeit in _list(data, "forfeits", dict)),
        totals=_list(data, "totals", int, players),
        places=_list(data, "places", int, players),
    )


def _seat(data: dict[str, Any]) -> SeatRecord:
    bot, version, owner, version_id = (_get(data, key, str) for key in _SEAT_KEYS)
    params = _get(data, "params", dict) if "params" in data else {}
    return SeatRecord(bot, version, owner, version_id, {name: _get(params, name, str) for name in params})


def _incident(data: dict[str, Any], players: int) -> Incident:
    if (seat := _get(data, "seat", int)) not in range(players):
        raise ValueError(f"there is no seat {seat}")
    trick = None if data["trick"] is None else _get(data, "trick", int)
    return Incident(seat, _get(data, "round", int), trick, _get(data, "kind", str), _get(data, "detail", str))


def _get(data: dict[str, Any], key: str, kind: type[_T]) -> _T:
    value = data[key]
    if type(value) is not kind:
        raise TypeError(f'"{key}" should be of type {kind.__name__}, not {value!r:.40}')
    return value


def _list(data: dict[str, Any], key: str, kind: type[_T], length: int | None = None) -> tuple[_T, ...]:
    values = _get(data, key, list)
    if length is not None and len(values) != length:
        raise ValueError(f'"{key}" should have {length} entries, not {len(values)}')
    if any(type(value) is not kind for value in values):
        raise TypeError(f'each entry of "{key}" should be of type {kind.__name__}')
    return tuple(values)
