"""Moves a node's work off the event loop, so that a heavy execution does not freeze the others."""

import asyncio
from collections.abc import Coroutine
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar, copy_context
from typing import Any, TypeVar

Value = TypeVar("Value")

_home: ContextVar[asyncio.AbstractEventLoop | None] = ContextVar("home", default=None)


async def aside(work: Coroutine[Any, Any, Value]) -> Value:
    """Run `work` in a thread, on a loop of its own. It reaches what is shared through `at_home`.

    Cancelling takes effect at its next await. This waits for that, as it may be changing the state.
    """
    home, context = asyncio.get_running_loop(), copy_context()
    context.run(_home.set, _home.get() or home)
    loop, thread = asyncio.SelectorEventLoop(), ThreadPoolExecutor(1, "aside")
    task = loop.create_task(work, context=context)
    ended = home.run_in_executor(thread, loop.run_until_complete, asyncio.wait([task]))
    ended.add_done_callback(lambda _: loop.close())
    thread.shutdown(wait=False)
    try:
        await asyncio.shield(ended)
    except asyncio.CancelledError:
        if not loop.is_closed():
            loop.call_soon_threadsafe(task.cancel)
        await asyncio.shield(ended)
        raise
    return task.result()


async def at_home(work: Coroutine[Any, Any, Value]) -> Value:
    """Await `work` on the main loop, which owns the broker's client and every open socket."""
    home = _home.get()
    if home is None or home is asyncio.get_running_loop():
        return await work
    return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(work, home))
