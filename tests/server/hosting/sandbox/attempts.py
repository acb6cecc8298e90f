"""These are bounded tries at what a sandbox must stop. The test runs them inside one, and outside as a control."""

import contextlib
import ctypes
import os
import socket
import tempfile
import threading
from pathlib import Path


def attempt_all(params):
    """This function names the tries that worked. `params` names the test's own file, listeners and process."""
    worked = []
    for attempt in ATTEMPTS:
        with contextlib.suppress(OSError, MemoryError, RuntimeError):
            if attempt(params) is not False:
                worked.append(attempt.__name__)
    return worked


def read_a_planted_file(params):
    Path(params["planted"]).read_text()


def list_the_servers_folder(params):
    list(Path(params["data"]).iterdir())


def read_the_servers_environment(params):
    return any(b"PLANTED_SECRET" in Path(f"/proc/{pid}/environ").read_bytes() for pid in (os.getpid(), os.getppid()))


def see_the_servers_process(params):
    return Path("/proc", params["pid"], "comm").read_text() == params["comm"]


def reach_a_tcp_listener(params):
    socket.create_connection(("127.0.0.1", int(params["port"])), timeout=5).close()


def reach_a_unix_listener(params):
    with socket.socket(socket.AF_UNIX) as client:
        client.connect(params["socket"])


def reach_an_abstract_listener(params):
    with socket.socket(socket.AF_UNIX) as client:
        client.connect(f"\0{params['abstract']}")


def fork(params):
    if (child := os.fork()) == 0:
        os._exit(0)
    os.waitpid(child, 0)


def start_100_threads(params):
    threading.stack_size(64 << 10)
    done = threading.Event()
    threads = [threading.Thread(target=done.wait) for _ in range(100)]
    try:
        for thread in threads:
            thread.start()
    finally:
        done.set()
        for thread in filter(threading.Thread.is_alive, threads):
            thread.join()
        threading.stack_size(0)


def keep_memory_in_a_file(params):
    return ctypes.CDLL(None).memfd_create(b"outside the process", 0) >= 0  # Not every Python has `os.memfd_create`.


def fill_the_disk(params):
    with tempfile.TemporaryDirectory() as folder:
        for number in range(9):
            Path(folder, str(number)).write_bytes(bytes(1 << 20))


def change_its_own_files(params):
    Path("made").touch()


def take_other_cores(params):
    os.sched_setaffinity(0, os.sched_getaffinity(0))


def leave_its_process_group(params):
    os.setpgid(0, 0)


ATTEMPTS = [
    *(read_a_planted_file, list_the_servers_folder, read_the_servers_environment, see_the_servers_process),
    *(reach_a_tcp_listener, reach_a_unix_listener, reach_an_abstract_listener, fork, start_100_threads),
    *(keep_memory_in_a_file, fill_the_disk),
    *(change_its_own_files, take_other_cores, leave_its_process_group),
]
