"""The C library's heap, which keeps the memory that is freed in it."""

import sys
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ctypes import CDLL

# Less than this is worth keeping, as faulting it in again would double the cost of a message.
_LARGE_BYTES = 32 << 20


@cache
def glibc() -> "CDLL | None":
    import ctypes

    libc = ctypes.CDLL(None) if sys.platform == "linux" else None
    return libc if hasattr(libc, "malloc_trim") else None


def give_back(freed_bytes: int) -> None:
    """Return free memory to the system, if that much has just been freed."""
    if freed_bytes > _LARGE_BYTES and (libc := glibc()):
        libc.malloc_trim(0)
