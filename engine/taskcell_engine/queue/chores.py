"""What a process of the queue does in the background."""

import asyncio
from collections.abc import AsyncIterator, Coroutine
from contextlib import asynccontextmanager


@asynccontextmanager
async def in_background(*chores: Coroutine[None, None, None]) -> AsyncIterator[None]:
    tasks = [*map(asyncio.create_task, chores)]
    try:
        yield
    finally:
        await stop(tasks)


async def stop(tasks: list[asyncio.Task[None]]) -> None:
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)
