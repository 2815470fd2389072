"""Queue mode: servers accept, and workers execute. docs/queue.md says what is promised.

Its modules need the `postgres` extra, so import them only once `require_postgresql` has passed.
"""

from importlib.util import find_spec

from taskcell import InvalidInput
from taskcell_engine.store import Dispatch, Store
from taskcell_engine.store.database import parse_url

_NEEDED = ("procrastinate", "psycopg")


def require_postgresql(db: str | None) -> None:
    """Raises `InvalidInput` unless there can be a queue in this database."""
    if parse_url(db).get_backend_name() != "postgresql":
        raise InvalidInput(
            "Queue mode needs PostgreSQL, not SQLite: give --db postgresql://USER@HOST/NAME"
        )
    if not all(map(find_spec, _NEEDED)):
        raise InvalidInput("Queue mode needs `pip install 'taskcell[postgres]'`")


async def dispatch_if_queued(store: Store) -> Dispatch | None:
    """The way to the workers, if a server or a worker has ever used this store in queue mode."""
    if store.url.get_backend_name() != "postgresql" or not all(map(find_spec, _NEEDED)):
        return None
    from taskcell_engine.queue import jobs, link, schema

    async with link.linked(store) as database:
        return jobs.dispatch if await schema.exists(database) else None
