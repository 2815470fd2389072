"""What the runner and a fork server say to each other. Nothing in it comes from a tenant."""

import struct
from enum import IntEnum
from typing import TypedDict

MAX_BLUEPRINT_BYTES = 200_000
REQUEST = struct.Struct("=Bi")  # what, pid
REPLY = struct.Struct("=qdq")  # pid or -errno or wait status, CPU seconds, peak resident KiB


class Request(IntEnum):
    FORK = 1  # carries the cell's channel and stderr
    REAP = 2  # only once the cell has exited, so that its pid is never reused behind our back


class Blueprint(TypedDict):
    """One kind of cell. A cell executes `command` if there is one, and else serves Python."""

    command: list[str]
    readable: list[str]
    listable: list[str]
    modules: dict[str, str]
    distributions: list[str]
    preload: list[str]
    seccomp_program: bytes
    seccomp_syscall: int
