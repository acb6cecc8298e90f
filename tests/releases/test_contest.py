"""These tests check a server: that a release's commands can use today's, and that today's opens a release's data."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from tests.releases.comparing import assert_same_keys, assert_same_values
from tests.releases.contest import AT_HOME, LADDER, UPLOADS, hold_contest, organiser_in, read_site, read_with_commands
from tests.releases.install import TODAY
from tests.releases.users import User, routes_of, write_bots
from tests.support.uploads import needs_sandbox

pytestmark = [pytest.mark.slow, pytest.mark.timeout(900), pytest.mark.xdist_group("releases-contest"), needs_sandbox]


@pytest.fixture(scope="module")
def old_contest(release, tmp_path_factory):
    """This fixture is the contest as the release holds it by itself."""
    user = User(release, tmp_path_factory.mktemp("routes"))
    routes = routes_of(user, "serve", "--port", 0, "--web-port", 0, "--no-uploads")
    return hold_contest(release, release, tmp_path_factory.mktemp("contest"), routes)


def test_the_contest_uses_every_command_of_the_release(release, old_contest, tmp_path):
    commands = User(release, tmp_path).program("list_commands.py")
    with_json = {name.removeprefix("hearts ") for name, command in commands.items() if "--json" in command["offers"]}
    assert len(with_json) > 50
    assert with_json - AT_HOME - old_contest.organiser.commands_asked == set()


def serve(organiser, contest, *flags):
    """This function starts a node at the address that the contest's invites and saved logins name."""
    return organiser.serve("--advertise", f"127.0.0.1:{contest.port}", *flags, port=contest.port)


def read_everything(organiser, node, contest):
    return {"commands": read_with_commands(organiser), "site": read_site(node, contest)}


def with_uploads_offline(value):
    """This function corrects the release, which calls an upload online though no node can run it."""
    if isinstance(value, list):
        return list(map(with_uploads_offline, value))
    if not isinstance(value, dict):
        return value
    correction = {"online": False} if value.get("online") and value["bot"] in UPLOADS else {}
    return {key: with_uploads_offline(part) for key, part in value.items()} | correction


@pytest.fixture(scope="module")
def left_behind(release, old_contest):
    """This fixture has the `folder` with the release's data and backup, and all that the release `showed` of them."""
    organiser = organiser_in(release, old_contest.organiser.folder)
    # Without uploads no game is played, so the data stays as it is shown.
    with serve(organiser, old_contest, "--no-uploads") as node:
        showed = read_everything(organiser, node, old_contest)
        organiser.ask("admin backup", "final.gz")
    return SimpleNamespace(folder=organiser.folder, showed=showed)


@pytest.mark.parametrize("source", ["data folder", "backup"])
def test_what_a_release_stored_opens_whole_and_play_goes_on(old_contest, left_behind, tmp_path, source):
    organiser = organiser_in(TODAY, tmp_path)
    shutil.copytree(left_behind.folder / "logins-of-ada", tmp_path / "logins-of-ada")
    if source == "backup":
        organiser.ask("admin restore", left_behind.folder / "final.gz", "--data", "data")
        # The old token must go on working, so it takes the place of the new folder's own.
        shutil.copy(left_behind.folder / "data/admin-token", tmp_path / "data")
    else:
        shutil.copytree(left_behind.folder / "data", tmp_path / "data")
    with serve(organiser, old_contest, "--no-uploads") as node:
        # A link holds the node's web port. `read_site` checks that the key of the old link still works.
        shown = read_everything(organiser, node, old_contest)
        # The protocol has gained this file, and must have lost none.
        shown["site"]["/api/server"]["json"]["protos"].remove("/proto/hearts_arena/v1/course.proto")
        assert_same_values(with_uploads_offline(left_behind.showed), shown, ignored={"link"})
        online = {row["bot"]: row["online"] for row in shown["commands"]["standings"]["standings"]}
        assert not any(online[bot] for bot in UPLOADS)
        assert organiser.ask("admin rebuild", *LADDER)["corrected"] == 0
    write_bots(tmp_path)
    with serve(organiser, old_contest) as node:
        check_that_play_goes_on(organiser, node, old_contest.people, left_behind.showed["commands"])


def check_that_play_goes_on(organiser, node, people, showed):
    assert "deadline" in organiser.other("ada").refusal("submit", "sdk_bot.py?third=yes")
    assert "banned" in organiser.other("bob").refusal("login", people["00105"]["invite"])
    assert "token" in organiser.other("rita").refusal("login", people["00106"]["invite"])
    # Larry has an extension, and an invite that he has never used.
    larry = organiser.other("larry")
    assert larry.ask("login", people["00104"]["invite"])["owner"] == "Late Larry"
    assert "running_elo" in larry.ask("connect", "sdk_bot.py", "--name", "late", "--games", 1)
    organiser.ask("admin ladder", "--full-speed-games", 1000, *LADDER)
    uploads = {row["version_id"] for row in showed["standings"]["standings"] if row["bot"] in UPLOADS}
    assert len(uploads) == len(UPLOADS)

    def new_seats_of_uploads():
        page = node.json("/api/games?ladder=cs101&page_size=200", people["00101"]["token"])
        games = page["games"][: page["total"] - showed["games"]["total"]]
        seats = [seat for game in games for seat in game["seats"] if seat["version_id"] in uploads]
        return {seat["version_id"] for seat in seats} == uploads and seats

    assert not any(seat["faults"] or seat["forfeited"] for seat in node.expect(new_seats_of_uploads))


@pytest.fixture(scope="module")
def contests_today(release, old_contest, tmp_path_factory):
    """This fixture holds two contests on today's server side by side, and has their futures by whose commands ran."""
    with ThreadPoolExecutor() as pool:
        return {
            commands: pool.submit(hold_contest, commands, TODAY, tmp_path_factory.mktemp("contest"), old_contest.routes)
            for commands in (release, TODAY)
        }


def test_the_commands_of_a_release_hold_a_contest_on_todays_server(release, old_contest, contests_today):
    assert_same_keys(old_contest.answers, contests_today[release].result().answers)


def test_todays_commands_and_routes_keep_their_json_keys(old_contest, contests_today):
    assert_same_keys(old_contest.answers, contests_today[TODAY].result().answers)
