"""Installs the system call filter that the runner compiled (see `syscalls.py`)."""

import _thread
import ctypes
import fcntl
import struct
from functools import partial

from taskcell_runner.inside import libc

_SET_MODE_FILTER, _NEW_LISTENER = 1, 1 << 3
_INSTRUCTION_BYTES = 8
_NOTIFICATION_BYTES = 80
_RECEIVE, _SEND, _CONTINUE = 0xC0502100, 0xC0182101, 1


class Filter:
    def __init__(self, program: bytes, seccomp_syscall: int) -> None:
        self._instructions = ctypes.create_string_buffer(program)
        count = len(program) // _INSTRUCTION_BYTES
        described = struct.pack("@HP", count, ctypes.addressof(self._instructions))
        installer = partial(libc.bind, "syscall", seccomp_syscall, _SET_MODE_FILTER)
        self._install = installer(0, described)
        self._install_with_listener = installer(_NEW_LISTENER, described)

    def enforce(self) -> None:
        self._install()

    def enforce_allowing_one_exec(self) -> None:
        """For a filter that refers `execve` to a listener.

        A thread from before the filter approves the first call. That exec ends the thread and
        closes the listener, so the kernel answers any later one with ENOSYS.
        """
        listener: list[int] = []
        installed = _thread.allocate_lock()
        installed.acquire()
        _thread.start_new_thread(_approve_once, (installed, listener))
        listener.append(self._install_with_listener())
        installed.release()


def _approve_once(installed: _thread.LockType, listener: list[int]) -> None:
    installed.acquire()
    notification = bytearray(_NOTIFICATION_BYTES)
    fcntl.ioctl(listener[0], _RECEIVE, notification)
    (request_id,) = struct.unpack_from("=Q", notification)
    fcntl.ioctl(listener[0], _SEND, struct.pack("=QqiI", request_id, 0, 0, _CONTINUE))
