"""`hearts admin`"""

from typing import Annotated

import typer

from hearts_arena.client.endpoint import Endpoint
from hearts_arena.text import printable
from hearts_server.cli import operating, options, output
from hearts_server.cli.organiser import with_organiser

app = typer.Typer(name="admin", help="Run a server's ladders, with the organiser's token.", no_args_is_help=True)
_MOST = 10**12


@app.command("ladder")
@with_organiser
def settings(
    endpoint: Endpoint,
    full_speed_games: Annotated[
        int | None,
        typer.Option(
            metavar="N", min=1, max=_MOST, help="The games that a version plays before it slows to a trickle."
        ),
    ] = None,
    records_kept: Annotated[
        int | None,
        typer.Option(metavar="N", min=1, max=_MOST, help="Keep the newest N games' records, and delete older ones."),
    ] = None,
    ladder: options.Ladder = "",
    json: options.Json = False,
) -> None:
    """Show a ladder's settings, and change those given."""
    from hearts_arena.v1 import admin_pb2, admin_pb2_grpc
    from hearts_server.cli.remote import as_dict, dial

    request = admin_pb2.UpdateLadderRequest(
        ladder=printable(ladder), full_speed_games=full_speed_games, records_kept=records_kept
    )
    with dial(endpoint) as remote:
        now = remote.call(admin_pb2_grpc.AdminServiceStub(remote.channel).UpdateLadder, request)
    if json:
        output.reserve_stdout_for_json()(as_dict(now))
        return
    output.say(f"Ladder {now.ladder}")
    output.say(f"A version plays at full speed for its first {output.count(now.full_speed_games, 'game')}.")
    output.say(f"Records are kept for the newest {output.count(now.records_kept, 'game')}, and results for good.")


@app.command()
@with_organiser
def rebuild(endpoint: Endpoint, ladder: options.Ladder = "", json: options.Json = False) -> None:
    """Work out all of a ladder's ratings again from its log of results. Play goes on meanwhile."""
    import grpc

    from hearts_arena.v1 import admin_pb2, admin_pb2_grpc
    from hearts_server.cli.remote import as_dict, dial

    request = admin_pb2.RebuildRatingsRequest(ladder=printable(ladder))
    with dial(endpoint) as remote:
        try:
            # With no deadline, since a year's log takes minutes to read.
            done = admin_pb2_grpc.AdminServiceStub(remote.channel).RebuildRatings(request, metadata=endpoint.metadata)
        except grpc.RpcError as error:
            raise endpoint.explain(error) from None
    if json:
        output.reserve_stdout_for_json()(as_dict(done))
        return
    read = f"{output.count(done.versions, 'version')} from {output.count(done.games, 'game')}"
    found = (
        f"It corrected {output.count(done.corrected, 'version')}." if done.corrected else "Every number is the same."
    )
    output.say(f"Rebuilt the ratings of {read} on ladder {done.ladder}. {found}")


for _command in (operating.status, operating.backup, operating.restore, operating.token, operating.revoke):
    app.command()(_command)
