"""This test follows docs/install.md on a bare Debian, under real systemd, through all that a term can bring."""

import json
import os
import re
import shutil
import time

import pytest

from tests.deploy.debian import Debian, output_of
from tests.support.certificates import certificate
from tests.support.commands import ROOT, write_bot
from tests.support.tools import need
from tests.support.waiting import until

NAME = "hearts.example.org"
REPOSITORY = "/srv/project"
BACKUPS = "/var/backups/hearts"
DAY = 24 * 3600


class Server:
    """A `Server` is the machine as its organiser sees it."""

    def __init__(self, debian):
        self.debian, self.run = debian, debian.run

    def follow(self, heading, page="install.md", downloads=False):
        """This method runs the `sh` blocks of one section of a page, and returns what they print."""
        text = (ROOT / "docs" / page).read_text(encoding="utf-8")
        section = text.partition(f"\n## {heading}\n")[2].partition("\n## ")[0]
        blocks = re.findall(r"^```sh\n(.*?)^```", section, re.MULTILINE | re.DOTALL)
        assert blocks, heading
        return "\n".join(self.run(block, downloads, REPOSITORY=REPOSITORY, NAME=NAME) for block in blocks)

    def unit(self, key, name="hearts"):
        return self.run(f"systemctl show --value --property {key} {name}")

    def admin(self, command):
        return json.loads(self.run(f"hearts admin {command} --data /var/lib/hearts --json"))

    def api(self, path):
        code = f"from urllib.request import urlopen; print(urlopen('http://127.0.0.1:8080/api/{path}').read().decode())"
        return json.loads(self.run(f'python3 -c "{code}"'))

    def games(self):
        return self.api("games")["total"]

    def version(self):
        return json.loads(self.run("hearts versions --json"))["versions"][0]

    def tables(self):
        return sum(node["tables"] for node in self.admin("status")["nodes"])

    def plays_on(self):
        before = self.games()
        until(lambda: self.games() > before, patience=120)

    def backups(self):
        return sorted(path.name for path in self.debian.path(BACKUPS).iterdir())

    def commit(self):
        git = ["git", "-C", self.debian.path(REPOSITORY), "-c", "user.name=test", "-c", "user.email=test@example.org"]
        for command in (["init"], ["add", "--all"], ["commit", "--no-gpg-sign", "--message", "Release"]):
            output_of(*git, *command)


