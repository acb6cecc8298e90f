import hashlib
from dataclasses import replace
from pathlib import Path
from random import Random

import gymnasium
import numpy as np
import pytest

from hearts_arena import Card, Round, Rules, read_records
from hearts_arena.env import (
    LAYOUT,
    OBSERVATION_SIZE,
    OBSERVATION_VERSION,
    PolicyBot,
    SelfPlay,
    aec_env,
    dataset,
    encode,
)
from hearts_arena.records import record_to_json
from hearts_arena.rules.dealing import dealt_hands
from hearts_arena.rules.variants import SWITCHES
from tests.support.commands import ROOT
from tests.support.games import SOME_VARIANTS_QUICKLY, before_a_moon, due_view, holding, mask
from tests.support.policies import reference_steps, scrambled

SEED = 7
SECRET = np.random.default_rng(SEED).bytes(32)  # This is the game that `reset(seed=SEED)` starts.


def cards_in(observation, part, row=0):
    return " ".join(map(Card.from_id, np.flatnonzero(observation[LAYOUT[part]].reshape(-1, 52)[row])))


def numbers_in(observation, part, digits):
    return (observation[LAYOUT[part]].reshape(-1, digits) @ (1 << np.arange(digits))).tolist()


def test_a_position_is_written_as_the_docs_say():
    seen = encode(before_a_moon().view(1))
    assert (seen.shape, seen.dtype, seen.max()) == ((OBSERVATION_SIZE,), np.uint8, 1)
    assert [cards_in(seen, part) for part in ("hand", "trick", "best", "passed")] == ["2H 5D AH", "KH", "KH", ""]
    assert cards_in(seen, "unseen") == "4H 5H 6H 8H 9H TH JH QH"
    assert cards_in(seen, "played", 0) == "2C 2D 2S 3C 3D 3S 4C 4D 4S 5S"
    assert cards_in(seen, "played", 3) == "JC QC QD QS KC KD KH KS AC AD AS"
    assert numbers_in(seen, "voids", 4) == [1, 1, 1, 0, 0, 0]
    assert numbers_in(seen, "hearts", 4) == [0, 0, 0, 2, 0, 0]
    ones = {part: np.flatnonzero(seen[LAYOUT[part]]).tolist() for part in LAYOUT}
    assert [ones[part] for part in ("queen", "jack", "leader", "pass_to", "players")] == [[3], [3], [3], [0], [1]]
    assert [ones[part] for part in ("passing", "first_trick", "hearts_broken", "switches")] == [[], [], [0], [0]]


@pytest.mark.parametrize(
    ("totals", "target", "behind", "to_target"),
    [
        ((-20, 99, 30), 100, [119, 50, 0], 1),
        ((0, 900, 5), 10_000, [255, 5, 0], 255),
        ((7, 7, 120), 100, [0, 113, 0], 0),
    ],
)
def test_totals_are_given_from_the_lowest_and_from_the_target(totals, target, behind, to_target):
    seen = encode(Round.deal(Random(0), Rules(3, target=target), 1, totals).view(1))
    assert numbers_in(seen, "behind", 8) == [*behind, 0, 0, 0]
    assert numbers_in(seen, "to_target", 8) == [to_target]
    assert np.flatnonzero(seen[LAYOUT["pass_to"]]) == [2]


def test_version_1_never_changes():
    records = read_records(ROOT / "tests/fixtures/records-format-1.jsonl")
    seen = b"".join(encode(view).tobytes() for record in records for view, _ in record.decisions())
    assert (OBSERVATION_VERSION, OBSERVATION_SIZE, hashlib.sha256(seen).hexdigest()[:16]) == (
        1,
        768,
        "0a6d850d5755aab6",
    )
    assert len(SWITCHES) <= LAYOUT["switches"].stop - LAYOUT["switches"].start


def test_the_docs_give_each_part_its_place():
    text = (ROOT / "docs/training.md").read_text(encoding="utf-8")
    for name, part in LAYOUT.items():
        assert f"| `{name}` | {part.start} | {part.stop - part.start} |" in text


def test_chosen_cards_move_from_the_hand_to_the_pass():
    view = holding("2C 3C 4C 5C 6C 7C 8C 9C TC JC QC KC AC")
    seen = encode(view, ["ac", Card("2C").id])
    assert cards_in(seen, "passed") == "2C AC" and "AC" not in cards_in(seen, "hand")
    assert (seen == encode(view, "2C AC")).all() and (seen == encode(view, np.array([0, 48]))).all()
    for chosen in (["2D"], ["2C", "2C"], "2C 3C 4C 5C"):
        with pytest.raises(ValueError, match="up to three different cards of the hand"):
            encode(view, chosen)
    with pytest.raises(ValueError, match="no pass is due"):
        encode(before_a_moon().view(1), ["AH"])


