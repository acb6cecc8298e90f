"""These tests run the visiting house bot on a made-up clock."""

from collections import Counter
from random import Random

import pytest

from hearts_server.core.matchmaking import VISITOR_SHARE, Matchmaker
from hearts_server.core.visits import CORE_SHARE, Visits
from tests.support.matches import DECISIONS, MadeUpLadder, thinker, thinking_time


@pytest.mark.parametrize("seconds_a_game", [0.5, 12])
def test_it_keeps_to_its_share_of_a_core_and_a_busy_ladder_gets_no_more_than_a_quiet_one(seconds_a_game):
    visits, games, left = Visits(), Counter(), 0.0
    for tick in range(72_000):
        now = tick / 10
        if left > 0:
            visits.charge(0.1, now)
            left -= 0.1001
        for ladder in ["busy"] + ["quiet"] * (tick % 10 == 0) + ["gone"] * (tick == 100):
            if visits.is_due(ladder, now):
                visits.begin(ladder, now)
                games[ladder] += 1
                left += seconds_a_game
    assert 0.8 * CORE_SHARE < games.total() * seconds_a_game / 7200 < 1.02 * CORE_SHARE
    assert abs(games["busy"] - games["quiet"]) <= 1


class VisitedLadder(MadeUpLadder):
    def _start(self, match):
        extra = DECISIONS * 0.01 * ("visitor" in match.seating)
        self._seconds = lambda members: thinking_time(members) + extra
        super()._start(match)


@pytest.mark.parametrize(("bots", "tables", "pace"), [(1, 1, 0.0003), (8, 1, 0.0003), (4, 16, 0.0005), (8, 1, 0.05)])
def test_it_costs_the_others_little_even_if_it_always_comes(bots, tables, pace):
    games = []
    for invite in (None, lambda: "visitor"):
        matchmaker = Matchmaker(4, ["low"], "steady", Random(0))
        matchmaker.invite_visitor = invite
        ladder = VisitedLadder(matchmaker, Random(0))
        for number in range(bots):
            ladder.join(thinker(f"bot{number}", pace), tables)
        games.append(ladder.run(200_000 * pace / tables).total())
    visited = [match for match in ladder.started if "visitor" in match.seating]
    assert 2 <= len(visited) < 1.2 * VISITOR_SHARE * len(ladder.started) and games[1] > 0.8 * games[0]
    assert all(len(match.seating) == 4 and match.members for match in visited)
