"""Puts the server together, and keeps it running."""

import asyncio
import logging
import socket
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field
from pathlib import Path

from aiohttp import web
from aiohttp.http import HttpProcessingError

from taskcell_engine.durable import Executor, Retention
from taskcell_engine.durable.chores import repeat
from taskcell_engine.http import Credentials
from taskcell_engine.library import Library
from taskcell_engine.server.access import Networks
from taskcell_engine.server.answers import Answering
from taskcell_engine.server.calls import Calls
from taskcell_engine.server.front import Front
from taskcell_engine.server.intake import Intake
from taskcell_engine.server.metrics import Metrics
from taskcell_engine.server.own_requests import WatchedNetwork
from taskcell_engine.server.resuming import Resuming
from taskcell_engine.server.scheduler import Scheduler
from taskcell_engine.server.site import Site
from taskcell_engine.server.workers import Workers
from taskcell_engine.services import Services
from taskcell_engine.store import Store

log = logging.getLogger("taskcell.serve")

_RESCAN_SECONDS = 0.5
# Longer than most proxies keep an idle connection.
_KEEP_ALIVE_SECONDS = 125
_LAST_REPLIES_SECONDS = 1


@dataclass(frozen=True)
class Settings:
    concurrency: int = 1000
    max_body_bytes: int = 16 * 2**20
    # Whose `X-Forwarded-For` is believed.
    proxies: Networks = ()
    retention: Retention = field(default_factory=Retention)


@dataclass
class Server:
    front: Front
    _background: list[asyncio.Task[None]]

    async def drain(self) -> None:
        """Start nothing more, and wait for what is running."""
        self.stop_background()
        await self.front.drain()

    def stop_background(self) -> None:
        for task in self._background:
            task.cancel()


@asynccontextmanager
async def hosting(
    folder: Path,
    store: Store,
    services: Services,
    listener: socket.socket,
    settings: Settings,
    workers: Workers | None = None,
) -> AsyncIterator[Server]:
    """Serve until the block ends. What still runs then is handed back to the store.

    The `Network` among the services must be a `WatchedNetwork`. They come to find the folder's
    workflows.
    """
    credentials, metrics = services.get(Credentials), Metrics()
    site = Site(Library(folder), credentials, workers)
    await site.refresh()
    services.find_workflow = site.find
    executor = Executor(
        store,
        services,
        [Answering(), metrics],
        dispatch=workers.dispatch if workers else None,
        # The other half stays free for calls, however many executions wake at once.
        concurrency=max(settings.concurrency // 2, 1),
        retention=settings.retention,
    )
    calls = Calls(services, Intake(settings.max_body_bytes), settings.proxies)
    resuming, network = Resuming(executor, calls, credentials), services.get(WatchedNetwork)
    front = Front(site, store, executor, calls, resuming, network, metrics, settings.concurrency)
    scheduler = Scheduler(site, executor, services.clock)
    async with AsyncExitStack() as stack:
        # It outlasts the executor, so that callers hear of executions that are handed back.
        await stack.enter_async_context(_listening(front, listener))
        await stack.enter_async_context(executor)
        tasks = await stack.enter_async_context(asyncio.TaskGroup())
        chores = scheduler.run(), repeat(site.refresh, _RESCAN_SECONDS)
        server = Server(front, [*map(tasks.create_task, chores)])
        stack.callback(server.stop_background)
        yield server


@asynccontextmanager
async def _listening(front: Front, listener: socket.socket) -> AsyncIterator[None]:
    server = web.Server(
        front.handle, access_log=None, keepalive_timeout=_KEEP_ALIVE_SECONDS, logger=_http_log()
    )
    runner = web.ServerRunner(server, shutdown_timeout=_LAST_REPLIES_SECONDS)
    await runner.setup()
    try:
        await web.SockSite(runner, listener, backlog=socket.SOMAXCONN).start()
        yield
    finally:
        await runner.cleanup()


def _http_log() -> logging.Logger:
    """aiohttp would log a malformed request with its text, which may hold a credential."""

    def is_our_fault(record: logging.LogRecord) -> bool:
        error = record.exc_info[1] if record.exc_info else None
        return not isinstance(error, HttpProcessingError | web.RequestPayloadError)

    http_log = log.getChild("http")
    http_log.filters = [is_our_fault]
    return http_log
