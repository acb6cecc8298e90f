"""This test lets `./run` install packages with the real apt-get, on a Debian whose systemd would start services."""

import os
import shutil

import pytest

from tests.deploy.debian import Debian
from tests.support.commands import ROOT
from tests.support.tools import need

CLONE = "/root/my clone"
POLICY = "/usr/sbin/policy-rc.d"
WRAPPER = f"'{CLONE}/scripts/without_services.sh'"


@pytest.fixture
def debian(tmp_path):
    need("debootstrap", "systemd-nspawn", "nsenter", "apt-get")
    if os.geteuid() != 0:
        pytest.skip("only root can boot a container")
    made = Debian(tmp_path / "debian")
    try:
        shutil.copytree(ROOT / "scripts", made.path(CLONE) / "scripts")
        shutil.copy(ROOT / "run", made.path(CLONE))
        made.boot()
        yield made
    finally:
        made.remove()


def enabled(debian):
    units = debian.run("systemctl list-unit-files --state=enabled --no-legend").splitlines()
    return {unit.split()[0] for unit in units} | set(debian.run("ls /etc/rc[2-5].d/S*").split())


def shown(debian, unit, fact):
    return debian.run(f"systemctl show --value --property={fact} {unit}")


@pytest.mark.slow
@pytest.mark.timeout(900)
def test_no_service_is_started_or_enabled_and_each_can_be_had_later(debian):
    debian.run("apt-get update && apt-get install -y --no-install-recommends cron", downloads=True)
    before, cron = enabled(debian), shown(debian, "cron", "MainPID")
    assert "cron.service" in before and cron != "0"

    debian.run(f"source '{CLONE}/run'; need_redis; want_sandbox; need_deployment_test_tools", downloads=True)
    debian.run("for each in bwrap nginx caddy debootstrap systemd-nspawn ip; do command -v $each; done")
    assert debian.run("redis-server --version").startswith("Redis server")
    assert not debian.path(POLICY).exists()
    # An upgrade runs the packages' scripts again, with nothing to hold them back.
    debian.run("apt-get install -y --reinstall nginx nginx-common caddy systemd-container", downloads=True)
    assert (enabled(debian), shown(debian, "cron", "MainPID")) == (before, cron)
    journal = debian.run("journalctl --output=cat _PID=1")
    assert "cron" in journal
    assert not [name for name in ("redis", "nginx", "caddy", "machines") if name in journal.lower()]

    debian.run("systemctl enable --now nginx")
    debian.run("apt-get install -y redis-server", downloads=True)
    assert {"nginx.service", "redis-server.service"} <= enabled(debian)
    assert [shown(debian, unit, "ActiveState") for unit in ("nginx", "redis-server")] == ["active"] * 2

    # The machine's own policy outlasts an install that fails, and one that is killed.
    own = "#!/bin/sh\nexit 104\n"
    debian.path(POLICY).write_text(own)
    debian.path(POLICY).chmod(0o755)
    assert debian.run(f"{WRAPPER} {POLICY} cron start || echo $?") == "101"
    assert debian.path(POLICY).read_text() == own
    assert debian.run(f"{WRAPPER} sh -c 'kill -9 $PPID' || {POLICY} cron start || echo $?") == "104"
    debian.run(f"{WRAPPER} true")
    assert debian.path(POLICY).read_text() == own
