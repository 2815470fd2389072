"""How much this machine can take on."""

import os
import resource
from pathlib import Path

import psutil

from taskcell_runner.runtimes.recipe import MIB

_CGROUP_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")
_ONE_DEFAULT_TASK_MIB = 512


def default_slots() -> int:
    """Several per core: scripts wait on timers, and those that spin run at the lowest priority."""
    return max(16, 4 * len(os.sched_getaffinity(0)))


def default_memory_mib() -> int:
    """Two thirds of the machine's or container's memory. Idle cells may take a quarter as much."""
    limits = (path.read_text().strip() for path in map(Path, _CGROUP_LIMITS) if path.exists())
    total: int = min([psutil.virtual_memory().total, *(int(n) for n in limits if n.isdigit())])
    return max(_ONE_DEFAULT_TASK_MIB, total * 2 // 3 // MIB)


def allow_many_descriptors() -> None:
    """Each cell takes four, and the usual soft limit is 1,024."""
    _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))
