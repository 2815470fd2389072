"""Takes jobs while it has room, and runs their executions."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from functools import lru_cache, partial

from taskcell_engine.durable import Executor
from taskcell_engine.durable.chores import in_background, repeat, stop
from taskcell_engine.http.urls import Url
from taskcell_engine.queue import jobs, replies, schema
from taskcell_engine.queue.link import POLL_SECONDS, Link, linked
from taskcell_engine.queue.own_calls import Nesting, WorkersNetwork
from taskcell_engine.queue.publication import Publication
from taskcell_engine.server.answers import Answering
from taskcell_engine.server.routes import WEBHOOK
from taskcell_engine.services import Services
from taskcell_engine.store import Store, StoreUnavailable, Summary

log = logging.getLogger("taskcell.worker")

_TIDY_SECONDS = 2
_AT_ONCE = 16


@dataclass(frozen=True)
class Settings:
    concurrency: int
    lease_seconds: float
    # Without one, it is the server's.
    public_url: str | None


class Worker:
    def __init__(
        self, link: Link, executor: Executor, publication: Publication, settings: Settings
    ) -> None:
        self._link, self._executor, self._publication = link, executor, publication
        self._settings, self._jobs = settings, jobs.Jobs(link)
        self._tasks: set[asyncio.Task[None]] = set()
        # Set when there may be a job, or room for one.
        self._stirred = asyncio.Event()
        self._taking = asyncio.Lock()
        self._is_draining = False
        self._network = executor.services.get(WorkersNetwork)
        self._network.on_own_call = self._stirred.set

    async def drain(self) -> None:
        """Take no more, and return once what is running has stopped."""
        self._is_draining = True
        async with self._taking:
            if self._tasks:
                await asyncio.wait(self._tasks)

    @asynccontextmanager
    async def at_work(self) -> AsyncIterator[None]:
        """What still runs when the block ends is handed back, for another worker."""
        try:
            async with in_background(
                repeat(partial(self._jobs.listen, self._stirred), POLL_SECONDS),
                repeat(self._take_jobs, POLL_SECONDS, self._stirred),
                repeat(self.catch_up, POLL_SECONDS),
                repeat(self._tidy, _TIDY_SECONDS),
            ):
                yield
        finally:
            await stop(self._tasks)

    @property
    def _room(self) -> int:
        return self._settings.concurrency - len(self._tasks) + self._network.own_calls

    async def _take_jobs(self) -> None:
        """If this fails, the rows are still queued, and get other jobs."""
        async with self._taking:
            if self._is_draining or not (ids := await self._jobs.take(min(self._room, _AT_ONCE))):
                return
            # They were accepted after the workflows that they call were published.
            await self.catch_up()
            for row in await self._executor.store.summaries(ids):
                task = asyncio.create_task(self._run(row))
                self._tasks.add(task)
                task.add_done_callback(self._forget)
            if len(ids) == _AT_ONCE:
                self._stirred.set()

    async def _run(self, row: Summary) -> None:
        outbox = replies.Outbox(self._link, row.id, self._executor.store.owner)
        with suppress(StoreUnavailable):
            if scene := await self._executor.work(row, [outbox]):
                facts = {"execution": row.id, "status": scene.execution.status}
                log.debug("execution stopped", extra=facts)

    def _forget(self, task: asyncio.Task[None]) -> None:
        if self._room <= 0 or self._taking.locked():
            self._stirred.set()
        self._tasks.remove(task)

    async def catch_up(self) -> None:
        await self._publication.catch_up(self._link)
        if url := self._settings.public_url or self._publication.public_url:
            self._executor.services.public_url = url
            self._network.own_prefix = _webhooks_at(url)

    async def _tidy(self) -> None:
        await self._jobs.tidy()
        await replies.delete_old(self._link)


@lru_cache(1)
def _webhooks_at(public_url: str) -> str:
    return Url.parse(f"{public_url}/{WEBHOOK}").address


@asynccontextmanager
async def working(
    store: Store, services: Services, publication: Publication, settings: Settings
) -> AsyncIterator[Worker]:
    """`services` must find workflows in `publication`, and have a `WorkersNetwork`."""
    executor = Executor(
        store,
        services,
        [Answering(), Nesting()],
        dispatch=jobs.dispatch,
        lease_seconds=settings.lease_seconds,
    )
    async with linked(store) as link:
        await schema.apply(link)
        worker = Worker(link, executor, publication, settings)
        # Before the executor's first sweep, which may need an error workflow.
        await worker.catch_up()
        async with executor, worker.at_work():
            yield worker
