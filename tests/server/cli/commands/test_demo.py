"""These tests cover `hearts demo`."""

import json
import signal
import sys

import pytest

from tests.support.commands import descendants, hearts_json, is_alive
from tests.support.waiting import until

ROW_KEYS = {"rank", "bot", "owner", "version", "elo", "low", "high", "games"}


@pytest.mark.slow
def test_the_demo_ranks_steady_clearly_above_random():
    result = hearts_json("demo", "--games", 200, "--port", 0, "--web-port", 0)
    rows = {row["bot"]: row for row in result["standings"]}
    assert result["games"] == 200 and all(row.keys() >= ROW_KEYS for row in rows.values())
    assert rows["house:steady"]["low"] > rows["house:random"]["high"]
    assert rows["house:steady"]["rank"] < rows["house:random"]["rank"] and rows["counter"]["games"] > 0


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
@pytest.mark.slow
def test_the_demo_leaves_no_process_behind(processes, ending, tmp_path):
    if ending == signal.SIGKILL and sys.platform != "linux":
        pytest.skip("only Linux can tie a process to its parent")
    demo = processes.start("demo", "--json", "--port", 0, "--web-port", 0, env={"TMPDIR": str(tmp_path)})
    demo.expect(lambda: "http://127.0.0.1:" in demo.stderr)
    children = descendants(demo.pid)
    demo.signal(ending)
    demo.ends(0 if ending == signal.SIGINT else -ending)
    until(lambda: not any(map(is_alive, children)))
    assert len(children) >= 3 and (ending == signal.SIGKILL or "standings" in json.loads(demo.stdout))
