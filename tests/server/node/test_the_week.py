"""This test follows the organiser's guide from start to finish, with a class of twelve."""

import csv
import json
import re
import shlex
import socket
import zipfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from itertools import combinations
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import urlopen

import pytest

from hearts_arena import read_records
from tests.support.commands import ROOT, hearts, hearts_json, refusal, write_bot
from tests.support.uploads import needs_sandbox
from tests.support.waiting import until

NAMES = [
    *("Ada Lovelace", "Wei Chen", "Wei Chen", "José Ñúñez", "Мария Иванова", "محمد علي"),
    *("=SUM(A1)", "山田 太郎", "O'Brien, Pat", "Zoë Müller", "Late Larry", "Never Nora"),
]
IDS = [f"00{number}" for number in range(101, 113)]
LADDER = ("--ladder", "cs101")


class Guide:
    """This class runs the guide's commands in their order."""

    def __init__(self, changes):
        text = (ROOT / "docs/contest.md").read_text(encoding="utf-8")
        self.lines = [
            line for block in re.findall(r"^```sh\n(.*?)^```", text, re.M | re.S) for line in block.splitlines()
        ]
        self.changes = changes

    def next(self):
        line = self.lines.pop(0)
        for old, new in self.changes.items():
            line = line.replace(old, new)
        program, *arguments = shlex.split(line, comments=True)
        assert program == "hearts"
        return arguments

    def run_through(self, last, **options):
        """This method runs up to the first command that holds `last`, and returns what they all said."""
        said = ""
        while True:
            is_last = last in self.lines[0]
            said += hearts(*self.next(), **options).stdout
            if is_last:
                return said


def table_in(path):
    with Path(path).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def home_of(number):
    return {"HEARTS_CONFIG": str(Path(f"home-{number}").resolve())}


@needs_sandbox
@pytest.mark.timeout(400)
@pytest.mark.slow
def test_the_whole_week(processes):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    next_year = datetime.now(UTC).year + 1
    guide = Guide(
        {
            "0.0.0.0": f"127.0.0.1 --port {port} --web-port 0 --json",
            "YOUR-MACHINE:50051": f"127.0.0.1:{port}",
            "--bots-per-owner 2": "--bots-per-owner 2 --target 30 --full-speed-games 8",
            "2027-": f"{next_year}-",
            "--games 400": "--games 18",
        }
    )
    serve = guide.next()
    node = processes.start(*serve)
    web = node.ready()["web"]

    # The ladder and the class.
    with Path("class.csv").open("w", encoding="utf-8-sig", newline="") as file:
        people = [(name, id_, f"s{id_}@example.edu") for name, id_ in zip(NAMES, IDS, strict=True)]
        csv.writer(file, delimiter=";").writerows([["CS101, spring"], [], ["Name", "Student ID", "Email"], *people])
    said = guide.run_through("joining --closed")
    link = re.search(r"Private link +(\S+)", said)[1]
    assert "12 new" in said and "nobody join" in refusal("join", "eve", "--server", f"127.0.0.1:{port}")
    invites = [row["login"].split()[-1] for row in table_in("invites.csv")]
    assert all(re.fullmatch(r"[\w-]+", invite) for invite in invites) and len(set(invites)) == 12
    guide.changes["INVITE"] = invites[0]
    said = guide.run_through("alias", env=home_of(0))
    assert "as Ada Lovelace" in said and "25 ms for each move" in said and "Accepted: mybot version 1" in said
    assert "only uploads" in refusal("connect", "mybot", env=home_of(0))

    def enter(number):
        hearts("login", invites[number], env=home_of(number))
        if number not in (2, 10):
            bot = write_bot(f"{number}/bot.py", f"return {'min' if number % 2 else 'max'}(view.legal)  # {number}")
            hearts("submit", bot, env=home_of(number))

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(enter, range(1, 11)))
    write_bot("their-bot.py")
    guide.run_through("backup")
    assert "does not know that token" in refusal("versions", env=home_of(1))
    assert "For cs101, give --ladder" in hearts("admin", "deadline").stderr
    assert "00102, 00103" in refusal("admin", "ban", "Wei Chen")

    # The deadline freezes one ladder.
    assert f"{next_year}-01-15 17:00 Europe/Berlin (UTC+01:00)" in guide.run_through("deadline now")
    late = write_bot("late.py")
    assert "deadline of the ladder cs101 passed" in refusal("submit", late, env=home_of(10))
    assert hearts_json("submit", late, "--ladder", "main", env=home_of(10))["accepted"]
    hearts("retire", "late", "--ladder", "main", env=home_of(10))
    assert hearts_json("submit", late, "--name", "bot", env=home_of(3))["version_number"] == 2
    guide.run_through("ban")
    assert "banned" in refusal("versions", env=home_of(5))

    # Finals, across a crash.
    assert "8 entries" in guide.run_through("finals start")
    until(lambda: hearts_json("admin", "finals", "status", *LADDER)["played"])
    node.signal(9)
    node.ends(-9)
    new_web = processes.start(*serve).ready()["web"]
    assert "too close to call" in guide.run_through("finals status")
    guide.run_through("export")
    assert not guide.lines

    grades = {row["student_id"]: row for row in table_in("grades.csv")}
    assert Path("grades.csv").read_bytes().startswith(b"\xef\xbb\xbfname,")
    assert [grades[id_]["name"] for id_ in IDS] == [f"'{name}" if name[0] == "=" else name for name in NAMES]
    statuses = ["ranked"] * 4 + ["disqualified", "banned"] + ["ranked"] * 4 + ["no entry"] * 2
    assert [grades[id_]["status"] for id_ in IDS] == statuses
    for row in (row for row in grades.values() if row["status"] == "ranked"):
        assert int(row["low"]) < int(row["elo"]) < int(row["high"]) and (row["games"], row["faults"]) == ("20", "0")
        assert int(row["best_rank"]) <= int(row["rank"]) <= int(row["worst_rank"])
        assert row["beat_house_steady"] in ("no", "too close")

    with zipfile.ZipFile("cs101.zip") as archive:
        archive.extractall("export")
    assert Path("export/code/00104-José-Ñúñez/late.py").read_text() == late.read_text()
    assert len(json.loads(Path("export/entries.json").read_text())["entries"]) == 8
    assert sorted(path.parent.name[:5] for path in Path("export/barred").glob("*/bot.py")) == ["00105", "00106"]
    assert next(read_records("export/records/cs101.jsonl"))
    games = [[seat.version_id for seat in game.seats] for game in read_records("export/records/cs101-finals.jsonl")]
    assert len(games) == 55 and set(Counter(each for game in games for each in enumerate(game)).values()) == {5}
    assert set(Counter(pair for game in games for pair in combinations(sorted(game), 2)).values()) <= {5, 6, 7}
    hearts("verify", "export/records/cs101-finals.jsonl")

    # What the public can see.
    link = link.replace(web, new_web).replace("cs101", "cs101-finals")
    with urlopen(link) as response:
        shown = response.read().decode() + Path("export/records/cs101-finals.jsonl").read_text()
    assert "Queen Dodger" in shown and "These finals have ended" in shown
    assert not any(secret in shown for secret in ("Ada Lovelace", "example.edu", '"00101', ">00101"))
    with pytest.raises(HTTPError, match="403"):
        urlopen(link.partition("&")[0])
