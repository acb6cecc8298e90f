"""This module lists the system calls that an upload may not make, and compiles the list with libseccomp."""

import ctypes
import errno
import tempfile

from hearts_server.core.errors import NotPossible

_ALLOW, _ERRNO = 0x7FFF0000, 0x00050000
_EQUAL, _GREATER, _MASKED_EQUAL = 4, 6, 7
_CLONE_THREAD = 0x10000
_F_SETSIG = 10
_SOCKET_FAMILIES = (1, 2, 10, 16)  # Unix, IPv4, IPv6 and netlink, which namespaces confine. They do not confine vsock.

_REFUSED = (
    # Measuring a process bounds memory only if it is the only one, and has no memory outside it.
    *("fork", "vfork", "memfd_create", "memfd_secret", "shmget", "semget", "msgget", "mq_open", "ipc", "vmsplice"),
    # It stays in the process group that is stopped between turns, on its core, with no timer to send it SIGCONT.
    *("setsid", "setpgid", "sched_setaffinity", "timer_create"),
    # Quotas that it would share with other processes of the same user.
    *("inotify_init", "inotify_init1", "fanotify_init", "add_key", "request_key", "keyctl", "io_setup"),
    # Parts of the kernel that no bot needs, and that attacks on it often do.
    *("ptrace", "process_vm_readv", "process_vm_writev", "pidfd_getfd", "bpf", "perf_event_open", "userfaultfd"),
    *("unshare", "setns", "mount", "fsopen", "open_tree", "pivot_root", "chroot", "syslog", "modify_ldt"),
)
# A filter cannot see into these, and libraries fall back on older calls when told that there is no such thing.
_ABSENT = ("clone3", "io_uring_setup")


class _Comparison(ctypes.Structure):
    _fields_ = (("argument", ctypes.c_uint), ("op", ctypes.c_int), ("a", ctypes.c_uint64), ("b", ctypes.c_uint64))


def compile_filter() -> bytes:
    """This function returns the BPF program for bubblewrap, which also kills a caller of another architecture."""
    try:
        library = ctypes.CDLL("libseccomp.so.2")
    except OSError:
        raise NotPossible("libseccomp is not installed: install the package libseccomp2 or libseccomp") from None
    library.seccomp_init.restype = ctypes.c_void_p
    context = ctypes.c_void_p(library.seccomp_init(_ALLOW))

    def check(status: int, step: str) -> None:
        if status:
            raise NotPossible(f"libseccomp failed at {step} with error {-status}: upgrade it")

    def refuse(call: str, code: int, *conditions: _Comparison) -> None:
        number = library.seccomp_syscall_resolve_name(call.encode())
        array = (_Comparison * len(conditions))(*conditions)
        check(library.seccomp_rule_add_array(context, _ERRNO | code, number, len(conditions), array), call)

    try:
        for call in _REFUSED:
            refuse(call, errno.EPERM)
        for call in _ABSENT:
            refuse(call, errno.ENOSYS)
        refuse("clone", errno.EPERM, _Comparison(0, _MASKED_EQUAL, _CLONE_THREAD, 0))
        refuse("fcntl", errno.EPERM, _Comparison(1, _MASKED_EQUAL, 0xFFFFFFFF, _F_SETSIG))
        for call in ("socket", "socketpair"):
            refuse(call, errno.EAFNOSUPPORT, _Comparison(0, _GREATER, max(_SOCKET_FAMILIES), 0))
            for family in set(range(max(_SOCKET_FAMILIES))).difference(_SOCKET_FAMILIES):
                refuse(call, errno.EAFNOSUPPORT, _Comparison(0, _EQUAL, family, 0))
        with tempfile.TemporaryFile() as file:
            check(library.seccomp_export_bpf(context, file.fileno()), "its export")
            file.seek(0)
            return file.read()
    finally:
        library.seccomp_release(context)
