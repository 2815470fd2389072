"""Forks cells, and reaps them, for the runner at the other end of its standard input."""

import _socket
import ctypes
import gc
import marshal
import os
import struct
import sys
from collections.abc import Callable
from functools import partial
from types import ModuleType
from typing import NoReturn

from taskcell_runner.inside import libc
from taskcell_runner.inside.blueprint import MAX_BLUEPRINT_BYTES, REPLY, REQUEST, Blueprint, Request
from taskcell_runner.inside.confine import Confinement
from taskcell_runner.inside.finder import PackageFinder

_TWO_DESCRIPTORS = struct.Struct("=ii")


def main() -> None:
    control = _socket.socket(fileno=0)
    try:
        _serve(control)
    finally:
        control.detach()  # the runner kills us once it closes, which would hide our exit status


def _serve(control: _socket.socket) -> None:
    blueprint: Blueprint = marshal.loads(control.recv(MAX_BLUEPRINT_BYTES))
    confinement = Confinement(blueprint)
    command = blueprint["command"]
    live = partial(_execute, command) if command else _prepare_python(blueprint)
    confinement.apply_to_fork_server()
    gc.freeze()  # a collection in a cell would otherwise copy every page that holds an object
    space = _socket.CMSG_SPACE(_TWO_DESCRIPTORS.size)
    while True:
        request, attached, _, _ = control.recvmsg(REQUEST.size, space)
        if not request:
            return
        what, pid = REQUEST.unpack(request)
        if what == Request.FORK:
            channel, stderr = _TWO_DESCRIPTORS.unpack(attached[0][2])
            control.send(REPLY.pack(_fork(confinement, live, channel, stderr), 0, 0))
        else:
            _, status, usage = os.wait4(pid, 0)
            control.send(REPLY.pack(status, usage.ru_utime + usage.ru_stime, usage.ru_maxrss))


def _prepare_python(blueprint: Blueprint) -> Callable[[], None]:
    sys.meta_path.append(PackageFinder(blueprint["modules"], blueprint["distributions"]))
    # This part goes unused, and imports `random`, which is reseeded in every fork.
    unused = sys.modules["RestrictedPython.Utilities"] = ModuleType("Utilities")
    vars(unused)["utility_builtins"] = {}
    from taskcell_runner.inside.python import cell

    cell.preload(blueprint["preload"])
    sys.dont_write_bytecode = True
    return cell.serve


def _execute(command: list[str]) -> None:
    argv = (ctypes.c_char_p * (len(command) + 1))(*map(os.fsencode, command))
    # os.execve would keep the GIL from the thread that has to approve this call.
    libc.call("execve", argv[0], argv, (ctypes.c_char_p * 1)())


def _fork(confinement: Confinement, live: Callable[[], None], channel: int, stderr: int) -> int:
    try:
        return os.fork() or _become_cell(confinement, live, channel, stderr)
    except OSError as error:
        return -(error.errno or 1)
    finally:
        os.close(channel)
        os.close(stderr)


def _become_cell(
    confinement: Confinement, live: Callable[[], None], channel: int, stderr: int
) -> NoReturn:
    try:
        confinement.apply_to_cell(channel, stderr)
        live()
    except BaseException as error:
        os.write(2, f"{type(error).__name__}: {error}\n".encode(errors="replace"))
    finally:
        os._exit(1)
