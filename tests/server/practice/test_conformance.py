"""These tests cover the cases of `hearts check`, which fail each kind of unsound bot at its own case."""

import sys
from pathlib import Path

import pytest

from hearts_arena.processes.tree import ProcessTree
from hearts_arena.table.table import Terms
from hearts_server.practice.conformance import CheckReferee
from tests.support.commands import hearts_json, write_bot
from tests.support.waiting import PATIENCE

# A client with no SDK that never dials again, and chokes on events that it does not know.
NAIVE = """
import os, queue, grpc
from hearts_arena.v1 import referee_pb2 as pb, referee_pb2_grpc

outbox = queue.Queue()
outbox.put(pb.PlayRequest(hello=pb.Hello(bot="naive")))
stub = referee_pb2_grpc.RefereeServiceStub(grpc.insecure_channel(os.environ["HEARTS_SERVER"]))
for response in stub.Play(iter(outbox.get, None), metadata=[("authorization", "Bearer " + os.environ["HEARTS_TOKEN"])]):
    for event in response.events:
        assert event.WhichOneof("kind") not in (None, "answer_refused"), "what is this?"
        if event.HasField("prompt"):
            prompt = event.prompt
            cards = prompt.view.legal[: 3 if prompt.decision == pb.DECISION_PASS else 1]
            answer = pb.Answer(game_id=prompt.game_id, decision_id=prompt.decision_id, cards=cards)
            outbox.put(pb.PlayRequest(answers=pb.Answers(answers=[answer])))
"""


def cases(report, outcome):
    return {case["case"]: case for case in report["cases"] if case["outcome"] == outcome}


@pytest.mark.slow
def test_a_bot_that_assumes_four_players_fails_only_the_other_sizes():
    report = hearts_json("check", write_bot("bot.py", play="a, b, c, d = view.points\nreturn view.legal[0]"), status=1)
    failed = cases(report, "failed")
    assert set(failed) == {"3 players", "5 players", "6 players"} and len(cases(report, "passed")) == 10
    assert "ValueError" in failed["3 players"]["detail"] and not report["passed"]


def test_a_naive_client_fails_the_awkward_cases():
    Path("client.py").write_text(NAIVE)
    Path("bot.toml").write_text('run = ["python", "client.py"]')
    report = hearts_json("check", ".", status=1)
    failed = cases(report, "failed")
    assert set(failed) == {
        "a repeated prompt",
        "a dropped connection",
        "a move to another node",
        "an unknown field",
        "leaving on SIGINT",
    }
    assert "what is this?" in failed["an unknown field"]["output"]
    assert set(cases(report, "skipped")) == {"many games in one batch"}


def test_a_bot_that_cannot_start_is_tried_once():
    Path("bot.py").write_text("import no_such_module")
    report = hearts_json("check", "bot.py", status=1)
    assert "no_such_module" in cases(report, "failed")["a whole game"]["output"] and len(cases(report, "skipped")) == 12


async def test_a_bot_that_leaves_just_after_it_was_looked_at_has_not_failed():
    referee, looks = CheckReferee(Terms(), "token"), []
    waits = "import os, time\nwhile not os.path.exists('go'): time.sleep(0.01)"
    referee.process = ProcessTree([sys.executable, "-c", waits])

    def has_left():
        looks.append(referee.process.status() is not None)
        Path("go").touch()
        referee.process.status(PATIENCE)
        return looks[-1]

    try:
        await referee.until(has_left, PATIENCE, "it did not exit")
    finally:
        referee.process.kill()
    assert looks == [False, True]
