"""Process-wide settings, which only a process of our own may have changed."""

import gc
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from taskcell.heap import glibc

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8
_CHORE_SECONDS = 2
_REST_PER_WORK = 50


@contextmanager
def loading() -> Iterator[None]:
    """What is loaded lasts until exit, so the collector need not look at it, then or later."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def keep_freed_buffers() -> None:
    """Faulting in new pages doubles the cost of a large message, so they are kept for a while."""
    if not (libc := glibc()):
        return
    libc.mallopt(_M_MMAP_THRESHOLD, 32 << 20)
    libc.mallopt(_M_TRIM_THRESHOLD, 96 << 20)
    libc.mallopt(_M_ARENA_MAX, 1)  # `malloc_trim` would leave the top of each further arena
    _now_and_then(partial(libc.malloc_trim, 0))


def collect_seldom() -> None:
    """Items hold no cycles, and the collector would keep walking through all of them."""
    gc.set_threshold(200_000)


def tune_process() -> None:
    """For one that runs many executions at once."""
    from taskcell_runner.capacity import allow_many_descriptors

    collect_seldom()
    # An error's traceback is a cycle, which would hold a failed execution's items till then.
    _now_and_then(gc.collect)
    keep_freed_buffers()
    # After each system call, the event loop waits this long for a thread that runs a heavy node.
    sys.setswitchinterval(0.0005)
    # Each execution may hold a caller's connection and one of its own.
    allow_many_descriptors()


def _now_and_then(chore: Callable[[], object]) -> None:
    def repeat() -> None:
        pause: float = _CHORE_SECONDS
        while True:
            time.sleep(pause)
            began = time.thread_time()
            chore()
            pause = max(_CHORE_SECONDS, (time.thread_time() - began) * _REST_PER_WORK)

    threading.Thread(target=repeat, name="chore", daemon=True).start()
