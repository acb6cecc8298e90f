"""`hearts token`"""

from dataclasses import replace

from hearts_arena.client.endpoint import Endpoint
from hearts_server.cli import logins, options, output


@options.with_endpoint
def token(endpoint: Endpoint, json: options.Json = False) -> None:
    """Replace your token with a new one, and save that.

    The old one stops working. Bots that are connected with it are cut off, and forfeit their running games.
    """
    from hearts_server.cli.remote import call

    new = call(endpoint, "Ladder.ReplaceToken")
    # The token is shown before it is saved, so that it is not lost if saving fails.
    if json:
        output.reserve_stdout_for_json()({"owner": new.owner, "token": new.token})
    else:
        output.say(f"The new token of {new.owner or 'the organiser'}: {new.token}")
    if new.owner:
        saved = logins.save(replace(endpoint, token=new.token), new.owner, logins.ladder_of(endpoint))
        output.say(f"It is saved in {saved}.")
    else:
        output.say("Put it in the file admin-token, in the server's data folder.")
