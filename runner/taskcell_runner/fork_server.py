"""The runner's end of a fork server (`inside/fork_server.py`)."""

import asyncio
import contextlib
import marshal
import os
import signal
import socket
import subprocess
import sys
from collections import deque
from collections.abc import Sequence
from typing import Any, NamedTuple, cast

from taskcell_runner.errors import CannotStartCell
from taskcell_runner.inside.blueprint import REPLY, REQUEST, Blueprint, Request
from taskcell_runner.runtimes.recipe import INSIDE, Recipe

# site-packages is on the path just long enough to find our own folder.
_START = (
    "import sys; sys.path.append(sys.argv.pop());"
    "from taskcell_runner.inside.fork_server import main; sys.path.pop(); main()"
)
# These act while libraries load, and are cleared before the first fork.
_ENVIRONMENT = {
    "LD_BIND_NOW": "1",  # else each cell would look up the same symbols
    "MALLOC_ARENA_MAX": "1",  # each further arena takes 64 MiB of a task's address space
    "OPENBLAS_NUM_THREADS": "1",  # its pool of threads does not survive a fork
    "TZ": "UTC",
    "LD_LIBRARY_PATH": os.environ.get("LD_LIBRARY_PATH", ""),  # some Pythons do not start without
}
_MAX_OPEN_REQUESTS = 64  # few enough that the socket always has room for them
_LOAD_SECONDS = 120


class Exit(NamedTuple):
    """How a cell ended, from `wait4`."""

    status: int
    cpu_seconds: float
    peak_resident_kib: int


class ForkServer:
    def __init__(self, recipe: Recipe) -> None:
        self._loop = asyncio.get_running_loop()
        self._replies: deque[asyncio.Future[bytes]] = deque()
        self._room = asyncio.Semaphore(_MAX_OPEN_REQUESTS)
        self._control, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        self._failure = ""
        self._packages = " and ".join(recipe.packages)
        with theirs:
            self._control.send(marshal.dumps(cast(dict[str, Any], blueprint_of(recipe))))
            self._process = subprocess.Popen(
                [sys.executable, "-I", "-S", "-X", "utf8", "-c", _START, str(INSIDE.parents[1])],
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                env=_ENVIRONMENT,
                cwd="/",
                process_group=0,  # Ctrl-C drains the runner; it must not reach the cells
            )
        self._control.setblocking(False)
        self._loop.add_reader(self._control, self._on_reply)
        # No task's limit runs while it waits for a cell, and a package's import may never return.
        late = f"did not start within {_LOAD_SECONDS} s"
        self._deadline = self._loop.call_later(_LOAD_SECONDS, self.stop, late)

    @property
    def has_ended(self) -> bool:
        return bool(self._failure)

    async def fork(self, channel: int, stderr: int) -> int:
        pid: int = REPLY.unpack(await self._ask(Request.FORK, 0, (channel, stderr)))[0]
        if pid < 0:
            raise CannotStartCell(f"fork failed: {os.strerror(-pid)}")
        return pid

    async def reap(self, pid: int) -> Exit | None:
        """Collect a cell that has exited. None if the fork server died, which is what killed it."""
        with contextlib.suppress(CannotStartCell):
            return Exit(*REPLY.unpack(await self._ask(Request.REAP, pid)))
        return None

    def stop(self, why: str = "") -> None:
        """End the fork server, and with it any cell that it still has."""
        if self.has_ended:
            return
        self._loop.remove_reader(self._control)
        self._deadline.cancel()
        self._process.kill()
        ended = f"ended ({describe_exit(self._process.wait())})"
        name = f"the fork server for {self._packages}" if self._packages else "the fork server"
        self._failure = f"{name} {why or ended}"
        self._control.close()
        for reply in self._replies:
            if not reply.done():
                reply.set_exception(CannotStartCell(self._failure))

    async def _ask(self, what: Request, pid: int, descriptors: Sequence[int] = ()) -> bytes:
        async with self._room:
            try:
                socket.send_fds(self._control, [REQUEST.pack(what, pid)], descriptors)
            except OSError:
                self.stop()
                raise CannotStartCell(self._failure) from None
            self._replies.append(self._loop.create_future())
            return await self._replies[-1]

    def _on_reply(self) -> None:
        self._deadline.cancel()
        try:
            answer = self._control.recv(REPLY.size)
        except ConnectionError:
            answer = b""
        if not answer:
            self.stop()
        elif not (reply := self._replies.popleft()).done():
            reply.set_result(answer)


def describe_exit(code: int) -> str:
    return f"exit status {code}" if code >= 0 else signal.strsignal(-code) or f"signal {-code}"


def blueprint_of(recipe: Recipe) -> Blueprint:
    from taskcell_runner import syscalls  # needs libseccomp, whose absence `kernel` explains

    return Blueprint(
        command=list(recipe.command),
        readable=list(map(str, recipe.readable)),
        listable=list(map(str, recipe.listable)),
        modules={name: str(path) for name, path in recipe.modules.items()},
        distributions=list(map(str, recipe.distributions)),
        preload=list(recipe.packages),
        seccomp_program=syscalls.compile_filter(one_exec=bool(recipe.command)),
        seccomp_syscall=syscalls.number("seccomp"),
    )
