"""What is run in the sandbox for an upload."""

import json

from hearts_arena.loading.source import BotSource
from hearts_server.hosting.sandbox import BOT_FOLDER
from hearts_server.referee.session import Admission


def command_of(source: BotSource, python: str) -> list[str]:
    """A bare name means a program of the upload's own if it has one, and otherwise one on the sandbox's PATH."""
    assert source.folder is not None
    if not (run := source.manifest.hosted_run or source.manifest.run):
        assert source.script is not None
        return [python, "-P", "-m", "hearts_arena.client.hosted", f"{BOT_FOLDER}/{source.script.name}"]
    program = run[0].replace("\\", "/")
    if program in {path.name for path in source.folder.iterdir() if path.is_file()}:
        program = f"./{program}"
    return [program, *run[1:]]


def environment_of(source: BotSource, admission: Admission, server: str, token: str) -> dict[str, str]:
    """The same variables as a command gets at home."""
    return {
        "HEARTS_SERVER": server,
        "HEARTS_TOKEN": token,
        "HEARTS_BOT": admission.identity.bot,
        "HEARTS_VERSION": admission.identity.version,
        "HEARTS_LADDER": "",
        "HEARTS_TABLES": str(admission.max_capacity),
        "HEARTS_PARAMS": json.dumps(dict(source.params)),
    }
