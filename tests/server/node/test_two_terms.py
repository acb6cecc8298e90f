"""This test follows the organiser's guide from start to finish, through two terms on one server."""

import csv
import gzip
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
from urllib.request import Request, urlopen

import pytest

from hearts_arena import read_records
from hearts_server.core.invite import Invite
from tests.support.commands import ROOT, hearts, hearts_json, refusal, write_bot
from tests.support.uploads import needs_sandbox
from tests.support.waiting import until

NAMES = [
    *("Ada Lovelace", "Wei Chen", "Wei Chen", "José Ñúñez", "Мария Иванова", "محمد علي"),
    *("=SUM(A1)", "山田 太郎", "O'Brien, Pat", "Zoë Müller", "Late Larry", "Never Nora", "Joined Later", "Spring Only"),
]
IDS = [f"00{number}" for number in range(101, 115)]
TEAMS = {8: "Owls", 9: "Owls"}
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
            done = hearts(*self.next(), **options)
            said += done.stdout + done.stderr
            if is_last:
                return said


def table_in(path):
    with Path(path).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def home_of(number):
    return {"HEARTS_CONFIG": str(Path(f"home-{number}").resolve())}


def write_list(path, numbers):
    with Path(path).open("w", encoding="utf-8-sig", newline="") as file:
        people = [(NAMES[n], IDS[n], f"s{IDS[n]}@example.edu", TEAMS.get(n, "")) for n in numbers]
        titles = [["CS101"], [], ["Name", "Student ID", "Email", "Team"]]
        csv.writer(file, delimiter=";").writerows([*titles, *people])


def invites_in(path):
    return {IDS.index(row["student_id"]): row["login"].split()[-1] for row in table_in(path)}


def statuses(**options):
    return {row["student_id"]: row["status"] for row in hearts_json("admin", "progress", **options)["owners"]}


