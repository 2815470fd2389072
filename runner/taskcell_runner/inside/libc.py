"""The system calls that the standard library does not wrap."""

import ctypes
import os
from collections.abc import Callable
from typing import TypeAlias

_Pointer: TypeAlias = "bytes | ctypes.Array[ctypes.c_char] | ctypes.Array[ctypes.c_char_p] | None"

_libc = ctypes.CDLL(None, use_errno=True)
# Looked up once, in the fork server, and not in each cell.
_FUNCTIONS = {
    name: _libc[name] for name in ("capget", "capset", "execve", "prctl", "sched_getcpu", "syscall")
}


def call(function: str, *arguments: "int | _Pointer") -> int:
    """Call a C function that sets errno, without holding the GIL."""
    return bind(function, *arguments)()


def bind(function: str, *arguments: "int | _Pointer") -> Callable[[], int]:
    """A `call` to be made later."""
    target = _FUNCTIONS[function]
    words = tuple([ctypes.c_long(a) if isinstance(a, int) else a for a in arguments])

    def bound() -> int:
        result: int = target(*words)
        if result == -1:
            code = ctypes.get_errno()
            raise OSError(code, f"{function}: {os.strerror(code)}")
        return result

    return bound
