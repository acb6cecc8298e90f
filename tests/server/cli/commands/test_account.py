"""These tests cover `hearts login`, `join` and `token`, and which login the other commands use."""

import json
from pathlib import Path

import pytest

from hearts_server.core.invite import Invite
from tests.support.certificates import certificate
from tests.support.commands import hearts, hearts_json, refusal
from tests.support.waiting import until


@pytest.mark.slow
def test_an_invite_carries_the_ladder_and_pins_the_certificate(processes, tmp_path):
    pem, key = certificate(tmp_path)
    node, admin = processes.serve("--tls-cert", pem, "--tls-key", key), ("--data", "data", "--ca", pem)
    hearts("admin", "create", "cup", "--players", 3, "--no-passing", "--target", 1, "--allowance", 7, *admin)
    Path("class.csv").write_text("name,id\nAda,1\n")
    (ada,) = hearts_json("admin", "roster", "class.csv", "--ladder", "cup", *admin)["owners"]
    assert ada["owner"] == "Ada" and not Path("invites.csv").exists()
    forged = Invite(node.grpc, ada["token"], "cup", "0" * 64)
    assert "token was not sent" in refusal("login", forged)
    hearts("login", ada["invite"])
    assert hearts_json("ladder")["ladder"] == "cup"
    hearts("play", "--ladder", "cup", "--bank", 3, "--record", "game.jsonl")
    record = json.loads(Path("game.jsonl").read_text())
    assert (len(record["seats"]), record["rules"]["passing"], record["allowance"], record["bank"]) == (3, False, 7, 3)
    assert len(hearts_json("play", env={"HEARTS_LADDER": "cup"})["games"][0]["seats"]) == 4


@pytest.mark.slow
def test_an_earlier_login_can_be_taken_up_again(processes):
    node = processes.serve("--no-uploads")
    hearts("join", "ada", "--server", node.grpc)
    assert "earlier login: ada" in hearts("join", "bob").stdout
    assert "--new" in refusal("token", status=2)
    assert hearts_json("login", "ADA")["owner"] == hearts_json("token", "--new")["owner"] == "ada"
    assert "web site's port" in refusal("ladder", "--server", node.web.removeprefix("http://"))


@pytest.mark.slow
def test_flags_beat_the_environment_which_beats_the_saved_login(processes):
    node = processes.serve("--no-uploads")
    tokens = {name: hearts_json("join", name, "--server", node.grpc)["token"] for name in ("flag", "env", "saved")}
    play, env = ("connect", "house:low", "--games", 1, "--name"), {"HEARTS_TOKEN": tokens["env"]}
    hearts(*play, "flag", "--token", tokens["flag"], env=env)
    hearts(*play, "env", env=env)
    hearts(*play, "saved")
    rows = until(lambda: (found := hearts_json("ladder"))["games"] == 3 and found)["standings"]
    assert {row["bot"]: row["owner"] for row in rows if row["owner"] != "house"} == {name: name for name in tokens}
