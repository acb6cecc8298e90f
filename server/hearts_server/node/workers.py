"""This module runs `hearts serve --workers N`: N equal nodes on consecutive ports, started again if they die.

Run with `python -m`, the module is one of those nodes.
"""

import json
import logging
import pickle
import signal
import subprocess
import sys
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import asdict, replace

from hearts_arena.errors import UserError
from hearts_arena.processes.child import Child, Supervisor
from hearts_server.node.data import prepare_data
from hearts_server.node.node import Addresses, run_node
from hearts_server.node.options import NodeOptions
from hearts_server.store.private_redis import private_redis
from hearts_server.system.lifetime import outlast_reloads
from hearts_server.system.logs import log_to_stderr

_RESTART_SECONDS = 2.0
_STOP_SECONDS = 30.0
_log = logging.getLogger("hearts_server.node.workers")


class _Worker:
    """A worker is one node in a process of its own. It keeps its ports when it is started again."""

    def __init__(self, options: NodeOptions) -> None:
        self._options = options
        self.supervisor = Supervisor(self._start, pause=_RESTART_SECONDS, patience=_STOP_SECONDS)

    def wait_until_ready(self) -> Addresses:
        assert self.supervisor.child.stdout is not None
        said = json.loads(self.supervisor.child.stdout.readline() or "{}")
        if "grpc" not in said:
            raise UserError(said.get("error", "a worker ended as it started"))
        addresses = Addresses(**said)
        port, web_port = (int(address.rpartition(":")[2]) for address in (addresses.grpc, addresses.web))
        self._options = replace(self._options, port=port, web_port=web_port)
        self.supervisor.keep_running(self._warn_of_restart)
        return addresses

    def _start(self) -> Child:
        # The options go through a pipe, since they can hold Redis's password.
        child = Child([sys.executable, "-P", "-m", __name__], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        assert child.stdin is not None
        with child.stdin as pipe:
            pickle.dump(self._options, pipe)
        return child

    def _warn_of_restart(self, status: int) -> None:
        _log.warning("worker ended, and is started again", extra={"port": self._options.port, "status": status})


def run_workers(options: NodeOptions, count: int, ready: Callable[[list[Addresses]], None]) -> None:
    """This function passes Ctrl-C and SIGTERM on to the workers, and returns when they have ended."""
    with ExitStack() as stack:
        data = prepare_data(options.data)
        if not options.redis:
            options = replace(options, redis=stack.enter_context(private_redis(data)), has_private_redis=True)
        workers: list[_Worker] = []
        for number in range(count):
            workers.append(worker := _Worker(_share(options, number, count)))
            stack.enter_context(worker.supervisor)
        addresses = [worker.wait_until_ready() for worker in workers]

        def pass_on(number: int, frame: object) -> None:
            for worker in workers:
                worker.supervisor.end_with(number)

        for number in (signal.SIGINT, signal.SIGTERM):
            stack.callback(signal.signal, number, signal.signal(number, pass_on))
        ready(addresses)
        for worker in workers:
            worker.supervisor.wait()


def _share(options: NodeOptions, number: int, count: int) -> NodeOptions:
    advertise = options.advertise
    if advertise is not None:
        host, _, port = advertise.rpartition(":")
        advertise = f"{host}:{int(port) + number}"
    return replace(
        options,
        port=options.port and options.port + number,
        web_port=options.web_port and options.web_port + number,
        advertise=advertise,
        hosting=replace(options.hosting, share=(number, count)),
    )


if __name__ == "__main__":
    given: NodeOptions = pickle.load(sys.stdin.buffer)
    log_to_stderr(given.log_as_json)
    outlast_reloads()
    try:
        run_node(given, lambda addresses: print(json.dumps(asdict(addresses)), flush=True))
    except UserError as error:
        print(json.dumps({"error": str(error)}), flush=True)
        _log.error("worker cannot start", extra={"cause": str(error)})
        sys.exit(1)
