"""These tests cover the check of a record, and `hearts verify`, which reports it."""

import json
from pathlib import Path
from random import Random

import pytest

from hearts_arena import Rules
from hearts_arena.records import record_from_json, record_to_json
from hearts_arena.table.table import FaultKind, ForfeitKind
from hearts_server.workbench.verification import Discrepancy, verify
from tests.support.commands import hearts, hearts_json, refusal
from tests.support.games import VARIANTS
from tests.support.tables import answer, due, new_table, played_out


@pytest.mark.parametrize("rules", VARIANTS[::4], ids=repr)
def test_every_honest_game_verifies_whatever_went_wrong_in_it(rules):
    rng, table = Random(repr(rules)), new_table(rules)
    while not table.over:
        luck = rng.random()
        if luck < 0.015:
            table.fail(due(table), FaultKind.ERROR, 0)
        elif luck < 0.018:
            table.forfeit(rng.choice(table.seats), ForfeitKind.DISCONNECTED, "")
        else:
            answer(table)
    assert table.record().faults
    verify(record_from_json(record_to_json(table.record())))


def swap_plays(data):
    plays = data["rounds"][1]["plays"].split()
    plays[8], plays[9] = plays[9], plays[8]
    data["rounds"][1]["plays"] = " ".join(plays)


FAULT = {"seat": 0, "round": 0, "trick": None, "kind": "error", "detail": ""}
ALTERATIONS = {
    "the secret does not match": lambda data: data.update(secret="00" * 32),
    "round 3: the hand dealt to seat 0": lambda data: data["rounds"][2]["dealt"].reverse(),
    "round 1, the pass, seat 0: cannot pass": lambda data: data["rounds"][0]["passed"].reverse(),
    "round 1, trick 1, seat 0: no card is due": lambda data: data["rounds"][0].update(passed=[]),
    r"round 2, trick 3, seat \d: cannot play": swap_plays,
    "round 2: the plays stop": lambda data: data["rounds"][1].update(plays=data["rounds"][1]["plays"][:-3]),
    "round 2: the points are": lambda data: data["rounds"][1].update(points=[26, 0, 0, 0]),
    "is missing: the game had not ended": lambda data: data["rounds"].pop(),
    "the game had already ended": lambda data: data["rules"].update(target=5),
    "the totals are": lambda data: data.update(totals=[0, 1, 2, 100]),
    "the places are": lambda data: data["places"].reverse(),
    "round 1, the pass, seat 0: after a fault": lambda data: data["faults"].append(FAULT),
    "round 100, the pass: seat 0 has a fault": lambda data: data["faults"].append(FAULT | {"round": 99}),
    "a moment that the game did not have": lambda data: data["forfeits"].append(FAULT | {"round": 99}),
    "no known kind": lambda data: data["forfeits"].append(FAULT | {"round": len(data["rounds"]) - 1, "trick": 12}),
    "seat 0: after a forfeit": lambda data: data["forfeits"].append(FAULT),
}


@pytest.mark.parametrize("place", ALTERATIONS)
def test_an_altered_record_fails_at_the_place_named(place):
    data = json.loads(record_to_json(played_out(new_table(Rules())).record()))
    ALTERATIONS[place](data)
    with pytest.raises(Discrepancy, match=place):
        verify(record_from_json(json.dumps(data)))


@pytest.mark.slow
def test_the_command_names_the_game_that_fails():
    hearts("play", "--games", 3, "--record", "games")
    games = [json.loads(line) for line in Path("games").read_text().splitlines()]
    assert hearts_json("verify", "games") == {"games": 3, "failures": []}
    hearts("verify", "games", "--game", 2, "--commitment", games[1]["commitment"].upper())
    assert "not the one given" in hearts("verify", "games", "--game", 2, "--commitment", "0" * 64, status=1).stdout
    swap_plays(games[1])
    Path("games").write_text("\n".join(map(json.dumps, games)))
    (failure,) = hearts_json("verify", "games", status=1)["failures"]
    assert (failure["game"], failure["game_id"]) == (2, games[1]["id"]) and "round 2, trick 3" in failure["problem"]
    assert "fails verification" in refusal("replay", "games", "--game", games[1]["id"])
    Path("empty").touch()
    for arguments, cause in [(["empty"], "no games"), (["nope"], "no file"), (["games", "--game", 4], "it holds 3")]:
        assert cause in refusal("verify", *arguments)
