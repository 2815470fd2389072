"""How much this machine can take on."""

import contextlib
import os
import resource
from collections.abc import Iterator
from pathlib import Path

import psutil

from taskcell_runner.runtimes.recipe import MIB

_OWN_CGROUPS, _CGROUP_ROOT = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
_LIMIT_FILES = {"": "memory.max", "memory": "memory.limit_in_bytes"}  # cgroup v2 and v1
_ONE_DEFAULT_TASK_MIB = 512


def default_slots() -> int:
    """Several per core: scripts wait on timers, and those that spin run at the lowest priority."""
    return max(16, 4 * len(os.sched_getaffinity(0)))


def default_memory_mib() -> int:
    """Two thirds of the machine's or cgroup's memory. Idle cells may take a quarter as much."""
    total: int = min([psutil.virtual_memory().total, *_cgroup_limits()])
    return max(_ONE_DEFAULT_TASK_MIB, total * 2 // 3 // MIB)


def _cgroup_limits() -> Iterator[int]:
    """A container's limit is at the root, and a systemd service's further down."""
    for line in _OWN_CGROUPS.read_text().splitlines() if _OWN_CGROUPS.exists() else ():
        _, controller, name = line.split(":", 2)
        if controller not in _LIMIT_FILES:
            continue
        own = Path(name.lstrip("/"))
        for group in (own, *own.parents):
            limit = _CGROUP_ROOT / controller / group / _LIMIT_FILES[controller]
            with contextlib.suppress(OSError, ValueError):  # not mounted, or "max"
                yield int(limit.read_text())


def allow_many_descriptors() -> None:
    """Each cell takes up to five and each connection one, and the usual soft limit is 1,024."""
    _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))
