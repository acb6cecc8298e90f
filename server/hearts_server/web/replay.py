"""This module turns a record into what the viewer shows. Records can come from anyone, so each is played through."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from hearts_arena.loading.source import HOUSE, HOUSE_VERSIONS
from hearts_arena.records import GameRecord, Incident, RecordError, RoundRecord, bots_in
from hearts_arena.rules.legality import IllegalMove
from hearts_arena.rules.round import Round
from hearts_arena.rules.scoring import moon_shooter, places_of
from hearts_arena.rules.variants import MAX_ROUNDS, Rules, pass_offset
from hearts_arena.text import printable
from hearts_server.core.model import ANCHOR
from hearts_server.core.person import incident_json, trick_json
from hearts_server.core.wording import seat_labels


def viewer_values(
    record: GameRecord, source: str, flags: str = "", bots: Mapping[int, str] | None = None, start: str = ""
) -> dict[str, Any]:
    """This function returns all that viewer.js reads. `start` is the position to open at, as a link has it.

    Its `hearts debug` command reads `source`, and has `flags`. It asks the bot that `bots` has for a seat, or else a
    house bot, which every machine has. All three are quoted for the shell.
    """
    house = {HOUSE + name for name in HOUSE_VERSIONS}
    asked = {number: seat.bot if seat.bot in house else ANCHOR for number, seat in enumerate(record.seats)}
    return {
        "replay": replay_of(record) | {"seats": seat_labels(record)},
        "command": {"bots": list((asked | dict(bots or {})).values()), "source": source, "flags": flags},
        "start": start,
    }


def replay_of(record: GameRecord) -> dict[str, Any]:
    """This function raises `RecordError` for a game that cannot have been played.

    In its result, rounds and tricks count from 1, and trick 0 is the pass.
    """
    try:
        rounds = _rounds(record)
    except ValueError as error:
        raise RecordError(f"game {printable(record.id[:64])} cannot be replayed: {error}") from None
    return {
        "rules": asdict(record.rules),
        "seats": [
            {"bot": printable(name), "owner": printable(seat.owner)}
            for name, seat in zip(bots_in(record), record.seats, strict=True)
        ],
        "rounds": rounds,
        "faults": [_incident(fault) for fault in record.faults],
        "forfeits": [_incident(forfeit) for forfeit in record.forfeits],
        "totals": record.totals,
        "places": record.places,
    }


def _rounds(record: GameRecord) -> list[dict[str, Any]]:
    if not 1 <= len(record.rounds) <= MAX_ROUNDS:
        raise ValueError(f"it has {len(record.rounds)} rounds, and a game has from 1 to {MAX_ROUNDS}")
    rounds, totals = [], (0,) * record.rules.players
    for number, played in enumerate(record.rounds):
        try:
            shown = _round(played, record.rules, number)
        except (IllegalMove, ValueError) as error:
            raise ValueError(f"in round {number + 1}, {error}") from None
        totals = tuple(map(sum, zip(totals, played.points, strict=True)))
        rounds.append({**shown, "totals": totals})
    if totals != record.totals:
        raise ValueError(f"its rounds add up to {totals}, and it gives the totals as {record.totals}")
    if (places := places_of(totals, {forfeit.seat for forfeit in record.forfeits})) != record.places:
        raise ValueError(f"its totals give the places {places}, and it gives them as {record.places}")
    return rounds


def _round(played: RoundRecord, rules: Rules, number: int) -> dict[str, Any]:
    round_ = Round(played.dealt, rules, number)
    for seat, cards in enumerate(played.passed):
        round_.pass_cards(seat, cards)
    for card in played.plays:
        round_.play(card)
    if not round_.over:
        raise ValueError("the play stops before the last trick")
    if round_.points != played.points:
        raise ValueError(f"the play scores {round_.points}, and the record says {played.points}")
    tricks = round_.view(0).tricks
    return {
        "dealt": played.dealt,
        "passed": played.passed,
        "pass_offset": pass_offset(rules, number),
        "tricks": list(map(trick_json, tricks)),
        "points": played.points,
        "moon": moon_shooter(tricks),
    }


def _incident(incident: Incident) -> dict[str, Any]:
    return incident_json(incident) | {"detail": printable(incident.detail)}
