"""This module boots a bare Debian 12 with its own systemd, in a container whose only network is its own loopback."""

import ast
import os
import shutil
import signal
import ssl
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from tests.support.commands import ROOT
from tests.support.waiting import until

_CACHE = ROOT / ".venv-debian"
_NAME = f"hearts-test-{os.getpid()}"
_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
_HOST_CERTIFICATES = "/etc/host-certificates.pem"
_REBOOTED = 133  # This is how systemd-nspawn exits when its container reboots.
# nspawn covers parts of /proc, and Linux then lets bubblewrap mount none. A real machine's /proc is whole.
_WHOLE_PROC = """
[Unit]
Before=hearts.service
[Service]
Type=oneshot
ExecStart=mount -t proc proc /proc
"""


def output_of(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert done.returncode == 0, f"{command[-1]}\n{done.stdout[-3000:]}\n{done.stderr[-3000:]}"
    return done.stdout.strip()


def _bare_root():
    """This function runs debootstrap once, with the mirror that this machine's apt uses."""
    bare, partial = _CACHE / "bare", _CACHE / "partial"
    if not bare.exists():
        shutil.rmtree(partial, ignore_errors=True)
        partial.mkdir(parents=True)
        mirrors = output_of("apt-get", "indextargets", "--format", "$(REPO_URI)", "Label: Debian").split()
        options = ["--variant=minbase", "--include=systemd,systemd-sysv,dbus"]
        # In a mount namespace of its own, an interrupted debootstrap leaves nothing mounted.
        output_of("unshare", "--mount", "debootstrap", *options, "bookworm", partial, *mirrors[:1])
        partial.rename(bare)
    return bare


def _download_settings():
    """This function returns the variables with which pip and apt reach what this machine's own reach."""
    settings = {name: value for name, value in os.environ.items() if name.lower().endswith("_proxy")}
    for line in output_of(sys.executable, "-m", "pip", "config", "list").splitlines():
        key, _, value = line.partition("=")
        if (name := key.rpartition(".")[2]) in ("index-url", "trusted-host", "proxy", "default-timeout"):
            settings[f"PIP_{name.upper().replace('-', '_')}"] = ast.literal_eval(value)
    return settings | {"PIP_CERT": _HOST_CERTIFICATES, "DEBIAN_FRONTEND": "noninteractive"}


def _new_control_groups():
    """This function makes a control group for the container, unless this machine runs a systemd that will."""
    if Path("/run/systemd/system").exists():
        return []
    own = dict(line.split(":", 2)[1:] for line in Path("/proc/self/cgroup").read_text().splitlines())
    trees = {"systemd": "name=systemd", "unified": ""} if "name=systemd" in own else {"": ""}
    parents = [Path("/sys/fs/cgroup", tree, own.get(kind, "").lstrip("/")) for tree, kind in trees.items()]
    groups = [parent / _NAME for parent in parents if parent.exists()]
    for group in groups:
        group.mkdir()
    return groups


class Debian:
    """A `Debian` is a fresh copy of the bare system, in `root`."""

    def __init__(self, root):
        self.root = root
        self._nspawn = self._init = None
        self._console = root.with_suffix(".console")
        self._settings = _download_settings()
        output_of("cp", "--archive", _bare_root(), root)
        shutil.copy(ssl.get_default_verify_paths().cafile, self.path(_HOST_CERTIFICATES))
        apt = [line for line in output_of("apt-config", "dump").splitlines() if line.startswith("Acquire::")]
        apt.append(f'Acquire::https::CaInfo "{_HOST_CERTIFICATES}";')
        self.path("/etc/apt/apt.conf.d/99host").write_text("\n".join(apt) + "\n")
        units = self.path("/etc/systemd/system")
        (units / "whole-proc.service").write_text(_WHOLE_PROC)
        (units / "multi-user.target.wants/whole-proc.service").symlink_to("../whole-proc.service")
        for changes_the_shared_kernel in ("systemd-sysctl.service", "systemd-binfmt.service"):
            (units / changes_the_shared_kernel).symlink_to("/dev/null")
        self._groups = _new_control_groups()

    def path(self, inside):
        return self.root / inside.lstrip("/")

    def boot(self):
        options = ["--boot", "--private-network", "--register=no", "--resolv-conf=copy-host", "--link-journal=no"]
        options += ["--console=read-only", f"--machine={_NAME}", *["--keep-unit"] * bool(self._groups)]
        enter = "".join(f"echo $$ > {group}/cgroup.procs; " for group in self._groups) + 'exec "$@"'
        with self._console.open("ab") as console:
            self._nspawn = subprocess.Popen(
                ["sh", "-ec", enter, "sh", "systemd-nspawn", "--directory", self.root, *options],
                stdin=subprocess.DEVNULL,
                stdout=console,
                stderr=console,
            )
        self._init = None
        self._init = until(self._find_init)
        until(lambda: self.run("systemctl is-active multi-user.target || true") == "active", patience=120)

    def _find_init(self):
        assert self._nspawn.poll() is None, self._console.read_text(errors="replace")
        with suppress(OSError):
            for child in Path(f"/proc/{self._nspawn.pid}/task/{self._nspawn.pid}/children").read_text().split():
                if Path(f"/proc/{child}/comm").read_text() == "systemd\n":
                    return int(child)
        return None

    def run(self, script, downloads=False, **variables):
        """This method runs a script as root. One that `downloads` has this machine's network, but no service does."""
        namespaces = ["--mount", "--uts", "--ipc", "--pid", "--cgroup", *([] if downloads else ["--net"])]
        env = {"PATH": _PATH, "HOME": "/root", "LANG": "C.UTF-8", **(self._settings if downloads else {}), **variables}
        command = ["nsenter", f"--target={self._init}", *namespaces, "bash", "-e", "-c", f"cd\n{script}"]
        return output_of(*command, env=env, stdin=subprocess.DEVNULL, timeout=400)

    def reboot(self, while_off):
        self.run("systemctl --no-block start reboot.target")
        assert self._nspawn.wait(120) == _REBOOTED
        while_off()
        self.boot()

    def remove(self):
        if self._nspawn is not None and self._nspawn.poll() is None:
            # All the container's processes end with its first.
            os.kill(self._init or self._nspawn.pid, signal.SIGKILL)
            self._nspawn.wait(60)
        shutil.rmtree(self.root)
        for group in self._groups:
            for folder, _, _ in os.walk(group, topdown=False):
                Path(folder).rmdir()
