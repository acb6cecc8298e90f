"""These measurements show what it costs that each bot has a process. The baseline is a release that gave none one."""

import json
import subprocess
import tempfile
from pathlib import Path

from tests.benchmarks.speed.local import timed
from tests.releases.install import TODAY, install
from tests.support.commands import EXAMPLES

ONE_PROCESS = "0.1.0"
# For each, these are the command's arguments, and the games that take that release about a second.
COMMANDS = {
    "one bot": ("play a --seed 1 --games", 150),
    "four seats": ("play a a a a --seed 1 --games", 200),
    "two compared": ("compare a b --seed 1 --margin 0 --max-games", 250),
    "four bots": ("play a b c d --seed 1 --games", 50),
}


def beside_one_process(seconds):
    """This function times whole commands, start-up included, on copies of the starter bot."""
    figures, versions = {}, (TODAY, install(ONE_PROCESS))
    with tempfile.TemporaryDirectory() as folder:
        for name in "abcd":
            Path(folder, name).mkdir()
            Path(folder, name, "bot.py").write_bytes((EXAMPLES / "starter.py").read_bytes())
        for name, (arguments, rate) in COMMANDS.items():
            for version in versions:
                command = [version.hearts, *arguments.split(), str(int(rate * seconds)), "--json"]
                output, took = timed(lambda: subprocess.check_output(command, cwd=folder))  # noqa: B023
                games = json.loads(output)["games"]
                figures[f"{name} {version.name}"] = (games if isinstance(games, int) else len(games)) / took
    return figures
