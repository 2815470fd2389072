"""Carries a reply from a worker to whichever server holds the request.

It goes through a table, as a notification holds only 8,000 bytes and is lost if nobody listens.
"""

import asyncio
from functools import partial

from msgspec import msgpack

from taskcell_engine.durable.saver import patiently
from taskcell_engine.queue.link import Link
from taskcell_engine.replies import Replies, Reply

_CHANNEL = "taskcell_replies"
_KEPT_SECONDS = 120

_SEND = """
WITH sent AS (
    INSERT INTO queue_replies (call, reply)
    SELECT %s, %s FROM executions WHERE id = %s AND owner = %s
    ON CONFLICT DO NOTHING RETURNING call
)
SELECT pg_notify(%s, call) FROM sent
"""


class Outbox(Replies):
    """For one execution on a worker. Only the first reply counts, and only from its owner."""

    def __init__(self, link: Link, execution_id: str, owner: str) -> None:
        super().__init__()
        self._link, self._claim = link, (execution_id, owner)

    async def send(self, call: str, reply: Reply) -> None:
        values = (call, msgpack.encode(reply), *self._claim, _CHANNEL)
        await patiently(partial(self._link.run, _SEND, *values))


class Inbox(Replies):
    """For a server. It should `collect` whenever `heard` is set, and now and then besides."""

    def __init__(self, link: Link) -> None:
        super().__init__()
        self.heard = asyncio.Event()
        self._link = link

    async def listen(self) -> None:
        await self._link.listen(_CHANNEL, self.heard, self._expected.__contains__)

    async def collect(self) -> None:
        await self._deliver([call for call, reply in self._expected.items() if not reply.done()])

    async def catch_up(self, call: str) -> None:
        await patiently(partial(self._deliver, [call]))

    async def _deliver(self, calls: list[str]) -> None:
        query = "SELECT call, reply FROM queue_replies WHERE call = ANY(%s)"
        for call, reply in await self._link.run(query, calls) if calls else ():
            await self.send(call, msgpack.decode(reply, type=Reply))


async def delete_old(link: Link) -> None:
    """Reading does not delete a reply, as the connection could be lost just then."""
    statement = "DELETE FROM queue_replies WHERE sent_at < now() - %s * interval '1 second'"
    await link.run(statement, _KEPT_SECONDS)
