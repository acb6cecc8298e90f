"""This module runs the `hearts` command as a user would: in a process of its own."""

import json
import os
import signal
import subprocess
import sys
import textwrap
from pathlib import Path

from hearts_arena.processes.child import Child
from hearts_server.system.installation import HEARTS
from tests.support.waiting import until

ROOT = Path(__file__).resolve().parents[2]
EXAMPLES = ROOT / "examples"


def hearts(*arguments, status=0, input="", env=None, encoding="utf-8", cwd=None, within=()):
    """`within` is a command that runs the rest of its line, as `nsenter` does. A `status` of None takes any."""
    done = subprocess.run(
        [*within, *HEARTS, *map(str, arguments)],
        input=input,
        capture_output=True,
        encoding=encoding,
        env={**os.environ, "PYTHONIOENCODING": encoding, **(env or {})},
        cwd=cwd,
        timeout=170,
        check=False,
    )
    assert status in (None, done.returncode), f"exit status {done.returncode}\n{done.stdout}\n{done.stderr}"
    return done


def hearts_json(*arguments, **options):
    return json.loads(hearts(*arguments, "--json", **options).stdout)


def refusal(*arguments, status=1, **options):
    """This function returns what a command that must fail says, which is never our own traceback."""
    message = hearts(*arguments, status=status, **options).stderr
    assert "hearts_server/" not in message, message
    return message


def write_bot(path, play="return view.legal[0]", pass_cards="return view.hand[-3:]", top="", members=""):
    """This function writes a bot file from the bodies of its methods."""

    def indented(text, depth):
        return textwrap.indent(textwrap.dedent(text).strip("\n"), "    " * depth)

    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(
        f"from hearts_arena import Bot\n{indented(top, 0)}\n\nclass MyBot(Bot):\n{indented(members, 1)}\n"
        f"    def pass_cards(self, view):\n{indented(pass_cards, 2)}\n"
        f"    def play(self, view):\n{indented(play, 2)}\n",
        encoding="utf-8",
    )
    return path


def descendants(pid):
    """This function returns the ids of all live processes below one."""
    listing = subprocess.run(["ps", "-A", "-o", "pid=,ppid="], capture_output=True, text=True, check=True).stdout
    pairs = [tuple(map(int, line.split())) for line in listing.splitlines()]
    found = [pid]
    for parent in found:
        found += [child for child, its_parent in pairs if its_parent == parent]
    return found[1:]


def own_descendants():
    """This function leaves out the `ps` that found them."""
    return set(filter(is_alive, descendants(os.getpid())))


def is_alive(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True, check=False).stdout
    return bool(state.strip()) and not state.strip().startswith("Z")


class Running:
    def __init__(self, command, logs, env):
        self._out, self._err = logs.with_suffix(".out"), logs.with_suffix(".err")
        with self._out.open("wb") as out, self._err.open("wb") as err:
            self.process = Child(command, stdout=out, stderr=err, env={**os.environ, **(env or {})})
        self.pid = self.process.pid

    @property
    def stdout(self):
        return self._out.read_text(errors="replace")

    @property
    def stderr(self):
        return self._err.read_text(errors="replace")

    @property
    def json_lines(self):
        return [json.loads(line) for line in self.stdout.split("\n")[:-1]]

    def expect(self, condition):
        """This method waits for a condition, and fails at once if the process ends first."""

        def holds():
            ended = self.process.poll() is not None
            value = condition()
            assert value or not ended, f"it ended with status {self.process.returncode}\n{self.stdout}\n{self.stderr}"
            return value

        return until(holds)

    def ready(self):
        """This method returns the first line of `serve --json` or `referee --json`."""
        return self.expect(lambda: self.json_lines)[0]

    def signal(self, number=signal.SIGINT):
        self.process.send_signal(number)

    def ends(self, status=0):
        assert self.process.wait(120) == status, f"{self.stdout}\n{self.stderr}"
        return self


class Processes:
    def __init__(self, folder, hearts=HEARTS):
        self._folder = folder
        self.hearts = hearts
        self._started = []

    def start(self, *arguments, env=None, hearts=None):
        command = [*(hearts or self.hearts), *map(str, arguments)]
        self._started.append(Running(command, self._folder / f"process-{len(self._started)}", env))
        return self._started[-1]

    def serve(self, *arguments, port=0, **options):
        """This method starts a node, which gets `grpc` and `web`. Its Redis is private unless `--redis` is given."""
        data = self._folder / "data"
        node = self.start("serve", "--data", data, "--port", port, "--web-port", 0, "--json", *arguments, **options)
        node.grpc, node.web = node.ready()["grpc"], node.ready()["web"]
        return node

    def referee(self, *arguments, port=0, **options):
        referee = self.start("referee", "--port", port, "--json", *arguments, **options)
        referee.grpc = referee.ready()["grpc"]
        return referee

    def stop_all(self):
        for running in reversed(self._started):
            running.process.stop()


def python_says(code, *, without=(), **variables):
    """This function runs code in a new Python that lacks the modules `without`, and returns what it prints."""
    code = f"import sys; sys.modules.update(dict.fromkeys({without!r}))\n{textwrap.dedent(code)}"
    environment = os.environ | {"PYTHONPATH": str(ROOT)} | variables
    done = subprocess.run([sys.executable, "-c", code], env=environment, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return done.stdout
