"""Applies a `Change`. Every write to an execution goes through the one check here."""

import time

from msgspec.structs import asdict
from sqlalchemy import BigInteger, Connection, bindparam, insert, update

from taskcell_engine.compression import compress
from taskcell_engine.store.database import Database
from taskcell_engine.store.records import Change, Dispatch, Firing, Summary, Superseded, Version
from taskcell_engine.store.schema import (
    DatabaseTime,
    called_workflows,
    executions,
    files,
    firings,
    journal,
    static_data,
    workflows,
)

# A version is written again after this long, which tells pruning that it is still in use.
VERSION_FRESH_SECONDS = 3600

_FIXED = ("id", "workflow_version", "workflow_id", "workflow_name", "mode", "created_at")
_LEASE_END = DatabaseTime() + bindparam("lease_ms", type_=BigInteger)
_INSERT_ROW = insert(executions).values(lease_until=_LEASE_END).inline()
_UPDATE_ROW = (
    update(executions)
    .values(lease_until=_LEASE_END)
    .where(
        executions.c.id == bindparam("known_id"),
        executions.c.epoch == bindparam("known_epoch"),
        executions.c.owner.is_not_distinct_from(bindparam("known_owner")),
        # So that a write cannot be made twice when the answer to its commit was lost.
        executions.c.entries == bindparam("known_entries"),
    )
)
_INSERT_ENTRY = insert(journal)


class Changes:
    """`apply` is for the writer's thread."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._fresh_until: dict[str, float] = {}

    def apply(
        self, connection: Connection, change: Change, lease_ms: int, dispatch: Dispatch | None
    ) -> None:
        row = change.after
        if change.firing:
            self._fire(connection, change.firing)
        dispatches = dispatch is not None and row.status == "queued"
        _write_row(connection, change.before, row, lease_ms if row.owner or dispatches else None)
        if change.entry is not None:
            entry = compress(change.entry)
            values = {"execution_id": row.id, "position": row.entries - 1, "entry": entry}
            connection.execute(_INSERT_ENTRY, values)
        for key, content in change.files.items():
            connection.execute(
                insert(files), {"execution_id": row.id, "key": key, "content": content}
            )
        for version in change.versions:
            self._keep(connection, version, row)
        for workflow_id, data in change.static_data.items():
            unlock = update(static_data).where(static_data.c.workflow_id == workflow_id)
            connection.execute(unlock, {"holder": None} | ({"content": data} if data else {}))
        for started in change.started:
            self.apply(connection, started, lease_ms, dispatch)
        if dispatch and dispatches:
            dispatch(connection, row.id)

    def committed(self, change: Change) -> None:
        for version in filter(self._is_stale, change.versions):
            self._fresh_until[version.digest] = time.time() + VERSION_FRESH_SECONDS
        for started in change.started:
            self.committed(started)

    def forget_stale(self) -> None:
        now = time.time()
        self._fresh_until = {key: end for key, end in self._fresh_until.items() if end > now}

    def _is_stale(self, version: Version) -> bool:
        return self._fresh_until.get(version.digest, 0) <= time.time()

    def _keep(self, connection: Connection, version: Version, row: Summary) -> None:
        if self._is_stale(version):
            used = {"used_at": DatabaseTime()}
            statement = self._database.upsert(workflows).values(
                version=version.digest, workflow_id=version.workflow_id, source=version.source
            )
            key = [workflows.c.version]
            connection.execute(
                statement.values(used).on_conflict_do_update(index_elements=key, set_=used)
            )
        if version.digest != row.workflow_version:
            link = self._database.upsert(called_workflows).on_conflict_do_nothing()
            connection.execute(link, {"execution_id": row.id, "version": version.digest})

    def _fire(self, connection: Connection, firing: Firing) -> None:
        statement = self._database.upsert(firings).values(key=firing.key, fired_for=firing.at)
        advance = statement.on_conflict_do_update(
            index_elements=[firings.c.key],
            set_={"fired_for": statement.excluded.fired_for},
            where=firings.c.fired_for < statement.excluded.fired_for,
        )
        if connection.execute(advance.returning(firings.c.key)).first() is None:
            raise Superseded


def _write_row(
    connection: Connection, before: Summary | None, after: Summary, lease_ms: int | None
) -> None:
    values = asdict(after) | {"lease_ms": lease_ms}
    if before is None:
        connection.execute(_INSERT_ROW, values)
        return
    for name in _FIXED:
        del values[name]
    values.update(
        known_id=before.id,
        known_epoch=before.epoch,
        known_owner=before.owner,
        known_entries=before.entries,
    )
    if not connection.execute(_UPDATE_ROW, values).rowcount:
        raise Superseded
