"""This module finds and checks the recorded games that `replay`, `debug` and `verify` are given."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from hearts_arena.client.endpoint import Endpoint
from hearts_arena.errors import UserError
from hearts_arena.records import GameRecord, bots_in, read_records, record_from_json
from hearts_server.cli.support import output
from hearts_server.workbench.verification import Discrepancy, verify

Source = Annotated[str, typer.Argument(metavar="RECORD", help="A record file, or the id of a game on a ladder.")]
Choice = Annotated[
    str | None, typer.Option("--game", metavar="N|ID", help="One game of the file, by its number from 1 or its id.")
]
_GAME_ID = re.compile("[0-9a-fA-F]{16}")


def _is_ladder_game(source: str) -> bool:
    return bool(_GAME_ID.fullmatch(source)) and not Path(source).exists()


def server_flags(source: str, endpoint: Endpoint, context: typer.Context) -> tuple[str, ...]:
    """This function returns the flags with which another command finds a ladder's game, and none for a file."""
    if not _is_ladder_game(source):
        return ()
    ca = context.params["ca"]
    return "--server", endpoint.server, *(["--ca", str(Path(ca).absolute())] if ca else [])


def recorded_games(source: str, choice: str | None, endpoint: Endpoint) -> Iterator[tuple[int, GameRecord]]:
    """This function yields at least one game, each with its number in the file."""
    number = 0
    try:
        records = iter([_fetch(source.lower(), endpoint)]) if _is_ladder_game(source) else read_records(source)
        for number, record in enumerate(records, 1):
            if choice is None:
                yield number, record
            elif choice.lower() in (str(number), record.id):
                if choice != str(number):
                    _mention_twins(record, number, records)
                yield number, record
                return
    except FileNotFoundError:
        raise UserError(f"there is no file {source!r}, and a ladder game's id is 16 letters and digits") from None
    except OSError as error:
        raise UserError(f"cannot read {source}: {error.strerror}") from None
    if not number:
        raise UserError(f"{source} holds no games")
    if choice is not None:
        raise UserError(f"{source} has no game {choice!r}: it holds {number}, which `hearts replay --list` shows")


def _mention_twins(record: GameRecord, number: int, later: Iterator[GameRecord]) -> None:
    """At home an id comes from the seed and the bots, so games under other rules can share one."""
    with suppress(UserError):  # A damaged line further on is no reason to refuse this game.
        for other_number, other in enumerate(later, number + 1):
            if other.id == record.id and other != record:
                output.note(
                    f"Note: this is game {number}. Game {other_number} has the same id: give --game {other_number}."
                )
                return


def checked(number: int, record: GameRecord) -> GameRecord:
    """This function returns the record if it is a legal game, and otherwise raises `UserError`."""
    try:
        verify(record)
    except Discrepancy as error:
        raise UserError(f"game {number} ({record.id}) fails verification: {error}") from None
    return record


def check_position(record: GameRecord, round_number: int, seat: int | None) -> None:
    if round_number >= len(record.rounds):
        raise UserError(f"game {record.id} has no round {round_number + 1}: it had {len(record.rounds)}")
    if seat is not None and seat >= len(record.seats):
        raise UserError(f"game {record.id} has no seat {seat}: its seats are {seating(record)}")


def seating(record: GameRecord) -> str:
    return ", ".join(f"{number} {name}" for number, name in enumerate(bots_in(record)))


def _fetch(game_id: str, endpoint: Endpoint) -> GameRecord:
    # Reading a file does without protobuf.
    from hearts_arena.v1.ladder_pb2 import GetRecordRequest
    from hearts_server.cli.support.remote import dial

    with dial(endpoint) as remote:
        record = record_from_json(remote.call(remote.ladder.GetRecord, GetRecordRequest(game_id=game_id)).record)
    if record.id != game_id:
        raise UserError(f"the server was asked for game {game_id}, and sent game {record.id}")
    return record
