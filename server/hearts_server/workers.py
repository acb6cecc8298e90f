"""`hearts serve --workers N`: N equal nodes on consecutive ports, started again if they die.

Run as a module, this is one of those nodes.
"""

import json
import logging
import pickle
import signal
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import asdict, replace

from hearts_arena.errors import UserError
from hearts_server.node import Addresses, NodeOptions, prepare_data, run_node
from hearts_server.store.private_redis import private_redis
from hearts_server.system.logs import log_to_stderr
from hearts_server.system.processes import start_child, stop_child

_WATCH_SECONDS = 0.2
_RESTART_SECONDS = 2.0
_STOP_SECONDS = 30.0
_log = logging.getLogger("hearts_server.workers")


class _Worker:
    def __init__(self, options: NodeOptions) -> None:
        self.options = options
        self.start()

    def start(self) -> None:
        self.started = time.monotonic()
        # Through a pipe, since the options can hold Redis's password.
        self.process = start_child(
            [sys.executable, "-P", "-m", __name__], stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        assert self.process.stdin is not None
        with self.process.stdin as pipe:
            pickle.dump(self.options, pipe)

    def wait_until_ready(self) -> Addresses:
        assert self.process.stdout is not None
        said = json.loads(self.process.stdout.readline() or "{}")
        if "grpc" not in said:
            raise UserError(said.get("error", "a worker ended as it started"))
        addresses = Addresses(**said)
        port, web_port = (int(address.rpartition(":")[2]) for address in (addresses.grpc, addresses.web))
        self.options = replace(self.options, port=port, web_port=web_port)
        return addresses


def run_workers(options: NodeOptions, count: int, ready: Callable[[list[Addresses]], None]) -> None:
    """Passes Ctrl-C and SIGTERM on to the workers, and returns when they have ended."""
    with ExitStack() as stack:
        data = prepare_data(options.data)
        options = replace(options, redis=options.redis or stack.enter_context(private_redis(data)))
        workers: list[_Worker] = []
        for number in range(count):
            workers.append(worker := _Worker(_share(options, number, count)))
            stack.callback(_stop, worker)
        addresses = [worker.wait_until_ready() for worker in workers]
        stopping = False

        def pass_on(number: int, frame: object) -> None:
            nonlocal stopping
            stopping = True
            for worker in workers:
                worker.process.send_signal(number)

        for number in (signal.SIGINT, signal.SIGTERM):
            stack.callback(signal.signal, number, signal.signal(number, pass_on))
        ready(addresses)
        while not stopping or any(worker.process.poll() is None for worker in workers):
            time.sleep(_WATCH_SECONDS)
            for worker in workers:
                status = worker.process.poll()
                if status is not None and not stopping and time.monotonic() - worker.started > _RESTART_SECONDS:
                    _log.warning(
                        "worker ended, and is started again", extra={"port": worker.options.port, "status": status}
                    )
                    worker.start()


def _stop(worker: _Worker) -> None:
    stop_child(worker.process, _STOP_SECONDS)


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
    try:
        run_node(given, lambda addresses: print(json.dumps(asdict(addresses)), flush=True))
    except UserError as error:
        print(json.dumps({"error": str(error)}), flush=True)
        _log.error("worker cannot start", extra={"cause": str(error)})
        sys.exit(1)
