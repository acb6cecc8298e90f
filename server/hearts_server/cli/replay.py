"""`hearts replay`"""

from typing import Annotated

import typer

from hearts_arena.client.endpoint import Endpoint
from hearts_server.cli import options, output, recorded


@options.with_endpoint
def replay(
    endpoint: Endpoint,
    source: recorded.Source,
    game: recorded.Choice = None,
    round_number: Annotated[int, typer.Option("--round", metavar="R", min=1, help="Start at this round.")] = 1,
    seat: Annotated[int | None, typer.Option(metavar="S", min=0, help="Show only what this seat knew.")] = None,
    listing: Annotated[bool, typer.Option("--list", help="Give each game's result, and no more.")] = False,
    json: options.Json = False,
) -> None:
    """Step through recorded games. Piped, it prints them whole."""
    from contextlib import suppress
    from json import loads

    from hearts_arena.records import record_to_json
    from hearts_server.cli.stepping import result_line, step_through

    games = recorded.recorded_games(source, game, endpoint)
    if json:
        output.reserve_stdout_for_json()({"games": [loads(record_to_json(record)) for _, record in games]})
        return
    with suppress(KeyboardInterrupt):
        for number, record in games:
            if listing:
                output.say(f"Game {number} ({record.id}): {result_line(record)}")
            else:
                step_through(number, recorded.checked(number, record), round_number - 1, seat)
