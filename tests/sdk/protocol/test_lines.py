"""These tests hold a line bot's lines to the view, and its dialogue to one prompt at a time."""

from dataclasses import asdict

import pytest

from hearts_arena import Rules
from hearts_arena.protocol.lines import MAX_LINE_BYTES, EndlessLine, LineDialogue
from hearts_arena.protocol.prompts import PromptWriter
from hearts_arena.rules.masks import view_of
from hearts_arena.rules.transfer import ViewReceiver, ViewSender
from hearts_arena.v1 import referee_pb2 as pb
from tests.support.commands import ROOT
from tests.support.tables import answer, due, new_table

VARIANTS = [Rules(target=30), Rules(3, jack_of_diamonds=True, target=30), Rules(6, passing=False, target=20)]


def prompt_of(seat):
    view = view_of(seat.table.round, seat.index, 2.5)
    encoded = PromptWriter(seat.table.id, seat.seed).encode(view, seat.passing, seat.decisions)
    return pb.PlayResponse.FromString(encoded).events


def dialogue():
    written, logged = [], []
    return LineDialogue(written.append, logged.append), written, logged


def listed(values):
    return ",".join(map(str, values))


@pytest.mark.parametrize("rules", VARIANTS)
def test_a_line_carries_all_of_the_view_and_the_docs_name_each_key(rules):
    table, docs = new_table(rules), (ROOT / "docs/line-bots.md").read_text(encoding="utf-8")
    while not table.over:
        talk, written, _ = dialogue()
        talk.tell(prompt_of(seat := due(table)), 0)
        view, (kind, *words) = seat.view(), written[0].decode().removesuffix("\n").split(" ")
        expected = {
            **{name: listed(getattr(view, name)) for name in ("hand", "legal", "trick", "passed", "received")},
            **{name: listed(getattr(view, name)) for name in ("points", "totals")},
            **{
                name: str(int(getattr(view, name))) for name in ("seat", "round_number", "pass_offset", "hearts_broken")
            },
            **{name: str(int(value)) for name, value in asdict(rules).items()},
            "tricks": listed(card for trick in view.tricks for card in trick),
            "leaders": listed(trick.leader for trick in view.tricks),
            "leader": "" if seat.passing else str(view.trick.leader),
            "id": "1",
            "game": table.id,
            "seed": str(seat.seed),
            "seconds_left": "2.500",
        }
        assert kind == ("pass" if seat.passing else "play") and dict(word.split("=") for word in words) == expected
        answer(table)
    assert [key for key in expected if f"`{key}`" not in docs] == []


@pytest.mark.parametrize("rules", VARIANTS)
def test_a_python_bot_is_sent_the_very_view(rules):
    table = new_table(rules)
    ends = [(ViewSender(seat), ViewReceiver(seat, rules)) for seat in range(rules.players)]
    while not table.over:
        sender, receiver = ends[(seat := due(table)).index]
        view = receiver.decode(sender.encode(table.round, 2.5))
        assert view == seat.view() and view.time_left == 2.5
        answer(table)


def test_the_next_prompt_waits_for_the_answer_which_may_come_in_pieces():
    talk, written, logged = dialogue()
    talk.tell([*prompt_of(due(new_table(seed=1))), *prompt_of(due(new_table(seed=2)))], now=10)
    assert len(written) == 1 and talk.hear(b"log\nans", 11) == []
    ((first, seconds),) = talk.hear(b"wer 1 2c 3c 4c\r\nmore", 13)
    assert (first.game_id, first.cards, seconds) == (f"{1:016x}", [1, 5, 9], 3) and written[1].startswith(b"pass id=2 ")
    assert talk.hear(b"\nanswer 2 2c\n", 14)[0][1] == 1 and logged == [b"log\n", b"more\n"]


def test_a_late_answer_is_dropped_and_is_no_wrong_id():
    talk, written, _ = dialogue()
    talk.tell([*prompt_of(due(new_table(seed=1))), *prompt_of(due(new_table(seed=2)))], 0)
    talk.tell([pb.Event(fault=pb.Fault(game_id=f"{1:016x}", kind=pb.FAULT_KIND_TIMEOUT))], 0)
    ((second, _),) = talk.hear(b"answer 1 2C\nanswer 2 3C\n", 0)
    assert (second.game_id, second.error) == (f"{2:016x}", "") and b"kind=timeout" in written[2]


def test_a_line_has_a_limit():
    talk, _, logged = dialogue()
    talk.hear(b"x" * MAX_LINE_BYTES, 0)
    talk.hear(b"\n" + b"x" * MAX_LINE_BYTES, 0)
    with pytest.raises(EndlessLine):
        talk.hear(b"x", 0)
    assert len(logged[0]) == MAX_LINE_BYTES + 1
