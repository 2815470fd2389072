"""The system calls that a cell may make. Any other fails with EPERM.

What is missing matters most: sockets, fork, signals to others, ptrace, every call that changes a
file or a limit, and the kernel objects that processes share (keyrings, IPC, io_uring, file locks).
Names that an architecture lacks are skipped by libseccomp.
"""

import errno
import fcntl
import mmap
import os
import termios
from collections.abc import Iterator
from functools import cache

import pyseccomp
from pyseccomp import EQ, LE, MASKED_EQ, Arg

_FREELY_ALLOWED = {
    "The channel, and files that are already open": (
        "read readv pread64 write writev lseek close dup dup2 dup3"
    ),
    "Imports look for files. Landlock does not hide whether a path exists": (
        "stat lstat fstat newfstatat statx access faccessat faccessat2 readlink readlinkat "
        "getdents64 getcwd"
    ),
    "Private memory, which resource limits and the supervisor bound": "brk munmap mremap mprotect",
    "The C library's set-up of each thread": "set_tid_address set_robust_list rseq arch_prctl",
    "Event loops, and the pipes with which Node wakes its own": (
        "epoll_create1 epoll_ctl epoll_wait epoll_pwait poll ppoll select pselect6 eventfd2 pipe2"
    ),
    "Handling its own faults": (
        "rt_sigaction rt_sigprocmask rt_sigreturn sigaltstack restart_syscall"
    ),
    "Time and sleep": "gettimeofday time nanosleep sched_yield",
    "Facts about itself": "getpid gettid getuid geteuid getgid getegid getrusage",
    "Random bytes": "getrandom",
    "Ending": "exit exit_group",
}

_WRITE_FLAGS = os.O_ACCMODE | os.O_CREAT | os.O_TRUNC
_MAP_GROWSDOWN, _MAP_HUGETLB = 0x100, 0x40000
_UNCOUNTED_MEMORY = mmap.MAP_SHARED | _MAP_GROWSDOWN | _MAP_HUGETLB
_THREAD_FLAGS, _CLONE_DETACHED = 0x3D0F00, 0x400000  # musl adds the latter, which does nothing
_FUTEX_OPERATION, _FUTEX_WAKE_OP, _FUTEX_WAIT_BITSET, _FUTEX_WAKE_BITSET = 0x7F, 5, 9, 10
_LAST_FIXED_CLOCK = 7
_BINARY_TREE = 2
_ALL_BITS = 2**64 - 1
_OWN_FLAGS = (fcntl.F_GETFD, fcntl.F_SETFD, fcntl.F_GETFL, fcntl.F_SETFL, fcntl.F_DUPFD_CLOEXEC)
_ADVICE = (mmap.MADV_DONTNEED, mmap.MADV_FREE, mmap.MADV_DONTFORK, mmap.MADV_HUGEPAGE)


def number(name: str) -> int:
    return int(pyseccomp.resolve_syscall(pyseccomp.Arch.NATIVE, name))


def allowed() -> Iterator[tuple[str, list[Arg]]]:
    """Each call, with the conditions on its arguments."""
    yield from ((name, []) for names in _FREELY_ALLOWED.values() for name in names.split())
    # Before ABI 3, Landlock lets O_RDONLY | O_TRUNC empty a file.
    yield "open", [Arg(1, MASKED_EQ, _WRITE_FLAGS, os.O_RDONLY)]
    yield "openat", [Arg(2, MASKED_EQ, _WRITE_FLAGS, os.O_RDONLY)]
    # RLIMIT_DATA misses these kinds of mapping.
    yield "mmap", [Arg(3, MASKED_EQ, _UNCOUNTED_MEMORY, 0)]
    # Other advice can evict or poison pages that the host shares.
    yield from (("madvise", [Arg(2, EQ, advice)]) for advice in _ADVICE)
    # Threads, which die with the cell. No process and no namespace.
    yield "clone", [Arg(0, MASKED_EQ, _ALL_BITS ^ _CLONE_DETACHED, _THREAD_FLAGS)]
    # Priority inheritance can name another process, and has a history of kernel faults.
    for operation in (*range(_FUTEX_WAKE_OP + 1), _FUTEX_WAIT_BITSET, _FUTEX_WAKE_BITSET):
        yield "futex", [Arg(1, MASKED_EQ, _FUTEX_OPERATION, operation)]
    # Locks and leases would let cells signal each other; F_SETOWN sends signals.
    yield from (("fcntl", [Arg(1, EQ, command)]) for command in _OWN_FLAGS)
    yield from (("ioctl", [Arg(1, EQ, r)]) for r in (termios.FIONBIO, termios.FIOCLEX))
    # Negative clock ids are the CPU clocks of other processes.
    for name in ("clock_gettime", "clock_getres", "clock_nanosleep"):
        yield name, [Arg(0, LE, _LAST_FIXED_CLOCK)]
    # Reading its own limits and CPU set; never setting them, and never another's.
    yield "prlimit64", [Arg(0, EQ, 0), Arg(2, EQ, 0)]
    yield "sched_getaffinity", [Arg(0, EQ, 0)]


@cache
def compile_filter(*, one_exec: bool) -> bytes:
    rules = pyseccomp.SyscallFilter(pyseccomp.ERRNO(errno.EPERM))
    rules.set_attr(pyseccomp.Attr.ACT_BADARCH, pyseccomp.KILL_PROCESS)
    # On loading a filter, the kernel runs it for every call. A tree is quicker than a list.
    rules.set_attr(pyseccomp.Attr.CTL_OPTIMIZE, _BINARY_TREE)
    for name, arguments in allowed():
        rules.add_rule(pyseccomp.ALLOW, name, *arguments)
    # A filter cannot see clone3's flags. ENOSYS makes the C library use clone instead.
    rules.add_rule(pyseccomp.ERRNO(errno.ENOSYS), "clone3")
    # For any other answer, the C library takes it that the thread's stack cannot be found.
    rules.add_rule(pyseccomp.ERRNO(errno.ENOSYS), "sched_getaffinity", Arg(0, pyseccomp.NE, 0))
    if one_exec:
        rules.add_rule(pyseccomp.NOTIFY, "execve")
    with open(os.memfd_create("filter"), "w+b") as file:
        rules.export_bpf(file)
        file.seek(0)
        return file.read()
