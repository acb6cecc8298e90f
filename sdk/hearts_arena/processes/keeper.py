"""`python keeper.py LIFELINE COMMAND...` runs COMMAND, and then kills every process that it has started.

LIFELINE is the descriptor of a pipe from the parent. Each byte on it is a signal for COMMAND, and its end kills
COMMAND. It ends however the parent dies, so nothing is left behind even after signal 9. The exit status is COMMAND's,
as a shell would give it.
"""

import os
import select
import signal
import sys
from contextlib import suppress

_PR_SET_PDEATHSIG, _PR_SET_CHILD_SUBREAPER = 1, 36
_SHELL_SIGNAL_BASE = 128
_NOT_FOUND = 127


def _prctl(option: int, value: int) -> None:
    if sys.platform == "linux":
        import ctypes

        ctypes.CDLL(None).prctl(option, value)


def _become(command: list[str]) -> None:
    os.setpgid(0, 0)
    _prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    # When the machine runs out of memory, Linux then ends this program and no other.
    with suppress(OSError), open("/proc/self/oom_score_adj", "w") as score:  # noqa: PTH123 - pathlib is slow to import.
        score.write("1000")
    for number in (signal.SIGPIPE, signal.SIGXFSZ, signal.SIGINT):
        signal.signal(number, signal.SIG_DFL)
    try:
        os.execvp(command[0], command)
    except OSError as error:
        print(f"cannot run {command[0]}: {error.strerror}", file=sys.stderr, flush=True)
        os._exit(_NOT_FOUND)


def _wait(child: int, lifeline: int) -> int:
    """This function returns the child's wait status. Meanwhile it passes signals on, and reaps orphans."""
    woken, wake = os.pipe()
    os.set_blocking(wake, False)
    signal.set_wakeup_fd(wake)
    signal.signal(signal.SIGCHLD, lambda *_: None)
    signal.signal(signal.SIGTERM, lambda *_: os.kill(child, signal.SIGKILL))
    watched = [woken, lifeline]
    while True:
        pid, status = os.waitpid(-1, os.WNOHANG)
        if pid == child:
            signal.signal(signal.SIGTERM, signal.SIG_IGN)
            return status
        for ready in () if pid else select.select(watched, [], [])[0]:
            if not (data := os.read(ready, 1)):
                watched.remove(ready)
            if ready == lifeline:
                os.kill(child, data[0] if data else signal.SIGKILL)


def _kill_the_rest(group: int) -> None:
    """On Linux, this function also finds those that left the group, because each orphan becomes this one's child."""
    with suppress(OSError):
        os.killpg(group, signal.SIGKILL)
    with suppress(OSError):
        while True:
            with open(f"/proc/self/task/{os.getpid()}/children") as children:  # noqa: PTH123
                for pid in children.read().split():
                    os.kill(int(pid), signal.SIGKILL)
            os.wait()


def main(lifeline: int, command: list[str]) -> None:
    _prctl(_PR_SET_CHILD_SUBREAPER, 1)
    os.set_inheritable(lifeline, False)
    if (child := os.fork()) == 0:
        _become(command)
    # The lifeline moves to 0, since `select` cannot take a high number. A copy of any other pipe would hide its end.
    os.dup2(lifeline, 0)
    for name in os.listdir("/dev/fd"):  # noqa: PTH208
        if int(name) not in (0, 2):
            with suppress(OSError):
                os.close(int(name))
    status = os.waitstatus_to_exitcode(_wait(child, 0))
    _kill_the_rest(child)
    os._exit(status if status >= 0 else _SHELL_SIGNAL_BASE - status)


if __name__ == "__main__":
    main(int(sys.argv[1]), sys.argv[2:])
