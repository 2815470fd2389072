"""Turns a process that was just forked into a cell."""

import contextlib
import ctypes
import os
import resource
import signal
import struct

from taskcell_runner.inside import landlock, libc, seccomp
from taskcell_runner.inside.blueprint import Blueprint
from taskcell_runner.inside.wire import CHANNEL_FD

_PR_SET_PDEATHSIG, _PR_SET_NO_NEW_PRIVS = 1, 38
_CAPABILITY_HEADER = struct.pack("=Ii", 0x20080522, 0)
_CAPABILITY_SETS = struct.Struct("=6I")
_CAP_DAC_READ_SEARCH = 1 << 2
_RULESET_FD = CHANNEL_FD + 1
_MAX_DESCRIPTOR = 2**31 - 1

# Memory is missing because the runner sets it, once it knows the task's limit.
_RESOURCE_LIMITS = {
    resource.RLIMIT_CORE: 1,  # unlike 0, this also stops dumps that are piped to a program
    resource.RLIMIT_MEMLOCK: 0,
    resource.RLIMIT_NOFILE: 64,  # each pipe holds kernel memory
    resource.RLIMIT_STACK: 8 << 20,
}


class Confinement:
    """Its steps are the argument for safety, and any failure is fatal.

    What a fork inherits is done once, in the fork server: in a cell, each line of Python would
    first have to copy the pages that it touches.
    """

    def __init__(self, blueprint: Blueprint) -> None:
        _die_first_when_memory_runs_out()
        self._parent = os.getpid()
        will_exec = bool(blueprint["command"])
        calls = seccomp.Filter(blueprint["seccomp_program"], blueprint["seccomp_syscall"])
        self._filter_system_calls = calls.enforce_allowing_one_exec if will_exec else calls.enforce
        self._ruleset = landlock.build_ruleset(
            readable=blueprint["readable"], listable=blueprint["listable"], executable=will_exec
        )
        self._restrict_files = landlock.enforcer(_RULESET_FD)
        self._ask_to_follow_parent = libc.bind("prctl", _PR_SET_PDEATHSIG, signal.SIGKILL, 0, 0, 0)

    def apply_to_fork_server(self) -> None:
        os.environ.clear()
        libc.call("capset", _CAPABILITY_HEADER, _capabilities_to_keep())
        libc.call("prctl", _PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
        _limit_resources()

    def apply_to_cell(self, channel: int, stderr: int) -> None:
        self._keep_only_own_descriptors(channel, stderr)
        self._die_with_parent()
        resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))  # the fork server may log to a file
        self._restrict_files()
        os.close(_RULESET_FD)
        self._filter_system_calls()

    def _keep_only_own_descriptors(self, channel: int, stderr: int) -> None:
        os.dup2(stderr, 2)
        os.dup2(channel, 0)  # this closes the fork server's control socket
        os.dup2(self._ruleset, _RULESET_FD)
        os.dup2(0, CHANNEL_FD)
        os.dup2(1, 0)  # /dev/null
        os.closerange(_RULESET_FD + 1, _MAX_DESCRIPTOR)

    def _die_with_parent(self) -> None:
        self._ask_to_follow_parent()
        if os.getppid() != self._parent:
            raise ProcessLookupError("the fork server died before we asked to follow it")


def _limit_resources() -> None:
    for kind, limit in _RESOURCE_LIMITS.items():
        resource.setrlimit(kind, (within_ours(kind, limit),) * 2)


def _die_first_when_memory_runs_out() -> None:
    """Cells inherit this, so the kernel ends one of them before the runner or a neighbour."""
    with contextlib.suppress(OSError), open("/proc/self/oom_score_adj", "wb", 0) as score:
        score.write(b"1000")


def _capabilities_to_keep() -> bytes:
    """None, except that root still reaches a runtime in another user's home. Landlock binds it."""
    sets = ctypes.create_string_buffer(_CAPABILITY_SETS.size)
    libc.call("capget", _CAPABILITY_HEADER, sets)
    kept = _CAPABILITY_SETS.unpack(sets.raw)[0] & _CAP_DAC_READ_SEARCH
    return _CAPABILITY_SETS.pack(kept, kept, 0, 0, 0, 0)


def within_ours(kind: int, limit: int) -> int:
    """A limit can only be lowered, so one that the runner was started under stays."""
    _, ours = resource.getrlimit(kind)
    return limit if ours == resource.RLIM_INFINITY else min(limit, ours)
