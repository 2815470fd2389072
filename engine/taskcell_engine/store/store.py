"""The store's interface. Any method can raise `StoreUnavailable`."""

import asyncio
from collections.abc import Callable, Collection
from datetime import datetime
from functools import partial
from typing import Any, TypeVar

from sqlalchemy import Connection, Select, bindparam, exists, func, or_, select, update

from taskcell_engine.state import Status
from taskcell_engine.store import pruning
from taskcell_engine.store.changes import Changes
from taskcell_engine.store.contents import read_contents
from taskcell_engine.store.database import Database
from taskcell_engine.store.presence import Presence
from taskcell_engine.store.records import (
    UNFINISHED,
    Change,
    Contents,
    Dispatch,
    Retention,
    Summary,
    Superseded,
    Version,
)
from taskcell_engine.store.schema import DatabaseTime, executions, static_data, workflows
from taskcell_engine.store.writer import Writer

Result = TypeVar("Result")

# Few enough that the writes which queue behind a batch are not held up for long.
_PRUNED_AT_ONCE = 100

_ROW = executions.c
_SUMMARIES = select(*(_ROW[name] for name in Summary.__struct_fields__))
_AMONG = _SUMMARIES.where(_ROW.id.in_(bindparam("ids", expanding=True)))
_VERSIONS = select(workflows.c.version, workflows.c.workflow_id, workflows.c.source)


