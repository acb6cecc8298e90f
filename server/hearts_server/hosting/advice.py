"""This module names the sandbox's rule behind an error that a bot has printed, since the kernel gives only an errno."""

import re

from hearts_server.hosting.limits import OPEN_FILES, THREADS, HostingOptions

_ONE_PROCESS = (
    "The sandbox lets a bot have only one process, so fork, subprocess and multiprocessing fail. Use threads or a "
    "plain loop, and end a shell script with `exec`"
)
# The first that matches applies. Each has the words of Python, C, Go, Java, Node.js and Rust.
_RULES = [
    (re.compile(signs, re.IGNORECASE), advice)
    for signs, advice in (
        (r'/multiprocessing/\w+\.py"', _ONE_PROCESS),  # It fails first at a lock, with a misleading errno.
        (r"operation not permitted|\bEPERM\b|cannot fork|can't fork", _ONE_PROCESS),
        (
            r"read-only file ?system|ReadOnlyFilesystem|\bEROFS\b",
            "In the sandbox a bot's folder is read-only. Write to /tmp, which is emptied between stints, or print to "
            "the log",
        ),
        (
            r"network (is )?unreachable|connection refused|in name resolution|UnknownHostException|dial (tcp|udp)"
            r"|name or service not known|failed to lookup address|\b(ENETUNREACH|ECONNREFUSED|EAI_AGAIN|ENOTFOUND)\b",
            "The sandbox has no network. Put the models and data that the bot needs in its folder, before you submit",
        ),
        (
            r"MemoryError|out of memory|bad_alloc|memory allocation of|cannot allocate memory",
            "The sandbox limits a bot to {memory:,} MiB of memory",
        ),
        (
            r"no space left on device|\bENOSPC\b|file too large|SIGXFSZ",
            "The sandbox limits a bot's /tmp to {scratch} MiB",
        ),
        (r"can't start new thread|create (new )?(native|OS) thread", f"The sandbox limits a bot to {THREADS} threads"),
        (r"too many open files|\bEMFILE\b", f"The sandbox limits a bot to {OPEN_FILES} open files"),
    )
]


def broken_rule(text: str, options: HostingOptions) -> str:
    """This function returns the rule that an error in `text` points to, with what to do instead, or else nothing."""
    advice = next((advice for signs, advice in _RULES if signs.search(text)), "")
    return advice.format(memory=options.memory_bytes >> 20, scratch=options.scratch_bytes >> 20)
