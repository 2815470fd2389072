"""A cell as the kernel sees it. The pid is ours until we have the fork server reap it."""

import asyncio
import contextlib
import os
import re
import resource
import signal
import struct
import time
from collections.abc import Callable
from functools import cache, cached_property
from typing import NamedTuple

import psutil

from taskcell_runner.inside import libc
from taskcell_runner.inside.confine import within_ours

_LOWEST_PRIORITY = 19
_SCHEDULER_CLOCK = 2
_SCHED_ATTR = struct.Struct("=IIQiIQQQ")
_SLICE_NS = {os.SCHED_OTHER: 0, os.SCHED_BATCH: 10_000_000}  # zero is the usual length
_STATUS = re.compile(rb"\n(?:VmSize|VmHWM|RssAnon|VmData|VmPTE|VmSwap|Threads):\s*(\d+)")
_STATUS_BYTES = 1 << 16

_our_core = libc.bind("sched_getcpu")


class Footprint(NamedTuple):
    """Sizes are in bytes."""

    address_space: int
    peak_resident: int
    data: int
    owned: int
    """Its anonymous pages, swapped or not, and their page tables. Mapped files are shared."""
    threads: int


@cache
def _sched_setattr_number() -> int:
    from taskcell_runner import syscalls  # needs libseccomp, whose absence `kernel` explains

    return syscalls.number("sched_setattr")


class Process:
    def __init__(self, pid: int) -> None:
        self.pid = pid
        self._pidfd = os.pidfd_open(pid)
        self._status = os.open(f"/proc/{pid}/status", os.O_RDONLY)
        self._clear_refs: int | None = None
        self._has_exited = self._is_kept_off = False

    def cpu_seconds(self) -> float:
        """To the nanosecond, where /proc counts in ticks of 10 ms."""
        with contextlib.suppress(OSError):
            return time.clock_gettime((~self.pid << 3) | _SCHEDULER_CLOCK)  # clock_getcpuclockid(3)
        return 0

    def footprint(self) -> Footprint | None:
        """None once the main thread has ended, even if others live on to hide their memory."""
        if self._has_exited:
            return None
        try:
            fields = _STATUS.findall(os.pread(self._status, _STATUS_BYTES, 0))
            size, peak, anonymous, data, tables, swapped, threads = map(int, fields)
        except (ProcessLookupError, ValueError):
            return None
        owned = anonymous + tables + swapped
        return Footprint(size << 10, peak << 10, data << 10, owned << 10, threads)

    def forget_peak(self) -> None:
        if self._has_exited:
            return
        with contextlib.suppress(OSError):
            if self._clear_refs is None:
                self._clear_refs = os.open(f"/proc/{self.pid}/clear_refs", os.O_WRONLY)
            os.write(self._clear_refs, b"5")

    def limit_memory(self, *, data: int, address_space: int) -> None:
        for kind, limit in ((resource.RLIMIT_DATA, data), (resource.RLIMIT_AS, address_space)):
            resource.prlimit(self.pid, kind, (within_ours(kind, limit),) * 2)

    def give_way(self, *, keeps_off_our_core: bool) -> None:
        """It then preempts nobody, and from Linux 6.12 most who wake preempt it."""
        with contextlib.suppress(OSError):
            self._set_policy[os.SCHED_BATCH]()
            if keeps_off_our_core and (others := os.sched_getaffinity(0) - {_our_core()}):
                self._is_kept_off = True
                os.sched_setaffinity(self.pid, others)

    def stop_giving_way(self) -> None:
        with contextlib.suppress(OSError):
            self._set_policy[os.SCHED_OTHER]()
            if self._is_kept_off:
                self._is_kept_off = False
                os.sched_setaffinity(self.pid, os.sched_getaffinity(0))

    @cached_property
    def _set_policy(self) -> dict[int, Callable[[], int]]:
        """A cell is not reused once its priority has been lowered, so its nice value stays."""
        nice = os.getpriority(os.PRIO_PROCESS, self.pid)

        def setter(policy: int, slice_ns: int) -> Callable[[], int]:
            attributes = _SCHED_ATTR.pack(_SCHED_ATTR.size, policy, 0, nice, 0, slice_ns, 0, 0)
            return libc.bind("syscall", _sched_setattr_number(), self.pid, attributes, 0)

        return {policy: setter(policy, slice_ns) for policy, slice_ns in _SLICE_NS.items()}

    def lower_priority(self) -> None:
        """Linux keeps a priority for each thread. Without privilege, this cannot be undone."""
        with contextlib.suppress(psutil.NoSuchProcess):
            for thread in psutil.Process(self.pid).threads():
                with contextlib.suppress(ProcessLookupError):
                    os.setpriority(os.PRIO_PROCESS, thread.id, _LOWEST_PRIORITY)

    def signal(self, number: signal.Signals) -> None:
        if not self._has_exited:
            with contextlib.suppress(ProcessLookupError):
                signal.pidfd_send_signal(self._pidfd, number)

    async def exited(self) -> None:
        loop, gone = asyncio.get_running_loop(), asyncio.Event()
        loop.add_reader(self._pidfd, gone.set)
        try:
            await gone.wait()
        finally:
            loop.remove_reader(self._pidfd)
            os.close(self._pidfd)
            os.close(self._status)
            if self._clear_refs is not None:
                os.close(self._clear_refs)
            self._has_exited = True
