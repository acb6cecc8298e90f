"""`hearts join`"""

from dataclasses import replace
from typing import Annotated

import typer

from hearts_arena.client.endpoint import Endpoint
from hearts_arena.text import checked_name
from hearts_server.cli import logins, options, output


@options.with_endpoint
def join(
    endpoint: Endpoint,
    owner: Annotated[str, typer.Argument(metavar="OWNER", help="The name to show beside your bots.")],
    code: Annotated[str, typer.Option("--code", metavar="CODE", show_default=False, help="The organiser's code.")] = "",
    json: options.Json = False,
) -> None:
    """Make an account on a server, and save its token."""
    from hearts_server.cli.remote import call

    owner = checked_name(owner, "an owner's name")
    if not endpoint.token:  # Otherwise it has been said.
        options.warn_if_exposed(endpoint)
    joined = call(replace(endpoint, token=""), "Ladder.Join", owner=owner, code=code)
    # The token is shown before it is saved, so that it is not lost if saving fails.
    if json:
        output.reserve_stdout_for_json()({"owner": joined.owner, "token": joined.token})
    else:
        output.say(f"Joined {endpoint.server} as {joined.owner}. Your token: {joined.token}")
    saved = logins.save(replace(endpoint, token=joined.token), joined.owner)
    if not json:
        output.say(f"It is saved in {saved}. Next: hearts connect BOT, or hearts submit BOT")
