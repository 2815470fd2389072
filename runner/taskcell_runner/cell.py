"""One cell, from its fork until it has been reaped."""

import asyncio
import contextlib
import os
import signal
import socket
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple, Protocol, Self, cast

from taskcell_runner.errors import CannotStartCell
from taskcell_runner.fork_server import Exit, ForkServer, describe_exit
from taskcell_runner.frames import BadFrame, Frame, FrameReader, encode
from taskcell_runner.inside.wire import FromCell, ToCell
from taskcell_runner.process import Footprint, Process
from taskcell_runner.runtimes.recipe import Recipe

_STDERR_BYTES = 8192
_SOCKET_BYTES = 1 << 20  # with less, each end of a large task keeps waiting for the other
_FRAMES_PER_TURN = 128


class Listener(Protocol):
    """Whoever has given the cell a task."""

    def allowance(self, kind: FromCell) -> int | None: ...
    def on_frame(self, frame: Frame) -> None: ...
    def on_violation(self, violation: BadFrame) -> None: ...


class Death(NamedTuple):
    exit: Exit | None
    stderr: str

    def __str__(self) -> str:
        if not self.exit:
            return "its fork server was killed"
        return describe_exit(os.waitstatus_to_exitcode(self.exit.status))


class Cell(asyncio.Protocol):
    """It prepares until it says READY, runs a task, and rests until told to prepare again."""

    baseline: Footprint
    """Before its first task. Memory limits count from here."""

    def __init__(self, recipe: Recipe, process: Process) -> None:
        self.recipe = recipe
        self.is_ready = False
        self.is_doomed = False
        self.on_ready: Callable[[], None] | None = None
        self.process = process
        self._listener: Listener | None = None
        self._reader = FrameReader(self._allowance)
        self._hung_up = asyncio.Event()
        self.has_served = False
        self._frozen = self._is_resting = False
        self._transport: asyncio.Transport
        self.death: asyncio.Task[Death]

    @classmethod
    async def fork(cls, server: ForkServer, recipe: Recipe) -> Self:
        with contextlib.ExitStack() as on_failure, contextlib.ExitStack() as theirs:
            channel, their_channel = socket.socketpair()
            on_failure.enter_context(channel)
            theirs.enter_context(their_channel)
            for end in (channel, their_channel):
                end.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, _SOCKET_BYTES)
            stderr, their_stderr = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
            on_failure.callback(os.close, stderr)
            theirs.callback(os.close, their_stderr)
            cell = cls(recipe, Process(await server.fork(their_channel.fileno(), their_stderr)))
            await asyncio.get_running_loop().connect_accepted_socket(lambda: cell, channel)
            on_failure.pop_all()
        cell.death = asyncio.create_task(cell._see_out(server, stderr))
        return cell

    async def started(self, within_seconds: float) -> None:
        """Wait for its first READY."""
        loop = asyncio.get_running_loop()
        ready = loop.create_future()
        self.on_ready = lambda: ready.set_result(None)
        if not self.is_ready:
            either = (ready, self.death)
            await asyncio.wait(either, timeout=within_seconds, return_when="FIRST_COMPLETED")
        if self.is_ready and (baseline := self.process.footprint()):
            self.baseline = baseline
            return
        self.kill()
        death = await self.death
        raise CannotStartCell(f"a cell did not start ({death}): {death.stderr.strip()[-2000:]}")

    def begin(self, listener: Listener, memory_bytes: int) -> None:
        if not self.has_served:
            self.process.limit_memory(
                data=self.baseline.data + memory_bytes,
                address_space=(
                    self.baseline.address_space + memory_bytes + self.recipe.spare_address_space
                ),
            )
            self.has_served = True
        if self._frozen:
            self.process.signal(signal.SIGCONT)
        self.is_ready = self._frozen = False
        self._listener, self.on_ready = listener, None

    def end(self) -> None:
        self._listener, self._is_resting = None, True

    def prepare(self, *, on_another_core: bool = False) -> None:
        """Have it get ready for another task, unless it has been told to already."""
        # Until it is kept, which sets `on_ready`, its last task has yet to be measured.
        if self._is_resting and self.on_ready and not self.is_doomed:
            self._is_resting = False
            self.process.forget_peak()
            # Else the reply, and the caller's next task, often wait behind it on one core.
            self.process.give_way(keeps_off_our_core=on_another_core)
            self.send(encode(ToCell.NEXT))

    def send(self, parts: Iterable[bytes]) -> None:
        if not self.is_doomed:
            self._transport.writelines(parts)

    @property
    def unsent_bytes(self) -> int:
        return self._transport.get_write_buffer_size()

    def freeze(self) -> None:
        """Keep it from running until its next task."""
        self._frozen = True
        self.process.signal(signal.SIGSTOP)

    def kill(self) -> None:
        self.is_ready, self.is_doomed = False, True
        self.process.signal(signal.SIGKILL)

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)

    def data_received(self, data: bytes) -> None:
        self._deliver(self._reader.feed(data))

    def eof_received(self) -> None:
        self._transport.abort()  # closing would wait for it to read what is unsent

    def connection_lost(self, exc: Exception | None) -> None:
        self.kill()
        self._hung_up.set()

    def _deliver(self, frames: Iterator[Frame]) -> None:
        """A flood of tiny frames is taken a few at a time, between the runner's other work."""
        try:
            for count, frame in enumerate(frames, 1):
                self._dispatch(frame)
                if count == _FRAMES_PER_TURN:
                    self._transport.pause_reading()
                    asyncio.get_running_loop().call_soon(self._deliver, frames)
                    return
            self._transport.resume_reading()
        except BadFrame as violation:
            if self._listener:
                self._listener.on_violation(violation)
            self.kill()
            self._transport.abort()

    def _dispatch(self, frame: Frame) -> None:
        if self._listener:
            self._listener.on_frame(frame)
        elif frame.kind is FromCell.READY and not self.is_doomed:
            self.is_ready = True
            if self.has_served:
                self.process.stop_giving_way()
            if self.on_ready:
                self.on_ready()

    def _allowance(self, kind: FromCell) -> int | None:
        if self._listener:
            return self._listener.allowance(kind)
        return 0 if kind is FromCell.READY and not (self.is_ready or self._is_resting) else None

    async def _see_out(self, server: ForkServer, stderr: int) -> Death:
        try:
            await self._hung_up.wait()
            await self.process.exited()
            said = b""
            with contextlib.suppress(BlockingIOError):
                said = os.read(stderr, _STDERR_BYTES)
            return Death(await server.reap(self.process.pid), said.decode(errors="replace"))
        finally:
            os.close(stderr)
