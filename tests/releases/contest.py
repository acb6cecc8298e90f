"""This module holds a small contest that uses every command and HTTP route of a server, and notes their answers."""

import csv
import io
import json
import re
import zipfile
from dataclasses import dataclass
from datetime import UTC, datetime
from urllib.parse import urlsplit

from tests.releases.users import SLOW_CLOCK, User, spare_port, write_bots

# These commands need no server, so `test_at_home.py` runs them.
AT_HOME = {"new", "proto", "play", "compare", "check", "verify", "replay", "debug", "referee", "demo"}
LADDER = ("--ladder", "cs101")
UPLOADS = {"sdk_bot", "by hand"}
ROSTER = """Name,Student ID,Email
Ada Lovelace,00101,ada@example.edu
José Ñúñez,00102,jose@example.edu
山田 太郎,00103,taro@example.edu
Late Larry,00104,larry@example.edu
Banned Bob,00105,bob@example.edu
Revoked Rita,00106,rita@example.edu
"""


@dataclass
class Contest:
    """A `Contest` has ended. Its server used `port`, and its files are in the folder of `organiser`.

    `people` holds the roster's accounts with their tokens and invites, by student id. `routes` are the site's.
    """

    organiser: User
    port: int
    people: dict
    routes: list

    @property
    def answers(self):
        return self.organiser.answers


def organiser_in(installation, folder):
    """This function returns a user whose `hearts admin` commands go to the server that runs on the folder `data`."""
    organiser = User(installation, folder, "organiser")
    if not (organiser.folder / "hearts-data").is_symlink():
        (organiser.folder / "hearts-data").symlink_to("data")
    return organiser


def hold_contest(commands, server, folder, routes):
    """This function runs the contest with the commands of one installation and the server of another, or the same."""
    organiser, port = organiser_in(commands, folder), spare_port()
    operator = User(server, folder)
    operator.answers = organiser.answers
    write_bots(organiser.folder)
    with operator.serve("--advertise", f"127.0.0.1:{port}", port=port) as node:
        people = _let_people_in(organiser, node)
        _enter_bots(organiser, node, people)
        _hold_finals(organiser, node, people["00101"]["token"])
        _watch(organiser, node)
        contest = Contest(organiser, port, people, routes)
        organiser.answers["the site"] = [read_site(node, contest)]
    return contest


def _let_people_in(organiser, node):
    rules = ("--players", 3, "--jack-of-diamonds", "--target", 20, *SLOW_CLOCK)
    limits = ("--private", "--bots-per-owner", 3, "--full-speed-games", 4, "--house", "house:low")
    organiser.ask("admin create", "cs101", *rules, *limits)
    organiser.ask("admin ladder", "--queen-waits", "--target", 10, *SLOW_CLOCK)
    (organiser.folder / "class.csv").write_text(ROSTER, encoding="utf-8")
    owners = organiser.ask("admin roster", "class.csv", "--output", "invites.csv", *LADDER)["owners"]
    organiser.answers["invites.csv"] = _rows((organiser.folder / "invites.csv").read_bytes())
    people = {owner["student_id"]: owner for owner in owners}
    # A ladder with no roster grades everyone, so only a person of another ladder shows that its roster was kept.
    (organiser.folder / "club.csv").write_text("Name,Student ID\nOther Olga,00201\n")
    organiser.ask("admin roster", "club.csv", "--ladder", "main")
    organiser.ask("admin joining", "--code", "sesame")
    organiser.other("ada").ask("login", people["00101"]["invite"])
    organiser.other("ada").ask("alias", "Queen Dodger")
    organiser.ask("admin alias", "Taro", "--owner", "00103")
    people["00104"] |= organiser.ask("admin token", "00104", *LADDER)
    organiser.ask("admin revoke", "00106")
    organiser.other("guest").ask("join", "guest", "--server", node.grpc, "--code", "sesame")
    organiser.other("guest").ask("token --new")
    return people


def _enter_bots(organiser, node, people):
    ada = organiser.other("ada")
    assert ada.ask("submit", "sdk_bot.py")["accepted"]
    assert ada.ask("submit", "sdk_bot.py?second=yes")["version_number"] == 2
    ada.ask("rollback", "sdk_bot")
    organiser.ask("admin rollback", "sdk_bot", 2, "--owner", "00101", *LADDER)
    assert organiser.ask("admin submit", "grpc_bot", "--owner", "00102", *LADDER)["accepted"]
    # This author has no saved login. Their bot makes a fault in each game, which gives the records and logs an entry.
    variables = {"HEARTS_SERVER": node.grpc, "HEARTS_TOKEN": people["00103"]["token"], "HEARTS_LADDER": "cs101"}
    taro = organiser.other("taro", **variables)
    assert "running_elo" in taro.ask("connect", "sdk_bot.py?faults=1", "--name", "careless", "--games", 3)
    taro.ask("logs", "careless")
    taro.ask("retire", "careless")
    organiser.ask("admin retire", "careless", "--owner", "00103", *LADDER)
    organiser.ask("admin disqualify", "00103", *LADDER)
    organiser.ask("admin ban", "00105")
    assert "running_elo" in organiser.other("guest").ask("connect", "sdk_bot.py?faults=3", "--games", 1)

    def uploads_have_played():
        rows = node.json("/api/standings?ladder=cs101", people["00101"]["token"])["standings"]
        return {row["bot"] for row in rows if row["games"] >= 4} >= UPLOADS

    node.expect(uploads_have_played)


