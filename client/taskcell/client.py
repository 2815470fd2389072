"""The client for ordinary, blocking programs."""

import asyncio
import concurrent.futures.thread  # noqa: F401  uvloop needs it, and cannot load it after `main` ends
import contextlib
import sys
import threading
import weakref
from collections import deque
from collections.abc import Callable, Coroutine, Iterable, Iterator
from concurrent.futures import Future
from typing import Any, Self, TypeVar, Unpack

from taskcell.async_client import DEFAULT_CONCURRENCY, AsyncClient, check_concurrency
from taskcell.endpoint import Tls
from taskcell.items import items_json
from taskcell.options import HostFunctions, Items, Options
from taskcell.result import Result

T = TypeVar("T")


class _Background:
    """The event loop that all blocking clients share, on a thread started at first use."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._running: tuple[asyncio.AbstractEventLoop, threading.Thread] | None = None

    def submit(self, work: Coroutine[Any, Any, T]) -> Future[T]:
        loop, thread = self._running or self._start()
        if thread is threading.current_thread():
            work.close()
            raise RuntimeError(
                "Client would wait for itself here: call it from a plain registered function, "
                "not from an async one or from on_log"
            )
        if self.is_forked:
            work.close()
            raise RuntimeError("Client cannot be used after a fork; start workers with 'spawn'")
        return asyncio.run_coroutine_threadsafe(work, loop)

    @property
    def is_forked(self) -> bool:
        """Whether the loop, and so every connection, is a parent process's."""
        return bool(self._running and not self._running[1].is_alive())

    def forget(self, client: AsyncClient) -> None:
        """Close a client without waiting. The collector may call this on any thread."""
        if self._running and not self.is_forked:
            asyncio.run_coroutine_threadsafe(client.close(), self._running[0])

    def _start(self) -> tuple[asyncio.AbstractEventLoop, threading.Thread]:
        with self._lock:
            if not self._running:
                loop = _new_event_loop()
                thread = threading.Thread(target=_run, args=(loop,), name="taskcell", daemon=True)
                thread.start()
                self._running = loop, thread
            return self._running


def _run(loop: asyncio.AbstractEventLoop) -> None:
    while True:
        # asyncio lets these out of the loop, after it has passed them to whoever waits.
        with contextlib.suppress(SystemExit, KeyboardInterrupt):
            loop.run_forever()


def _new_event_loop() -> asyncio.AbstractEventLoop:
    if sys.platform != "linux":
        return asyncio.new_event_loop()
    import uvloop

    return uvloop.new_event_loop()


_background = _Background()


def _wait(future: Future[T]) -> T:
    try:
        return future.result()
    finally:
        future.cancel()  # after Ctrl-C, so that the script stops too


class Client:
    """Runs scripts on the broker at `address`, else `TASKCELL_BROKER`, else a private one.

    It takes the arguments of `AsyncClient`, and any number of threads may share it.
    """

    def __init__(
        self,
        address: str | None = None,
        *,
        token: str | None = None,
        tls: Tls | None = None,
        functions: HostFunctions | None = None,
        retry_seconds: float = 60,
    ) -> None:
        self._client = AsyncClient(
            address, token=token, tls=tls, functions=functions, retry_seconds=retry_seconds
        )
        weakref.finalize(self, _background.forget, self._client).atexit = False

    def register(self, name: str, function: Callable[..., object]) -> None:
        """Let every later script call `function` as `host.NAME(...)`."""
        self._client.register(name, function)

    def run(self, code: str, items: Items | None = None, **options: Unpack[Options]) -> Result:
        """Run a script on `items`, or on one empty item."""
        return _wait(self._start(code, items, options))

    def map(
        self,
        code: str,
        inputs: Iterable[Items],
        *,
        concurrency: int = DEFAULT_CONCURRENCY,
        **options: Unpack[Options],
    ) -> Iterator[Result]:
        """Run a script once for each input, several at a time, and yield the results in order."""
        check_concurrency(concurrency)
        window: deque[Future[Result]] = deque()
        try:
            for items in inputs:
                window.append(self._start(code, items, options))
                if len(window) == concurrency:
                    yield _wait(window.popleft())
            while window:
                yield _wait(window.popleft())
        finally:
            for future in window:
                future.cancel()

    def close(self) -> None:
        """Cancel unfinished tasks, and stop the private broker if there is one."""
        if not _background.is_forked:
            _wait(_background.submit(self._client.close()))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _start(self, code: str, items: Items | None, options: Options) -> Future[Result]:
        # Encoded on the caller's thread, which may own a cursor and may go on to change the items.
        return _background.submit(self._client.run(code, items_json(items), **options))
