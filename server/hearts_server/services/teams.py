"""This module works out what becomes of a ladder's teams and their bots when people change teams or leave.

Bots stay with a team for as long as it has a member. A person's own bots join their team.
"""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

from hearts_arena.text import folded
from hearts_server.core.model import Owner, Roster, new_id
from hearts_server.store.accounts import Handover


@dataclass(frozen=True)
class Regrouping:
    """A regrouping has the `new_teams`, the new team of each who `moves` or "" for none, and where bots go."""

    new_teams: list[Owner]
    moves: dict[str, str]
    handovers: list[Handover]


def regroup(roster: Roster, owners: Mapping[str, Owner], wanted: Mapping[str, str]) -> Regrouping:
    """This function takes the name of the team that each of some people is to be in, or "" for none.

    Everyone else stays where they are. `owners` has at least those people and the ladder's teams.
    """
    teams = {folded(owners[team].name): team for team in roster.teams.values()}
    new_teams = []
    for name in wanted.values():
        if name and folded(name) not in teams:
            new_teams.append(Owner(new_id(), name, is_team=True))
            teams[folded(name)] = new_teams[-1].id
    chosen = {person: name and teams[folded(name)] for person, name in wanted.items()}
    moves = {person: team for person, team in chosen.items() if team != roster.teams.get(person, "")}
    after = roster.teams | moves
    handovers = [
        Handover(person, team, is_team=False, is_banned=owners[person].banned)
        for person, team in moves.items()
        if person not in roster.teams
    ]
    for team in sorted(set(roster.teams.values()) - set(after.values())):
        # Its last members leave together, so its bots go where most of them do.
        destinations = Counter(after[person] or person for person in roster.members_of(team))
        handovers.append(Handover(team, destinations.most_common(1)[0][0], is_team=True))
    return Regrouping(new_teams, moves, handovers)
