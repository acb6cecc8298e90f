"""This module is `hearts admin drop`, `erase` and `delete`. Each says what it will remove, and asks."""

import sys
from typing import Annotated

import typer

from hearts_arena.client.endpoint import Endpoint
from hearts_arena.errors import UserError
from hearts_arena.v1 import course_pb2 as pb
from hearts_server.cli.admin.organiser import OwnerArgument, who, with_organiser, with_staff_endpoint
from hearts_server.cli.support import options, output
from hearts_server.cli.support.output import Report
from hearts_server.cli.support.remote import as_json, dial

_Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")]


@with_organiser
@options.with_output
def drop(endpoint: Endpoint, owner: OwnerArgument, yes: _Yes = False, ladder: options.Ladder = "") -> Report:
    """Take a person off a ladder's roster. Their bots go too, unless a team keeps them."""
    with dial(endpoint) as remote:
        request = pb.DropOwnerRequest(ladder=ladder, owner=owner, plan_only=True)
        plan = _agreed(remote.call(remote.course.DropOwner, request).removal, yes)
        request = pb.DropOwnerRequest(ladder=ladder, owner=plan.account.owner_id)
        done = remote.call(remote.course.DropOwner, request, timeout=None).removal
    return Report(as_json(done), f"{who(done.account)} is no longer on the ladder {done.ladders[0]}.")


@with_organiser
@options.with_output
def erase(endpoint: Endpoint, owner: OwnerArgument, yes: _Yes = False) -> Report:
    """Remove a person's name, id, address, code and logs from the whole server."""
    with dial(endpoint) as remote:
        plan = _agreed(
            remote.call(remote.course.EraseOwner, pb.EraseOwnerRequest(owner=owner, plan_only=True)).removal, yes
        )
        request = pb.EraseOwnerRequest(owner=plan.account.owner_id)
        done = remote.call(remote.course.EraseOwner, request, timeout=None).removal
    return Report(as_json(done), f"{who(done.account)} has been erased. Take them off your class list too.")


@with_staff_endpoint
@options.with_output
def delete(
    endpoint: Endpoint,
    ladder: Annotated[str, typer.Argument(metavar="LADDER", callback=options.as_text, help="A ladder, or its finals.")],
    yes: _Yes = False,
) -> Report:
    """Delete a ladder and its finals, with their uploads, records and logs."""
    with dial(endpoint) as remote:
        _agreed(
            remote.call(remote.course.DeleteLadder, pb.DeleteLadderRequest(ladder=ladder, plan_only=True)).removal, yes
        )
        done = remote.call(remote.course.DeleteLadder, pb.DeleteLadderRequest(ladder=ladder), timeout=None).removal
    return Report(as_json(done), f"Deleted {', '.join(done.ladders)}.")


def _agreed(plan: pb.Removal, yes: bool) -> pb.Removal:
    for line in plan.description:
        output.say(line)
    if not yes:
        print("It cannot be undone. Go on? [y/N] ", end="", file=sys.stderr, flush=True)
        if sys.stdin is None or sys.stdin.readline().strip().lower() not in ("y", "yes"):
            raise UserError("nothing has changed. Answer yes, or give --yes")
    return plan
