"""This module writes bots that do what real programs do, and line bots. Each works when it is run alone."""

import pickle
import sys
import textwrap
from pathlib import Path

from tests.support.commands import write_bot

_POOL = """
    @classmethod
    def setup(cls, params):
        cls.pool = multiprocessing.get_context(params.get("start", "fork")).Pool(2)
"""
_THREAD = """
    import queue, threading
    questions, answers = queue.Queue(), queue.Queue()
    threading.Thread(target=lambda: [answers.put(cards[0]) for cards in iter(questions.get, None)]).start()
"""
# Like joblib, this library replaces a part of pickle for its own files, which works only if it has the real module.
_LIBRARY = """
    import pickle, sys
    class Reader(pickle._Unpickler):
        dispatch = {**pickle._Unpickler.dispatch, pickle.BUILD[0]: lambda self: self.stack.pop()}
    class Weights:
        first = 0
    def load(path):
        with open(path, "rb") as file:
            found = Reader(file).load()
        assert isinstance(found, sys.modules[__name__].Weights)
        return found
"""

# Each has the parts of its bot.py, and its other files.
REAL_BOTS = {
    "a package named bot": (
        {"top": "from bot.rules import choose", "play": "return choose(view)"},
        {"bot/__init__.py": "", "bot/rules.py": "def choose(view): return view.legal[0]"},
    ),
    "a thread that never ends": ({"top": _THREAD, "play": "questions.put(view.legal)\nreturn answers.get()"}, {}),
    "an event loop": (
        {
            "top": "import asyncio\nasync def first(cards): return cards[0]",
            "play": "return asyncio.run(first(view.legal))",
        },
        {},
    ),
    "a library that pickles": (
        {"top": "import store.files\nMODEL = store.files.load('model')", "play": "return view.legal[MODEL.first]"},
        {"store/__init__.py": "", "store/files.py": _LIBRARY, "model": b"cstore.files\nWeights\n)R}b" + pickle.STOP},
    ),
    "modules named like those of the command": (
        {"top": "import rich, queue, signal", "play": "return view.legal[rich.MINE + queue.MINE + signal.MINE]"},
        {"rich.py": "MINE = 0", "queue.py": "MINE = 0", "signal.py": "MINE = 0"},
    ),
    "arguments and a main block": (
        {"top": "import argparse\nargparse.ArgumentParser().parse_args()\nassert __name__ != '__main__'"},
        {},
    ),
    "a pool of processes": (
        {
            "top": "import multiprocessing\ndef cost(card): return card.id",
            "members": _POOL,
            "play": "return min(zip(self.pool.map(cost, view.legal), view.legal))[1]",
        },
        {},
    ),
}


def write_files(folder, files):
    for name, content in files.items():
        path = Path(folder, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else textwrap.dedent(content).encode())
    return Path(folder)


def write_real_bot(folder, kind):
    parts, files = REAL_BOTS[kind]
    write_bot(Path(folder, "bot.py"), **parts)
    return write_files(folder, files)


def write_line_bot(folder, answer="print('answer', view['id'], *cards, flush=True)", top="", other="pass", toml=""):
    """This function writes a line bot that plays its lowest cards. `answer` and `other` run for each line."""

    def indented(text):
        return textwrap.indent(textwrap.dedent(text).strip("\n"), " " * 8)

    code = (
        f"import os, sys, time\n{textwrap.dedent(top)}\n"
        "for line in sys.stdin:\n"
        "    kind, *words = line.split()\n"
        "    view = dict(word.split('=') for word in words)\n"
        "    if kind in ('pass', 'play'):\n"
        "        cards = view['legal'].split(',')[: 3 if kind == 'pass' else 1]\n"
        f"{indented(answer)}\n    else:\n{indented(other)}\n"
    )
    # -E, because PYTHONUNBUFFERED would hide a missing flush.
    manifest = f'protocol = "lines"\nrun = ["{Path(sys.executable).name}", "-E", "-S", "lines.py"]\n{toml}'
    return write_files(folder, {"lines.py": code, "bot.toml": manifest})


def write_grpc_bot(folder, think="pass", top=""):
    """This function writes a plain gRPC client, which runs `think` for each prompt."""
    code = f"""
        import os, queue, time, grpc
        from hearts_arena.v1 import referee_pb2 as pb, referee_pb2_grpc
        channel = grpc.insecure_channel(os.environ["HEARTS_SERVER"])
        token = [("authorization", "Bearer " + os.environ["HEARTS_TOKEN"])]
        hello = pb.Hello(bot=os.environ["HEARTS_BOT"], capacity=int(os.environ["HEARTS_TABLES"]))
        {top}
        outbox = queue.Queue()
        outbox.put(pb.PlayRequest(hello=hello))
        for response in referee_pb2_grpc.RefereeServiceStub(channel).Play(iter(outbox.get, None), metadata=token):
            answers, prompts = [], [event.prompt for event in response.events if event.HasField("prompt")]
            for prompt in prompts:
                {think}
                cards = prompt.view.legal[: 3 if prompt.decision == pb.DECISION_PASS else 1]
                answers.append(pb.Answer(game_id=prompt.game_id, decision_id=prompt.decision_id, cards=cards))
            outbox.put(pb.PlayRequest(answers=pb.Answers(answers=answers)))
    """
    return write_files(folder, {"client.py": code, "bot.toml": 'run = ["python", "client.py"]'})


def own_faults(result, name):
    """This function returns a bot's faults and forfeits from the JSON of `hearts play`."""
    (bot,) = [bot for bot in result["bots"] if bot["bot"] == name]
    return bot["faults"], bot["forfeits"]
