"""These tests cover how `hearts admin` finds its server and its token."""

from pathlib import Path

import pytest

from hearts_arena.client.endpoint import Endpoint
from hearts_server.cli.support import logins
from tests.support.commands import hearts, hearts_json, refusal


@pytest.mark.slow
def test_admin_finds_its_token_and_keeps_it_from_other_contests(processes):
    node = processes.serve("--no-uploads")
    owner = hearts_json("join", "ada", "--server", node.grpc)["token"]
    logins.save(Endpoint("someone-elses.invalid:1", "theirs"), "ada")
    changed = hearts_json("admin", "ladder", "--data", "data", "--records-kept", 7, env={"HEARTS_TOKEN": owner})
    assert (changed["name"], changed["full_speed_games"], changed["records_kept"]) == ("main", 5000, 7)
    token = Path("data/admin-token").read_text().strip()
    assert "Every number is the same" in hearts("admin", "rebuild", "--token", token).stdout
    assert "that is an owner's token" in refusal("admin", "rebuild", "--token", owner)
    assert "name the server's data folder with --data" in refusal("admin", "rebuild")
    for arguments in (["ladder", "--ladder"], ["revoke"], ["deadline", "--owner"]):
        assert "udcff" in refusal("admin", *arguments, "not text \udcff", "--data", "data")
