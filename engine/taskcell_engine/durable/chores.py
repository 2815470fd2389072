"""What a server or a worker does in the background."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Coroutine
from contextlib import asynccontextmanager, suppress
from typing import Any

from taskcell_engine.store import StoreUnavailable

log = logging.getLogger("taskcell")


async def repeat(
    chore: Callable[[], Awaitable[object]], seconds: float, sooner: asyncio.Event | None = None
) -> None:
    """For ever. A failure is logged, unless it is the same as the last time."""
    last_complaint, sooner = "", sooner or asyncio.Event()
    while True:
        sooner.clear()
        try:
            await chore()
            last_complaint = ""
        except Exception as error:
            if str(error) != last_complaint:
                log.error("%s", error, exc_info=not isinstance(error, StoreUnavailable))
            last_complaint = str(error)
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await sooner.wait()


@asynccontextmanager
async def in_background(*chores: Coroutine[None, None, None]) -> AsyncIterator[None]:
    tasks = [*map(asyncio.create_task, chores)]
    try:
        yield
    finally:
        await stop(tasks)


async def stop(tasks: Collection[asyncio.Task[Any]]) -> None:
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)