class Store:
    """Use it in `async with`, which closes it."""

    def __init__(self, database: Database) -> None:
        self.url = database.url
        self._database = database
        self._presence = Presence(database.file)
        self._writer = Writer(database)
        self._changes = Changes(database)

    @classmethod
    async def open(cls, url: str | None = None) -> "Store":
        """Without a URL, the SQLite file under `TASKCELL_HOME`."""
        return cls(await asyncio.to_thread(Database, url))

    async def __aenter__(self) -> "Store":
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._writer.close()
        self._presence.close()
        self._database.close()

    @property
    def owner(self) -> str:
        """This process's name on the leases that it holds."""
        return self._presence.name

    # Writing

    async def write(
        self, change: Change, lease_seconds: float = 0, dispatch: Dispatch | None = None
    ) -> None:
        """Returns once it is on disk. Raises `Superseded` if the row is not as it was `before`."""
        lease_ms = round(lease_seconds * 1000)
        await self._writer.submit(
            lambda c: self._changes.apply(c, change, lease_ms, dispatch),
            # Its caller has been answered, and nothing is left to run.
            can_wait=change.after.status == "success",
        )
        self._changes.committed(change)

    async def renew(self, ids: Collection[str], lease_seconds: float) -> dict[str, int]:
        """Extend the leases that this process still holds, and return their epochs."""
        statement = (
            update(executions)
            .where(_ROW.id.in_(ids), _ROW.owner == self.owner)
            .values(lease_until=DatabaseTime() + round(lease_seconds * 1000))
            .returning(_ROW.id, _ROW.epoch)
        )
        return await self._writer.submit(lambda c: dict(c.execute(statement).all()))

    async def lock_static_data(self, workflow_id: str, row: Summary) -> bytes | None:
        """Its content, or None if another execution has it locked. A `Change` unlocks it."""
        holder = {"holder": row.id, "holder_epoch": row.epoch}
        is_held = exists().where(
            _ROW.id == static_data.c.holder,
            _ROW.epoch == static_data.c.holder_epoch,
            _ROW.id != row.id,
        )
        this = static_data.c.workflow_id == workflow_id

        def lock(connection: Connection) -> bytes | None:
            first = self._database.upsert(static_data).on_conflict_do_nothing()
            connection.execute(first, {"workflow_id": workflow_id, "content": b"{}"})
            # Locking the row first makes the next statement see whoever changed it last.
            connection.execute(select(static_data.c.holder).where(this).with_for_update())
            if connection.scalar(select(_ROW.epoch).where(_ROW.id == row.id)) != row.epoch:
                raise Superseded
            take = update(static_data).where(this, ~is_held).values(holder)
            return connection.execute(take.returning(static_data.c.content)).scalar()

        return await self._writer.submit(lock)

    async def prune(self, retention: Retention, now: datetime) -> int:
        """Returns how many executions were deleted."""
        ids = await self._read(lambda connection: pruning.expired(connection, retention, now))
        deleted = 0
        for start in range(0, len(ids), _PRUNED_AT_ONCE):
            batch = ids[start : start + _PRUNED_AT_ONCE]
            deleted += await self._writer.submit(partial(pruning.delete_executions, ids=batch))
        await self._writer.submit(pruning.delete_unused_versions)
        self._changes.forget_stale()
        return deleted

    # Reading

    async def summary(self, execution_id: str) -> Summary | None:
        return next(iter(await self.summaries([execution_id])), None)

    async def summaries(self, ids: Collection[str]) -> list[Summary]:
        """Of those that exist, in any order."""
        return await self._read(lambda connection: _summaries(connection, _AMONG, ids=[*ids]))

    async def newest(
        self, limit: int, status: Status | None = None, workflow: str | None = None
    ) -> list[Summary]:
        """`workflow` is an id or a name."""
        query = _SUMMARIES.order_by(_ROW.created_at.desc()).limit(limit)
        if status:
            query = query.where(_ROW.status == status)
        if workflow:
            query = query.where(or_(_ROW.workflow_id == workflow, _ROW.workflow_name == workflow))
        return await self._summaries(query)

    async def counts(self) -> dict[str, int]:
        """How many executions have each status that is not an end."""
        query = select(_ROW.status, func.count()).where(_ROW.status.in_(UNFINISHED))
        found = await self._read(lambda c: c.execute(query.group_by(_ROW.status)).all())
        return {**dict.fromkeys(UNFINISHED, 0), **dict(found)}

    async def due(self, now: datetime, limit: int) -> list[Summary]:
        """Waiting executions whose time has come."""
        query = _SUMMARIES.where(_ROW.wait_till <= now).order_by(_ROW.wait_till)
        return await self._summaries(query.limit(limit))

    async def queued(self, limit: int) -> list[Summary]:
        """Oldest first."""
        query = _SUMMARIES.where(_ROW.status == "queued").order_by(_ROW.created_at)
        return await self._summaries(query.limit(limit))

    async def undelivered(self, limit: int) -> list[Summary]:
        """Among the oldest queued executions, those with no job, or none that came in time."""
        oldest = select(_ROW.id).where(_ROW.status == "queued").order_by(_ROW.created_at)
        is_late = func.coalesce(_ROW.lease_until, 0) < DatabaseTime()
        among = _ROW.id.in_(oldest.limit(limit).correlate(None))
        return await self._summaries(_SUMMARIES.where(among, _ROW.status == "queued", is_late))

    async def abandoned(self) -> list[Summary]:
        """Running executions whose lease has run out, or whose process is known to be dead."""
        running = _ROW.status == "running"

        def find(connection: Connection) -> list[Summary]:
            owners = connection.scalars(select(_ROW.owner).where(running).distinct())
            dead = [owner for owner in owners if self._presence.has_died(owner)]
            is_over = or_(_ROW.lease_until < DatabaseTime(), _ROW.owner.in_(dead))
            return _summaries(connection, _SUMMARIES.where(running, is_over))

        return await self._read(find)

    async def version(self, digest: str) -> Version:
        query = _VERSIONS.where(workflows.c.version == digest)
        return Version(*await self._read(lambda connection: connection.execute(query).one()))

    async def contents(self, summary: Summary) -> Contents | None:
        """The execution as it stood when `summary` was read, or None if it has been pruned."""
        return await self._read(lambda connection: read_contents(connection, summary))

    async def _summaries(self, query: Select[*tuple[Any, ...]]) -> list[Summary]:
        return await self._read(lambda connection: _summaries(connection, query))

    async def _read(self, read: Callable[[Connection], Result]) -> Result:
        def run() -> Result:
            with self._database.transaction(only_reads=True) as connection:
                return read(connection)

        return await asyncio.to_thread(run)


def _summaries(
    connection: Connection, query: Select[*tuple[Any, ...]], **values: object
) -> list[Summary]:
    return [Summary(**row) for row in connection.execute(query, values).mappings()]