@needs_sandbox
@pytest.mark.slow
@pytest.mark.main_job
def test_two_terms_on_one_server(processes):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    next_year = datetime.now(UTC).year + 1
    guide = Guide(
        {
            "0.0.0.0": f"127.0.0.1 --port {port} --web-port 0 --json",
            "YOUR-MACHINE:50051": f"127.0.0.1:{port}",
            "--preset class": "--preset class --target 30 --full-speed-games 8",
            "2027-": f"{next_year}-",
            "--games 400": "--games 18",
        }
    )
    serve = guide.next()
    node = processes.start(*serve)
    node.ready()

    # The ladder, the class and an assistant, who has no data folder.
    write_list("class.csv", range(12))
    said = guide.run_through("staff Tam")
    assert "12 new" in said and "2 of them are in 1 team" in said
    assert "nobody join" in refusal("join", "eve", "--server", f"127.0.0.1:{port}")
    Path("elsewhere").mkdir()
    tam = {"env": home_of("tam"), "cwd": "elsewhere"}
    assert "as the assistant Tam" in hearts("login", re.search(r"hearts login (\S+)", said)[1], **tam).stdout
    invites = invites_in("invites.csv")
    assert all(re.fullmatch(r"[\w-]+", invite) for invite in invites.values()) and len(set(invites.values())) == 12
    guide.changes["INVITE"] = invites[0]
    said = guide.run_through("alias", env=home_of(0))
    assert all(each in said for each in ("as Ada Lovelace", "Room 2.14", "25 ms for each move", "Accepted: mybot"))
    assert "only uploads" in refusal("connect", "mybot", env=home_of(0))

    def enter(number):
        hearts("login", invites[number], env=home_of(number))
        if number not in (2, 9, 10):
            bot = write_bot(f"{number}/bot.py", f"return {'min' if number % 2 else 'max'}(view.legal)  # {number}")
            hearts("submit", bot, env=home_of(number))

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(enter, range(1, 11)))
    hearts("submit", write_bot("team/bot.py", "return view.legal[-1]"), env=home_of(9))
    assert [each["sent_by"] for each in hearts_json("versions", env=home_of(8))["versions"]] == NAMES[8:10]
    refusal("submit", write_bot("broken.py", top="import torch_nightly"), env=home_of(10))
    write_bot("their-bot.py")
    said = guide.run_through("backup")
    assert "No module named 'torch_nightly'" in said and "Send this line, for the ladder cs101:" in said
    assert list(statuses(**tam).values()).count("playing") == 10
    assert [statuses(**tam)[id_] for id_ in IDS[10:12]] == ["refused", "not started"]
    assert "organiser alone" in refusal("admin", "ban", "00101", **tam)
    assert "does not know that token" in refusal("versions", env=home_of(1))
    assert "For cs101, give --ladder" in hearts("admin", "deadline").stderr
    assert "00102, 00103" in refusal("admin", "ban", "Wei Chen")

    # One joins late, and one drops out.
    write_list("class.csv", [number for number in range(13) if number != 6])
    assert "nothing has changed" in refusal("admin", "drop", "00107", *LADDER, input="n\n")
    said = guide.run_through("drop", input="y\n")
    assert "1 new" in said and "still on the ladder: =SUM(A1) (00107)" in said and "1 upload" in said
    assert "on its roster" in refusal("ladder", env=home_of(6))
    invites |= invites_in("invites-2.csv")
    enter(12)

    # The deadline freezes one ladder.
    assert f"{next_year}-01-15 17:00 Europe/Berlin (UTC+01:00)" in guide.run_through("deadline now")
    late = write_bot("late.py")
    assert "deadline of the ladder cs101 passed" in refusal("submit", late, env=home_of(10))
    assert hearts_json("submit", late, "--ladder", "main", env=home_of(10))["accepted"]
    hearts("retire", "late", "--ladder", "main", env=home_of(10))
    assert hearts_json("submit", late, "--name", "bot", env=home_of(3))["version_number"] == 2
    guide.run_through("ban")
    assert "banned" in refusal("versions", env=home_of(5))

    # Finals, across a crash. An extension lets one student's work come after them.
    said = guide.run_through("finals start")
    assert "7 entries" in said and "of the 8 hours that you gave" in said
    until(lambda: hearts_json("admin", "finals", "status", *LADDER)["played"])
    node.signal(9)
    node.ends(-9)
    web = processes.start(*serve).ready()["web"]
    assert "too close to call" in guide.run_through("finals status")
    hearts("admin", "deadline", f"Jan 20 {next_year} 5pm", "--owner", "00111", **tam)
    hearts("submit", late, env=home_of(10))
    assert "for Late Larry (00111): Their newest work came after the finals" in guide.run_through("export")

    grades = {row["student_id"]: row for row in table_in("grades.csv")}
    assert Path("grades.csv").read_bytes().startswith(b"\xef\xbb\xbfname,")
    assert {id_: row["name"] for id_, row in grades.items()} == {IDS[n]: NAMES[n] for n in range(13) if n != 6}
    unranked = {id_: row["status"] for id_, row in grades.items() if row["status"] != "ranked"}
    assert unranked == {"00105": "disqualified", "00106": "banned", "00111": "no entry", "00112": "no entry"}
    assert [id_ for id_, row in grades.items() if row["note"]] == ["00111"]
    assert len({(grades[id_]["team"], grades[id_]["rank"], grades[id_]["version_number"]) for id_ in IDS[8:10]}) == 1
    for row in (row for row in grades.values() if row["status"] == "ranked"):
        assert int(row["low"]) < int(row["elo"]) < int(row["high"]) and (row["games"], row["faults"]) == ("20", "0")
        assert int(row["best_rank"]) <= int(row["rank"]) <= int(row["worst_rank"])
        assert row["beat_house_steady"] in ("no", "too close")

    with zipfile.ZipFile("cs101.zip") as archive:
        archive.extractall("export")
    assert Path("export/code/00104-José-Ñúñez/late.py").read_text() == late.read_text()
    entries = json.loads(Path("export/entries.json").read_text())["entries"]
    assert len(entries) == 8 and [each["folder"] for each in entries].count("code/team-Owls") == 2
    assert sorted(path.parent.name[:5] for path in Path("export/barred").glob("*/bot.py")) == ["00105", "00106"]
    assert next(read_records("export/records/cs101.jsonl"))
    games = [[seat.version_id for seat in game.seats] for game in read_records("export/records/cs101-finals.jsonl")]
    assert len(games) == 50 and set(Counter(each for game in games for each in enumerate(game)).values()) == {5}
    assert set(Counter(pair for game in games for pair in combinations(sorted(game), 2)).values()) <= {5, 6, 7, 8}
    hearts("verify", "export/records/cs101-finals.jsonl")

    # What a classmate can see, and a stranger cannot.
    page, token = f"{web}/?ladder=cs101-finals", Invite.read(invites[3]).token
    with urlopen(Request(page, headers={"Authorization": f"Bearer {token}"})) as response:
        shown = response.read().decode() + Path("export/records/cs101-finals.jsonl").read_text()
    assert "Queen Dodger" in shown and "These finals have ended" in shown
    assert not any(secret in shown for secret in ("Ada Lovelace", "example.edu", '"00101', ">00101"))
    with pytest.raises(HTTPError, match="403"):
        urlopen(page)

    # The next term has one who returns, and one who is new.
    write_list("spring.csv", [0, 13])
    assert "1 new" in guide.run_through("spring.csv")
    invites |= invites_in("invites-3.csv")
    for number in (0, 13):
        hearts("login", invites[number], env=home_of(number))
        assert hearts_json("submit", late, env=home_of(number))["ladder"] == "cs101-spring"
    for arguments in (["ladder"], ["submit", late]):
        assert "on its roster" in refusal(*arguments, "--ladder", "cs101-spring", env=home_of(3))
    assert "cs101 alone" in refusal("admin", "progress", "--ladder", "cs101-spring", **tam)
    said = guide.run_through("erase", input="yes\n")
    assert not guide.lines
    assert (
        "assistant Tam" in said
        and "Deleted cs101, cs101-finals." in said
        and "山田 太郎 (00108) has been erased" in said
    )
    assert [each["name"] for each in hearts_json("admin", "ladders")["ladders"]] == ["cs101-spring", "main"]
    spring = hearts_json("admin", "progress", "--ladder", "cs101-spring")["owners"]
    assert [(row["status"], len(row["same_files_as"])) for row in spring] == [("playing", 1)] * 2
    assert len(hearts_json("admin", "grades", "--ladder", "cs101-spring")["grades"]) == 2
    hearts("admin", "backup", "spring.gz")
    kept = gzip.decompress(Path("spring.gz").read_bytes()).decode()
    assert "s00109@" in kept and not any(gone in kept for gone in ("s00108@", "Owls"))