@pytest.fixture
def server(tmp_path):
    need("debootstrap", "systemd-nspawn", "nsenter", "apt-get", "git", "openssl")
    if os.geteuid() != 0:
        pytest.skip("only root can boot a container")
    debian = Debian(tmp_path / "debian")
    try:
        files = output_of("git", "-C", ROOT, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
        for name in filter(lambda name: (ROOT / name).is_file(), files.split("\0")):
            (copy := debian.path(REPOSITORY) / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, copy)
        debian.boot()
        made = Server(debian)
        made.commit()
        yield made
        print(debian.run("journalctl --unit 'hearts*' --lines 100"))  # pytest shows this after a failure.
    finally:
        debian.remove()


@pytest.mark.slow
@pytest.mark.timeout(1200)
def test_a_term_on_a_bare_debian(server):
    for step in (
        installs,
        rates_an_upload,
        reloads,
        keeps_the_newest_backups,
        stops_with_no_void_game,
        stops_at_once_if_told_twice,
        comes_back_after_a_crash,
        serves_through_nginx,
        survives_a_reboot,
        upgrades_and_goes_back,
        restores,
        runs_workers_with_tls_and_no_proxy,
    ):
        started = time.monotonic()
        step(server)
        print(f"{step.__name__}: {time.monotonic() - started:.0f} s")


def installs(server):
    server.follow("Install", downloads=True)
    assert server.run("systemd-analyze verify /etc/systemd/system/hearts* 2>&1") == ""
    server.follow("Start")
    assert server.games() == 0  # The server answers as soon as systemctl returns.
    assert f"{NAME}:443" in server.follow("Check")
    assert server.run(f"stat --format %U /proc/{server.unit('MainPID')}") == "hearts"
    sockets = [line.split() for line in server.run("cat /proc/net/tcp*").splitlines()]
    listening = {fields[1][-13:] for fields in sockets if fields[3] == "0A"}
    assert listening == {f"0100007F:{port:04X}" for port in (8080, 50051)}  # That is how Linux writes 127.0.0.1.


def rates_an_upload(server):
    # The bot is slow, so that some game is running whenever the server is told to stop.
    write_bot(server.debian.path("/root/slow.py"), top="import time", play="time.sleep(0.1)\nreturn view.legal[0]")
    server.admin("ladder --target 30")
    code = re.search(r"--code (\S+)", server.run("journalctl --unit hearts"))[1]
    server.run(f"hearts join ada --server 127.0.0.1:50051 --code {code}")
    assert "Accepted" in server.run("hearts submit slow.py")
    until(lambda: server.version()["games"], patience=120)
    until(lambda: server.run("find /var/cache/hearts -name 'tested-*'"), patience=180)  # The engine is compiled.


def reloads(server):
    pid = server.unit("MainPID")
    server.run("systemctl reload hearts")
    server.plays_on()
    assert server.unit("MainPID") == pid


def keeps_the_newest_backups(server):
    old = [f"hearts-2001-01-{day:02}T043000Z.gz" for day in range(1, 16)]
    server.run(f"cd {BACKUPS}; touch {' '.join(old)} by-hand.gz")
    server.follow("Backups")
    by_hand, *kept, new = server.backups()
    assert (by_hand, kept) == ("by-hand.gz", old[2:])
    assert server.run(f"stat --format '%U %a' {BACKUPS}/{new}") == "hearts 600"


def stops_with_no_void_game(server):
    until(server.tables)
    since = server.run("date '+%F %T'")
    finished, running = server.games(), server.tables()
    server.run("systemctl stop hearts")
    assert server.unit("Result") == "success"
    assert not re.search("void|Redis ended|Killing", server.run(f"journalctl --unit hearts --since '{since}'"))

    # With the server down, a backup fails. It must delete nothing, although there is now one too many.
    server.run(f"touch {BACKUPS}/hearts-2000-01-01T043000Z.gz")
    before = server.backups()
    server.run("! systemctl start hearts-backup")
    assert server.backups() == before and "hearts-backup" in server.run("systemctl --failed")

    server.run("systemctl start hearts")
    assert server.games() >= finished + running and server.version()["faults"] == 0


def stops_at_once_if_told_twice(server):
    until(server.tables)  # The server has just started, so this game has seconds to go.
    server.run("systemctl stop --no-block hearts")
    until(lambda: "draining" in server.run("journalctl --unit hearts --lines 3").rpartition("Started")[2])
    server.run("systemctl kill --kill-whom=main hearts; systemctl start hearts")
    assert "game void" in server.run("journalctl --unit hearts")


def comes_back_after_a_crash(server):
    pid = server.unit("MainPID")
    server.run(f"kill -KILL {pid}")
    until(lambda: server.unit("MainPID") not in (pid, "0") and server.unit("ActiveState") == "active")
    server.plays_on()


def serves_through_nginx(server):
    certificate(server.debian.path("/root"), names=f"DNS:{NAME}")
    server.run(f"echo 127.0.0.1 {NAME} >> /etc/hosts; mkdir /etc/ssl/hearts")
    server.run("mv server.pem /etc/ssl/hearts/fullchain.pem; mv server.key /etc/ssl/hearts/privkey.pem")
    server.follow("nginx", page="proxies.md", downloads=True)
    until(lambda: ":01BB " in server.run("cat /proc/net/tcp"))  # That is port 443.
    assert "slow" in server.run(f"hearts ladder --server grpcs://{NAME}:443 --ca /etc/ssl/hearts/fullchain.pem")


def survives_a_reboot(server):
    def miss_a_backup():
        os.utime(server.debian.path("/var/lib/systemd/timers/stamp-hearts-backup.timer"), (time.time() - 3 * DAY,) * 2)

    games, newest = server.games(), server.backups()[-1]
    server.debian.reboot(while_off=miss_a_backup)
    assert server.games() >= games
    until(lambda: server.backups()[-1] > newest)
    assert "redis" not in server.run("systemctl list-unit-files; systemctl list-units --all")
    shutdown = server.run("journalctl --boot -1 --unit hearts --unit nginx")
    assert shutdown.rindex("Stopped hearts") < shutdown.rindex("Stopping nginx")
    server.plays_on()


def upgrades_and_goes_back(server):
    def release():
        return server.api("server")["install"], server.unit("Description"), server.run("cat /etc/default/hearts")

    wheel, description, settings = old = release()
    games, newest = server.games(), server.backups()[-1]
    server.run(f"cd {REPOSITORY}; echo '# Newer.' >> server/hearts_server/__init__.py")
    server.run(f"cd {REPOSITORY}; sed -i 's/^Description=.*/Description=Newer/' deploy/hearts.service")
    server.commit()
    server.follow("Upgrade", downloads=True)
    assert release()[0] != wheel and release()[1:] == ("Newer", settings) and description != "Newer"
    assert server.games() >= games and server.backups()[-1] > newest
    server.plays_on()
    server.follow("Go back")
    assert release() == old


def restores(server):
    games = server.games()
    server.follow("Backups")
    server.admin("ladder --description 'After the backup'")
    server.follow("Restore")
    assert server.games() >= games and server.api("ladder")["description"] == ""
    server.plays_on()
    server.run("hearts retire slow")  # Its owner's token still works.


def runs_workers_with_tls_and_no_proxy(server):
    certificate(server.debian.path("/etc"), "hearts")
    flags = "--advertise 127.0.0.1:50051 --tls-cert /etc/hearts.pem --tls-key /etc/hearts.key --workers 2"
    server.debian.path("/etc/default/hearts").write_text(f'HEARTS_FLAGS="{flags}"\n')
    newest = server.backups()[-1]
    server.run("chown hearts /etc/hearts.key; systemctl restart hearts; systemctl reload hearts")
    server.follow("Backups")
    assert server.backups()[-1] > newest
    assert len(server.admin("status --ca /etc/hearts.pem")["nodes"]) == 2 and server.unit("NRestarts") == "0"
