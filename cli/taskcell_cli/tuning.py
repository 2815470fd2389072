"""Sets up a process that runs many executions at once."""

import gc
import sys

from taskcell_runner.capacity import allow_many_descriptors


def tune_process() -> None:
    # Items hold no cycles, and the collector would keep walking through all of them.
    gc.set_threshold(200_000)
    # After each system call, the event loop waits this long for a thread that runs a heavy node.
    sys.setswitchinterval(0.0005)
    # Each execution may hold a caller's connection and one of its own.
    allow_many_descriptors()
