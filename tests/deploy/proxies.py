"""This module runs the real nginx and Caddy on loopback, with the files of deploy/."""

import os
import signal
import socket
import subprocess
from contextlib import suppress

from hearts_arena.processes.child import Child
from tests.support.certificates import certificate
from tests.support.commands import ROOT
from tests.support.redis_servers import free_port
from tests.support.tools import need
from tests.support.waiting import until


class Proxy:
    """A proxy has one public port for each node, from `port` on. `ca` is its certificate."""

    def __init__(self, folder, port):
        need(self.program, "openssl")
        folder.mkdir()
        self._folder, self.port = folder, port
        self.ca, self._key = certificate(folder)
        self.site, self.grpc = f"https://127.0.0.1:{port}", f"grpcs://127.0.0.1:{port}"
        self.plain_port = free_port()
        self._config, self._log = folder / self.recipe, folder / "log"
        self._child = None

    def start(self, web_port, *node_ports):
        """This method changes only the recipe's names, ports and paths. Each further node gets a copy of its block."""
        recipe = (ROOT / "deploy" / self.recipe).read_text(encoding="utf-8")
        blocks = []
        for number, node_port in enumerate(node_ports):
            text = recipe[: recipe.index("\n}\n") + 3] if number else recipe
            for old, new in {
                "127.0.0.1:50051": f"127.0.0.1:{node_port}",
                "127.0.0.1:8080": f"127.0.0.1:{web_port}",
                "/etc/ssl/hearts/fullchain.pem": str(self.ca),
                "/etc/ssl/hearts/privkey.pem": str(self._key),
                **self._addresses(self.port + number),
            }.items():
                text = text.replace(old, new)
            blocks.append(text)
        self._config.write_text(self._whole("".join(blocks)), encoding="utf-8")
        homes = dict.fromkeys(("HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME"), str(self._folder))
        with self._log.open("wb") as log:
            self._child = Child(self._command(), stdout=log, stderr=subprocess.STDOUT, env=os.environ | homes)
        until(self._listens)

    def _listens(self):
        assert self._child.poll() is None, self.log
        with suppress(OSError), socket.create_connection(("127.0.0.1", self.port)):
            return True
        return False

    @property
    def log(self):
        return self._log.read_text(errors="replace")

    def reload(self):
        before = self.log.count(self._reloaded)
        self._ask_to_reload()
        until(lambda: self.log.count(self._reloaded) > before)

    def stop(self):
        if self._child is not None:
            self._child.stop()
            print(self.log[-5000:])  # pytest shows this after a failure.


class Nginx(Proxy):
    program, recipe, _reloaded = "nginx", "nginx.conf", "gracefully shutting down"

    def _addresses(self, port):
        return {
            "listen 443": f"listen 127.0.0.1:{port}",
            "listen [::]:443": f"listen 127.0.0.9:{port}",  # Not every machine has IPv6.
            "listen 80": f"listen 127.0.0.1:{self.plain_port}",
            "listen [::]:80": f"listen 127.0.0.9:{self.plain_port}",
        }

    def _whole(self, sites):
        """This method stands in for the system's nginx.conf, and leaves every time-out and limit at its default."""
        kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        paths = "".join(f"{kind}_temp_path {self._folder / kind};\n" for kind in kinds)
        user = "user root;" if os.geteuid() == 0 else ""  # Nobody else may enter the test's folder.
        main = f"{user} daemon off; pid {self._folder}/pid; error_log stderr notice; events {{}}"
        return f"{main}\nhttp {{\naccess_log off;\n{paths}{sites}}}\n"

    def _command(self):
        return ["nginx", "-e", "stderr", "-c", str(self._config)]

    def _ask_to_reload(self):
        self._child.send_signal(signal.SIGHUP)


class Caddy(Proxy):
    program, recipe, _reloaded = "caddy", "Caddyfile", "autosaved config"

    def _addresses(self, port):
        return {"hearts.example.org {": f"https://127.0.0.1:{port} {{"}

    def _whole(self, sites):
        """This method keeps Caddy on loopback, and away from certificate authorities and the system's trust store."""
        options = ["admin off", "auto_https disable_certs", "skip_install_trust", "default_bind 127.0.0.1"]
        options += [f"http_port {self.plain_port}"]
        return "{\n" + "".join(f"\t{option}\n" for option in options) + "}\n" + sites

    def _command(self):
        return ["caddy", "run", "--watch", "--config", str(self._config), "--adapter", "caddyfile"]

    def _ask_to_reload(self):
        """This method changes a harmless setting for --watch to find, since `caddy reload` needs the admin endpoint."""
        old, self.plain_port = self.plain_port, free_port()
        changed = self._config.with_suffix(".new")
        changed.write_text(self._config.read_text().replace(f"http_port {old}", f"http_port {self.plain_port}"))
        changed.replace(self._config)
