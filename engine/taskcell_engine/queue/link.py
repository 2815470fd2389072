"""The queue's own connections to the store's database."""

import asyncio
import logging
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager
from typing import Any, LiteralString

import psycopg
from procrastinate import PsycopgConnector
from procrastinate.exceptions import ConnectorException
from psycopg_pool import AsyncConnectionPool

from taskcell_engine.store import Store, StoreUnavailable
from taskcell_engine.store.database import connection_parameters

# How soon what has failed is tried again, or a missed notification is made up for.
POLL_SECONDS = 1
_CONNECTIONS = 4
_CONNECT_SECONDS = 5


class Link:
    """Each statement commits by itself, so a paused process holds no lock between two of them."""

    def __init__(self, pool: AsyncConnectionPool, connector: PsycopgConnector) -> None:
        self._pool, self.connector = pool, connector

    async def run(self, statement: LiteralString, *values: object) -> list[tuple[Any, ...]]:
        with refusing():
            async with self._pool.connection() as connection:
                cursor = await connection.execute(statement, values, binary=True)
                return await cursor.fetchall() if cursor.description else []

    @asynccontextmanager
    async def transaction(self) -> AsyncIterator[psycopg.AsyncConnection]:
        with refusing():
            async with self._pool.connection() as connection, connection.transaction():
                yield connection

    async def listen(
        self, channel: str, event: asyncio.Event, wanted: Callable[[str], bool]
    ) -> None:
        """Set `event` for each wanted payload. Some are missed while it reconnects, so poll too."""

        async def hear(*, channel: str, payload: str) -> None:
            if wanted(payload):
                event.set()

        with refusing():
            await self.connector.listen_notify(hear, [channel])


@contextmanager
def refusing() -> Iterator[None]:
    """Gives the errors of psycopg and Procrastinate the type that the store's have."""
    try:
        yield
    except (psycopg.Error, ConnectorException) as error:
        cause = error.__cause__ if isinstance(error, ConnectorException) else None
        reason = str(cause or error).strip().partition("\n")[0]
        raise StoreUnavailable(f"The queue cannot be used: {reason}") from error


@asynccontextmanager
async def linked(store: Store) -> AsyncIterator[Link]:
    # It would warn of every attempt to reconnect. Whoever needed the connection says so, once.
    logging.getLogger("psycopg.pool").setLevel(logging.ERROR)
    pool = AsyncConnectionPool(
        kwargs=connection_parameters(store.url),
        configure=_configure,
        min_size=1,
        max_size=_CONNECTIONS,
        timeout=_CONNECT_SECONDS,
        # Its pauses between attempts double until it gives up. The next request starts afresh.
        reconnect_timeout=2,
        open=False,
    )
    connector = PsycopgConnector()
    async with pool:
        await connector.open_async(pool)
        yield Link(pool, connector)


async def _configure(connection: psycopg.AsyncConnection) -> None:
    await connection.set_autocommit(True)