def _hold_finals(organiser, node, token):
    organiser.ask("admin deadline", "now", *LADDER)
    extension = f"{datetime.now(UTC).year + 2}-01-17"
    organiser.ask("admin deadline", extension, "--zone", "Europe/Berlin", "--owner", "00104", *LADDER)
    organiser.ask("admin finals plan", "--games", 3, *LADDER)
    organiser.ask("admin finals start", "--games", 3000, "--name", "too-long", *LADDER)
    node.expect(lambda: node.json("/api/standings?ladder=too-long", token)["games"])  # The export then has a record.
    assert organiser.ask("admin finals cancel", *LADDER)["state"] == "cancelled"
    # A bot's chart gets its first point after five games.
    organiser.ask("admin finals start", "--games", 6, *LADDER)
    assert organiser.ask("admin finals status", "--wait", *LADDER)["state"] == "ended"
    organiser.ask("admin rebuild", *LADDER)
    organiser.ask("admin status")
    organiser.ask("admin backup", "contest.gz")
    organiser.ask("admin restore", "contest.gz", "--data", "restored")


def _watch(organiser, node):
    read_with_commands(organiser)
    ada = organiser.other("ada")
    organiser.answers["ladder.csv"] = _rows(ada.text("ladder", "--csv").encode())
    ada.ask("hosting")
    ada.ask("ladder")
    ada.ask("logs", "sdk_bot")
    organiser.ask("admin versions", "--owner", "00102", *LADDER)
    with ada.background("ladder --watch"):
        pass


def read_with_commands(organiser):
    """This function returns all that the commands show of the contest's data. It changes none of that data."""
    ada = organiser.other("ada")
    for name in ("records.jsonl", "export.zip"):
        (organiser.folder / name).unlink(missing_ok=True)
    seen = {
        "ladders": organiser.ask("admin ladders"),
        "owners": organiser.ask("admin owners"),
        "joining": organiser.ask("admin joining"),
        "deadlines": organiser.ask("admin deadline", *LADDER),
        "standings": organiser.ask("admin standings", *LADDER),
        "finals": organiser.ask("admin finals status", *LADDER),
        "grades": organiser.ask("admin grades", *LADDER),
        "logs": organiser.ask("admin logs", "--owner", "00101", *LADDER),
        "login": ada.ask("login"),
        "versions": ada.ask("versions"),
        "games": ada.ask("games"),
        "records": ada.ask("records", "--output", "records.jsonl"),
    }
    organiser.ask("admin export", "export.zip", *LADDER)
    with zipfile.ZipFile(organiser.folder / "export.zip") as archive:
        seen["export"] = {name: _parsed(name, archive.read(name)) for name in archive.namelist()}
    organiser.answers["export.zip"] = [seen["export"]]
    return seen


def read_site(node, contest):
    """This function returns the status, media type and content of each route, with some parameters and refusals."""
    token, finals = contest.people["00101"]["token"], "ladder=cs101-finals"
    (bot,) = [row for row in node.json(f"/api/standings?{finals}", token)["standings"] if row["bot"] == "sdk_bot"]
    (forfeited, *_) = node.json("/api/games")["games"]
    node.expect(lambda: node.json(f"/api/bots/{bot['bot_id']}?{finals}", token)["history"])
    names = {"bot": bot["bot_id"], "game": forfeited["game_id"], "path": "hearts_arena/v1/cards.proto"}
    seen = {}
    for route in contest.routes:
        path = re.sub(r"\{(\w+)[^}]*\}", lambda found: names[found[1]], route)
        seen[route] = _page(node, path if "{game}" in route else f"{path}?{finals}", token)
        assert seen[route]["status"] == 200, (route, seen[route])
    first = node.json(f"/api/games?{finals}&page_size=1", token)
    second = node.json(f"/api/games?{finals}&page_size=1&page_token={first['next_page_token']}", token)
    assert len(first["games"]) == len(second["games"]) == 1 and first["games"] != second["games"]
    link = urlsplit(contest.answers["admin create"][0]["link"])
    seen["a private link"] = _page(node, f"/api/standings?{link.query}")
    (own,) = [row for row in seen["a private link"]["json"]["standings"] if row["bot"] == "sdk_bot"]
    assert node.json(f"/api/bots/{own['bot_id']}?{link.query}&version=1")["version"]["version_number"] == 1
    # Whoever forfeits comes last.
    (loser,) = [seat for seat in forfeited["seats"] if seat["forfeited"]]
    seen["losses"] = _page(node, f"/api/bots/{loser['bot_id']}/games?only=losses")
    seen["a private ladder"] = _page(node, f"/api/standings?{finals}")
    seen["an unknown game"] = _page(node, "/api/games/none")
    return seen


def _page(node, path, token=""):
    status, media_type, body = node.get(path, token)
    # As keys, the status and the media type are compared even where values are not.
    page = {"status": status, f"{status} {media_type}": True}
    if path.startswith("/api/"):
        page["json"] = json.loads(body)
    elif path.startswith("/metrics"):
        page["metrics"] = dict.fromkeys(re.findall(r"^# TYPE (hearts_.*)", body.decode(), re.MULTILINE), True)
    return page


def _rows(content):
    return list(csv.DictReader(io.StringIO(content.decode("utf-8-sig"))))


def _parsed(name, content):
    if name.endswith(".csv"):
        return _rows(content)
    if name.endswith(".jsonl"):
        return [json.loads(line) for line in content.splitlines()]
    return json.loads(content) if name.endswith(".json") else content.decode()
