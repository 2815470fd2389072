"""Grouped commits: all writes that arrive during one commit share the next."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, TypeAlias, TypeVar

from sqlalchemy import Connection

from taskcell_engine.store.database import Database
from taskcell_engine.store.records import Superseded

_LINGER_SECONDS = 0.004
# A commit of this many writes shows that more are on their way.
_CROWD = 6
_SECONDS_A_WRITE, _MAX_GATHER_SECONDS = 0.0008, 0.008

Result = TypeVar("Result")
# It may be run again after a rollback, and may raise `Superseded` only before it has written.
Write: TypeAlias = Callable[[Connection], Result]


class Writer:
    """Writes on a thread of its own, in the order of the calls."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._thread = ThreadPoolExecutor(1, "store")
        self._pending: list[tuple[Write[Any], asyncio.Future[Any]]] = []
        self._flushing: asyncio.Task[None] | None = None
        self._expected, self._has_gathered = 0, asyncio.Event()

    def submit(self, write: Write[Result], *, can_wait: bool = False) -> asyncio.Future[Result]:
        """Done once the write is on disk. Cancelling the future does not call the write off.

        One that `can_wait` gives others a moment to share its commit.
        """
        loop = asyncio.get_running_loop()
        future: asyncio.Future[Result] = loop.create_future()
        self._pending.append((write, future))
        if len(self._pending) == self._expected:
            self._has_gathered.set()
        if can_wait:
            loop.call_later(_LINGER_SECONDS, self._flush_unless_done, future)
        else:
            self._start_flushing()
        return future

    async def close(self) -> None:
        # Whoever waited for one write may make another before this wakes.
        while flushing := self._start_flushing():
            await flushing
        self._thread.shutdown()

    def _flush_unless_done(self, future: asyncio.Future[Any]) -> None:
        if future.cancelled() or not future.done():
            self._start_flushing()

    def _start_flushing(self) -> asyncio.Task[None] | None:
        if self._pending and not self._flushing:
            self._flushing = asyncio.create_task(self._flush())
        return self._flushing

    async def _flush(self) -> None:
        loop = asyncio.get_running_loop()
        while self._pending:
            group, self._pending = self._pending, []
            writes = [write for write, _ in group]
            outcomes = await loop.run_in_executor(self._thread, self._commit, writes)
            for (_, future), outcome in zip(group, outcomes, strict=True):
                if future.cancelled():
                    continue
                if isinstance(outcome, Exception):
                    future.set_exception(outcome)
                else:
                    future.set_result(outcome)
            if len(group) >= _CROWD:
                await self._gather(len(group))
        self._flushing = None

    async def _gather(self, count: int) -> None:
        """Wait briefly for as many writes again. Work that moves in batches takes less CPU."""
        self._expected = count
        self._has_gathered.clear()
        if len(self._pending) < count:
            with suppress(TimeoutError):
                async with asyncio.timeout(min(count * _SECONDS_A_WRITE, _MAX_GATHER_SECONDS)):
                    await self._has_gathered.wait()

    def _commit(self, writes: list[Write[object]]) -> list[object]:
        outcomes: list[object] = []
        connected = False
        try:
            with self._database.transaction() as connection:
                connected = True
                outcomes += (_attempt(write, connection) for write in writes)
        except Exception as error:
            if len(writes) == 1 or not connected or self._database.is_busy(error):
                return [error] * len(writes)
            # One write, too large for the disk perhaps, must not fail the others.
            return [outcome for write in writes for outcome in self._commit([write])]
        return outcomes


def _attempt(write: Write[object], connection: Connection) -> object:
    try:
        return write(connection)
    except Superseded as refusal:
        return refusal