def through_self_play(rules):
    class Dealt(SelfPlay):
        def _deal(self, tables):
            hands = [list(map(mask, dealt_hands(SECRET, int(self._rounds_played[0]), rules.players)))]
            self._tables.begin(tables, np.array(hands), self._rounds_played, self._totals)

    env = Dealt(1, rules, whole_game=True)
    step = env.reset()
    while not step.done[0]:
        before, step = step, env.step(scrambled(step.observations, step.masks))
        yield before.seats[0], before.observations[0], before.masks[0], step.rewards[0].tolist()


def through_pettingzoo(rules):
    env = aec_env(rules, whole_game=True)
    env.reset(seed=SEED)
    while not any(env.terminations.values()):
        seat, (seen, *_) = env.possible_agents.index(env.agent_selection), env.last()
        env.step(scrambled(seen["observation"], seen["action_mask"]))
        yield seat, seen["observation"], seen["action_mask"], list(env.rewards.values())


def rows(*columns):
    return [tuple(np.asarray(cell).astype(int).tobytes() for cell in row) for row in zip(*columns, strict=True)]


@pytest.mark.parametrize("rules", SOME_VARIANTS_QUICKLY)
def test_every_way_of_playing_gives_the_same_arrays_for_the_same_game(rules):
    pytest.importorskip("pettingzoo")
    rules = replace(rules, target=50)
    seats, observations, masks, actions, rewards = zip(*reference_steps(rules, SECRET), strict=True)
    for way in (through_self_play, through_pettingzoo):
        assert rows(*zip(*way(rules), strict=True)) == rows(seats, observations, masks, rewards), way.__name__

    opponents_saw, own_saw, own_rewards = [], [], []

    class Opponent(PolicyBot):
        @classmethod
        def act(cls, observations, masks):
            opponents_saw.extend(rows(observations, masks))
            return scrambled(observations, masks)

    env = gymnasium.make("hearts_arena.env:Hearts-v0", opponents=Opponent, rules=rules, whole_game=True)
    (seen, info), is_over = env.reset(seed=SEED), False
    while not is_over:
        own_saw += rows([seen], [info["action_mask"]])
        seen, reward, is_over, _, info = env.step(scrambled(seen, env.action_masks()))
        own_rewards.append(reward)
    own, expected = env._learner.seat, list(zip(seats, rows(observations, masks), strict=True))
    assert own_saw == [row for seat, row in expected if seat == own.index]
    assert sorted(opponents_saw) == sorted(row for seat, row in expected if seat != own.index)
    assert sum(own_rewards) == np.sum(rewards, axis=0)[own.index]

    # A record sorts each pass, so the rows agree wherever no part of a pass has been chosen.
    Path("game.jsonl").write_text(record_to_json(own.table.record()))
    data, observations = dataset("game.jsonl"), np.array(observations)
    is_whole = (observations[:, LAYOUT["passing"]] == 0).ravel() | ~observations[:, LAYOUT["passed"]].any(axis=1)
    assert rows(data.observations[is_whole], data.masks[is_whole]) == rows(
        observations[is_whole], np.array(masks)[is_whole]
    )
    assert sorted(data.actions) == sorted(actions)


@pytest.mark.parametrize("rules", SOME_VARIANTS_QUICKLY)
def test_no_observation_depends_on_a_card_that_the_seat_cannot_see(rules):
    rng = Random(0)
    for _ in range(20):
        _, view = due_view(rng, rules)
        assert (encode(view.sample(rng).view(view.seat)) == encode(view)).all()

    env = SelfPlay(8, rules, seed=0)
    step, state = env.reset(), env._tables._rounds
    for _ in range(80):
        hands, passed = state.hands.copy(), state.passed.copy()
        for table, own in enumerate(step.seats):
            giver = own if state.passing[table] else (own - state.pass_offset[table]) % rules.players
            for seat in set(range(rules.players)) - {own}:
                state.hands[table, seat] = rng.getrandbits(52)
                state.passed[table, seat] = passed[table, seat] if seat == giver else rng.getrandbits(52)
        assert (env._tables.observations() == step.observations).all()
        state.hands[:], state.passed[:] = hands, passed
        step = env.step(scrambled(step.observations, step.masks))
