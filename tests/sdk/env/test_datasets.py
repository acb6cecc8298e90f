import json
import tracemalloc
from pathlib import Path

import numpy as np
import pytest

from hearts_arena import Rules, lab, read_records
from hearts_arena.env import dataset, encode
from tests.support.commands import ROOT, write_bot

RELEASED = ROOT / "tests/fixtures/records-format-1.jsonl"


def by_decisions(path):
    for game, record in enumerate(read_records(path)):
        for view, move in record.decisions():
            cards = move if view.passing else [move]
            points = [played.points[view.seat] for played in record.rounds[view.round_number :]]
            for place, card in enumerate(cards):
                legal = [each.id for each in view.legal if each not in cards[:place]]
                yield encode(view, cards[:place]).tolist(), legal, card.id, -points[0], -sum(points), game


def test_the_rows_are_those_of_decisions_in_any_mix_of_rules():
    path = Path("games.jsonl")
    path.write_bytes(RELEASED.read_bytes())
    for rules in (Rules(3, jack_of_diamonds=True, target=40), Rules(6, False, target=20)):
        lab.play(["house:random"], 2, 1, rules, jobs=1, record=path)
    data = dataset(path)
    legal, whole = [np.flatnonzero(mask).tolist() for mask in data.masks], dataset(path, whole_game=True).returns
    found = zip(data.observations.tolist(), legal, data.actions, data.returns, whole, data.games, strict=True)
    assert list(found) == list(by_decisions(path))


def test_one_bots_rows_leave_out_the_moves_that_the_referee_made():
    bot = write_bot("shy.py", play='return "nonsense" if len(view.tricks) == 5 else view.legal[0]')
    lab.play([bot], seed=1, record="games.jsonl")
    own, others, everyone = (dataset("games.jsonl", bot=name) for name in ("shy", "house:steady", None))
    assert len(own) == 15 + 15 + 3 + 5 and len(others) == len(everyone) * 3 // 4
    assert (own.actions[3:15] == own.masks[3:15].argmax(axis=1)).all()
    with pytest.raises(ValueError, match="choose from house:steady, shy"):
        dataset("games.jsonl", bot="bold")


def test_bots_that_differ_by_parameters_are_kept_apart():
    lab.play(lab.sweep("house:search", samples=[1, 2]), rules=Rules(target=1), record="games.jsonl")
    assert len(dataset("games.jsonl", bot="house:search?samples=2")) == len(dataset("games.jsonl")) // 4


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda played: played.update(plays=played["plays"][:-3]), "too many or too few cards"),
        (lambda played: played.update(passed=[]), "too many or too few cards"),
        (lambda played: played.update(plays=" ".join(reversed(played["plays"].split()))), "cannot play"),
        (lambda played: played.update(dealt=played["dealt"][:1] * 4), "its hands are no deal"),
        (lambda played: played.update(points=[1, 1, 1, 1]), "its points are not those of its tricks"),
        (lambda played: played.update(points=[10**30] * 4), "no game has such a round"),
    ],
)
def test_a_damaged_round_is_named(damage, words):
    lab.play([], 2, 1, jobs=1, record="games.jsonl")
    first, second = map(json.loads, Path("games.jsonl").read_text().splitlines())
    damage(second["rounds"][2])
    Path("games.jsonl").write_text(f"{json.dumps(first)}\n{json.dumps(second)}")
    with pytest.raises(ValueError, match=f"game 2, round 3 is damaged: .*{words}"):
        dataset("games.jsonl")


def test_an_empty_file_gives_empty_arrays():
    Path("games.jsonl").touch()
    assert dataset("games.jsonl").observations.shape == (0, 768)


def test_it_needs_little_more_memory_than_it_returns():
    lab.play([], 5, 1, jobs=1, record="games.jsonl")
    dataset("games.jsonl")
    Path("many.jsonl").write_text(Path("games.jsonl").read_text() * 20)
    tracemalloc.start()
    data, (_, peak) = dataset("many.jsonl"), tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 1.1 * sum(array.nbytes for array in vars(data).values())


def test_a_name_is_matched_whatever_the_order_of_its_parameters_and_never_across_owners():
    lab.play([], 1, 1, jobs=1, record="games.jsonl")
    game = json.loads(Path("games.jsonl").read_text())
    game["seats"][0] |= {"bot": "tuned", "params": {"b": "1", "a": "2"}}
    for seat, owner in ((1, "ada"), (2, "bob")):
        game["seats"][seat] |= {"bot": "mybot", "owner": owner}
    Path("games.jsonl").write_text(json.dumps(game))
    sizes = {len(dataset("games.jsonl", bot=name)) for name in ("tuned?a=2&b=1", "tuned?b=1&a=2", "ada/mybot")}
    assert sizes == {len(dataset("games.jsonl")) // 4}
    with pytest.raises(ValueError, match="choose one: ada/mybot, bob/mybot"):
        dataset("games.jsonl", bot="mybot")
