"""A server's end of the queue."""

import asyncio
import logging
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

from taskcell_engine.durable.chores import in_background, repeat
from taskcell_engine.library import Entry
from taskcell_engine.queue import jobs, schema
from taskcell_engine.queue.link import POLL_SECONDS, Link, linked
from taskcell_engine.queue.publication import publish
from taskcell_engine.queue.replies import Inbox
from taskcell_engine.services import Services
from taskcell_engine.store import Dispatch, Store, StoreUnavailable

log = logging.getLogger("taskcell.serve")


@dataclass(frozen=True)
class QueuedWorkers:
    _link: Link
    _public_url: str
    dispatch: Dispatch = jobs.dispatch

    async def publish(self, entries: Mapping[Path, Entry]) -> None:
        """Waits for the database, so that no workflow goes live before those that it calls."""
        while True:
            try:
                return await publish(self._link, entries, self._public_url)
            except StoreUnavailable as error:
                log.error("workflows are not published yet", extra={"reason": str(error)})
                await asyncio.sleep(POLL_SECONDS)


@asynccontextmanager
async def reaching_workers(store: Store, services: Services) -> AsyncIterator[QueuedWorkers]:
    """Also gives `services` the replies that workers send."""
    async with linked(store) as link:
        await schema.apply(link)
        inbox = Inbox(link)
        services.extras = (inbox, *services.extras)
        async with in_background(
            repeat(inbox.listen, POLL_SECONDS),
            repeat(inbox.collect, POLL_SECONDS, inbox.heard),
        ):
            yield QueuedWorkers(link, services.public_url)
