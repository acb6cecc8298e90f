"""This module is `hearts admin staff` and `log`, which appoint assistants and show who did what."""

from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import islice
from typing import Annotated

import typer

from hearts_arena.client.endpoint import Endpoint
from hearts_arena.v1 import course_pb2 as pb
from hearts_server.cli.admin.invites import Address, inviter
from hearts_server.cli.admin.organiser import who, with_organiser, with_staff_endpoint
from hearts_server.cli.support import options, output
from hearts_server.cli.support.output import Json, Report
from hearts_server.cli.support.remote import as_json, dial


@with_organiser
@options.with_output
def staff(
    endpoint: Endpoint,
    name: Annotated[
        str,
        typer.Argument(metavar="NAME", callback=options.as_text, show_default=False, help="Otherwise they are listed."),
    ] = "",
    remove: Annotated[bool, typer.Option("--remove", help="Remove the assistant, and revoke their token.")] = False,
    ladder: options.Ladder = "",
    address: Address = None,
) -> Report:
    """Make a token for an assistant of one ladder, or list its assistants.

    An assistant reads progress and logs, gives extensions and replaces invites, on that ladder alone.
    """
    if remove and not name:
        raise typer.BadParameter("say which assistant to remove")
    with dial(endpoint) as remote:
        invite_for = inviter(remote, ladder, address) if name and not remove else None
        request = pb.UpdateAssistantsRequest(ladder=ladder, name=name, remove=remove)
        now = remote.call(remote.course.UpdateAssistants, request)
    data: Json = {"ladder": now.ladder, "assistants": list(now.names)}
    lines = [f"The assistants of the ladder {now.ladder}: {', '.join(now.names) or 'none'}."]
    if invite_for is not None:
        invite, link = invite_for(now.token, now.ladder)
        data |= {"token": now.token, "invite": invite, "link": link}
        lines += [
            f"The token of the assistant {name}: {now.token}",
            f"Send this line, after which `hearts admin` works for them: hearts login {invite}",
            f"Or this link, which opens the organiser's pages in a browser: {link}",
        ]
    return Report(data, lines)


@with_staff_endpoint
@options.with_output
def log(
    endpoint: Endpoint,
    limit: Annotated[int, typer.Option(metavar="N", min=1, help="Only the newest N entries.")] = 100,
    ladder: Annotated[str, options.ladder_option("Only this ladder, which may have been deleted. Otherwise all.")] = "",
) -> Report:
    """Show what the organiser and the assistants have changed."""
    request = pb.ListActionsRequest(ladder=ladder, page_size=min(limit, 1000))
    with dial(endpoint) as remote:
        pages = remote.pages(remote.course.ListActions, request)
        actions = list(islice((action for page in pages for action in page.actions), limit))[::-1]
    columns = ("When", "Who", "Ladder", "Did", "For")
    table = output.Table(columns, _rows(actions), columns[1:])
    return Report({"actions": list(map(as_json, actions))}, table if actions else "Nothing has been logged.")


def _rows(actions: list[pb.Action]) -> Iterator[tuple[str, ...]]:
    for each in actions:
        when = datetime.fromtimestamp(each.time, UTC).astimezone()
        yield f"{when:%Y-%m-%d %H:%M}", each.by, each.ladder, each.what, who(each.account)
