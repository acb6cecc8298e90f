"""This module has the flags that choose rules and a clock, which are the same for local play and for a ladder.

Each of the SDK's `SWITCHES` gets its flag here, so a new switch needs no change to any command.
"""

from dataclasses import dataclass, replace
from inspect import Parameter
from typing import Annotated

import typer

from hearts_arena.client.endpoint import Endpoint
from hearts_arena.rules.variants import MAX_TARGET, SWITCHES, Switch
from hearts_arena.table.clock import TimeControl
from hearts_arena.table.table import Terms
from hearts_arena.text import printable
from hearts_server.cli.support import options


@dataclass(frozen=True)
class ChosenTerms:
    """A `ChosenTerms` holds what the flags said. One that was not given is None, or is missing from `switches`."""

    players: int | None
    switches: dict[str, bool]
    target: int | None
    allowance: float | None
    bank: float | None


def _chosen(
    players: Annotated[int | None, typer.Option(metavar="N", min=3, max=6, help="Seats at a table; usually 4.")] = None,
    target: Annotated[
        int | None, typer.Option(metavar="N", min=1, max=MAX_TARGET, help="The total that ends a game; usually 100.")
    ] = None,
    allowance: Annotated[
        float | None, options.time_option("Free time for each decision, in seconds or as 25ms; usually 1.")
    ] = None,
    bank: Annotated[
        float | None, options.time_option("Seconds for each game beyond the allowance; usually 10.")
    ] = None,
    **switches: bool | None,
) -> ChosenTerms:
    given = {name: is_on for name, is_on in switches.items() if is_on is not None}
    return ChosenTerms(players, given, target, allowance, bank)


def _switch_flag(switch: Switch) -> Parameter:
    name = switch.name.replace("_", "-")
    option = typer.Option(f"--{name}/--no-{name}", show_default=False, help=switch.help)
    return Parameter(switch.name, Parameter.KEYWORD_ONLY, default=None, annotation=Annotated[bool | None, option])


_players_flag, *_other_flags = options.flags_of(_chosen)
with_chosen_terms = options.flags_for("chosen", _chosen, [_players_flag, *map(_switch_flag, SWITCHES), *_other_flags])


@with_chosen_terms
def _terms(
    chosen: ChosenTerms,
    no_clock: Annotated[bool, typer.Option("--no-clock", help="Nobody times out, for debugging.")] = False,
    ladder: Annotated[
        str | None, typer.Option(metavar="NAME", help="Take this ladder's rules and clock, unless a flag gives others.")
    ] = None,
    server: options.Server = None,
    token: options.Token = None,
    ca: options.Ca = None,
) -> Terms:
    usual = Terms() if ladder is None else _terms_of_ladder(options.find_endpoint(server, token, ca), ladder)
    rules, clock = replace(usual.rules, **chosen.switches), usual.clock or TimeControl()
    rules = replace(rules, players=chosen.players or rules.players, target=chosen.target or rules.target)
    allowance = clock.allowance if chosen.allowance is None else chosen.allowance
    bank = clock.bank if chosen.bank is None else chosen.bank
    try:
        return Terms(rules, None if no_clock else TimeControl(allowance, bank))
    except ValueError as error:
        raise typer.BadParameter(str(error)) from None


def _terms_of_ladder(endpoint: Endpoint, name: str) -> Terms:
    # Play at home does without protobuf otherwise.
    from hearts_arena import wire
    from hearts_arena.v1.ladder_pb2 import GetLadderRequest
    from hearts_server.cli.support.remote import dial

    with dial(endpoint) as remote:
        ladder = remote.call(remote.ladder.GetLadder, GetLadderRequest(ladder=printable(name))).ladder
    return Terms(wire.rules_from(ladder.rules), TimeControl(ladder.clock.allowance_seconds, ladder.clock.bank_seconds))


with_terms = options.flags_for("terms", _terms)
