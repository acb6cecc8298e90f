import os
import re
from pathlib import Path

import pytest

from tests.support.commands import hearts, hearts_json, write_bot
from tests.support.relay import Relay

KBIT_256 = 32_000


@pytest.mark.slow
@pytest.mark.sandbox
def test_an_upload_and_a_download_get_through_and_a_bot_on_the_same_link_plays_on(processes):
    node = processes.serve()
    hearts("admin", "ladder", "--target", 25, "--data", "data")
    write_bot("heavy/bot.py")
    Path("heavy/weights").write_bytes(os.urandom(2 << 20))
    with Relay(node.grpc, KBIT_256) as link:
        hearts("join", "ada", "--server", link.address)
        bot = processes.start("connect", "house:low", "--tables", 2, "--json")
        sent = hearts("submit", "heavy")
        assert "Accepted" in sent.stdout and len(re.findall(r"Uploading: .* of 2 MiB", sent.stderr)) > 3
        assert len(bot.stderr.splitlines()) == 1, "it had more to say than its welcome"
        bot.signal()
        games = bot.ends().json_lines
        assert games and not any(any(game["faults"]) for game in games)
        hearts("retire", "heavy")
        link.bytes_per_second = 3 * KBIT_256  # One message still takes twice as long as a ping may.
        assert hearts_json("admin", "backup", "copy.gz", "--data", "data", "--server", link.address)["bytes"] > 2 << 20
