"""The client for asyncio programs. `Client` wraps it for the others."""

import asyncio
import os
import random
import time
from collections import deque
from collections.abc import AsyncIterator, Callable, Iterable
from typing import TYPE_CHECKING, Self, Unpack

from taskcell.endpoint import Endpoint, Tls
from taskcell.errors import BrokerUnavailable, InvalidInput, QuotaExceeded, TryLater
from taskcell.items import items_json, made
from taskcell.options import HostFunctions, Items, Options
from taskcell.private import PrivateBroker
from taskcell.result import Result

if TYPE_CHECKING:
    from taskcell.session import Session

DEFAULT_CONCURRENCY = 16


class AsyncClient:
    """Runs scripts on the broker at `address`, else `TASKCELL_BROKER`, else a private one.

    Nothing is started or dialled before the first task. A refusal that comes with a retry hint is
    retried for up to `retry_seconds`.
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
        self._address = address or os.environ.get("TASKCELL_BROKER")
        self._token, self._tls = token, tls
        self._functions = dict(functions or {})
        self._retry_seconds = retry_seconds
        self._private: PrivateBroker | None = None
        self._session: Session | None = None
        self._sessions: dict[asyncio.Task[None], Session] = {}  # by receiver
        self._closed = False

    def register(self, name: str, function: Callable[..., object]) -> None:
        """Let every later script call `function` as `host.NAME(...)`."""
        self._functions[name] = function

    async def run(
        self, code: str, items: Items | None = None, **options: Unpack[Options]
    ) -> Result:
        """Run a script on `items`, or on one empty item. Cancelling this call kills it."""
        options["functions"] = {**self._functions, **(options.get("functions") or {})}
        encoded = items_json(items)
        give_up_at = time.monotonic() + self._retry_seconds
        while True:
            try:
                session = await self._open_session(options)
                return await session.run(code, made(encoded), options)
            except TryLater as refusal:
                # Jitter keeps tasks that were refused together from returning together.
                pause = refusal.retry_after_seconds * random.uniform(1, 1.5)
                if time.monotonic() + pause > give_up_at:
                    if isinstance(refusal, QuotaExceeded):
                        raise
                    raise BrokerUnavailable(str(refusal)) from None
            await asyncio.sleep(pause)

    async def map(
        self,
        code: str,
        inputs: Iterable[Items],
        *,
        concurrency: int = DEFAULT_CONCURRENCY,
        **options: Unpack[Options],
    ) -> AsyncIterator[Result]:
        """Run a script once for each input, several at a time, and yield the results in order."""
        check_concurrency(concurrency)
        window: deque[asyncio.Task[Result]] = deque()
        try:
            for items in inputs:
                window.append(asyncio.create_task(self.run(code, items_json(items), **options)))
                if len(window) == concurrency:
                    yield await window.popleft()
            while window:
                yield await window.popleft()
        finally:
            for task in window:
                task.cancel()
            await asyncio.gather(*window, return_exceptions=True)

    async def close(self) -> None:
        """Cancel unfinished tasks, and stop the private broker if there is one."""
        self._closed = True
        await asyncio.gather(*(session.hang_up() for session in self._sessions.values()))
        if self._private:
            await self._private.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def _open_session(self, options: Options) -> "Session":
        if self._session and self._session.takes_tasks:
            return self._session
        self._check_open()
        # A private broker ends a session only by dying.
        if not self._address and (not self._private or self._private.has_ended or self._session):
            self._private = PrivateBroker(str(options.get("language", "python")))
            self._session = None
        # Importing gRPC takes 60 ms. Here that overlaps with the private broker's start, and a
        # program that never runs a task is spared it.
        from taskcell.session import Session

        endpoint = await self._endpoint()
        self._check_open()
        if not (self._session and self._session.takes_tasks):
            self._session = Session(endpoint)
            self._sessions[self._session.receiver] = self._session
            self._session.receiver.add_done_callback(self._sessions.pop)
        return self._session

    async def _endpoint(self) -> Endpoint:
        if self._address:
            return Endpoint.resolve(self._address, self._token, self._tls)
        assert self._private
        return await self._private.endpoint()

    def _check_open(self) -> None:
        if self._closed:
            raise BrokerUnavailable("the client is closed")


def check_concurrency(concurrency: int) -> None:
    if concurrency < 1:
        raise InvalidInput(f"concurrency must be at least 1, not {concurrency}")
