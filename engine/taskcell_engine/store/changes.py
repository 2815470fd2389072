"""Applies a `Change`. Every write to an execution goes through the one check here."""

import time

from msgspec.structs import asdict
from sqlalchemy import BigInteger, Connection, bindparam, insert, update

from taskcell_engine.compression import compressor
from taskcell_engine.store.database import Database
from taskcell_engine.store.prepared import Prepared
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

_FIXED = {"id", "workflow_version", "workflow_id", "workflow_name", "mode", "created_at"}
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


class Changes:
    """`apply` is for the writer's thread."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._fresh_until: dict[str, float] = {}
        self._compress = compressor()
        columns = Summary.__struct_fields__
        self._insert_row = Prepared(_INSERT_ROW, columns, database.dialect)
        self._update_row = Prepared(_UPDATE_ROW, {*columns} - _FIXED, database.dialect)
        self._insert_entry = Prepared(insert(journal).inline(), journal.c.keys(), database.dialect)

    def apply(
        self, connection: Connection, change: Change, lease_ms: int, dispatch: Dispatch | None
    ) -> None:
        row = change.after
        if change.firing:
            self._fire(connection, change.firing)
        dispatches = dispatch is not None and row.status == "queued"
        is_leased = row.owner or dispatches
        self._write_row(connection, change.before, row, lease_ms if is_leased else None)
        if change.entry is not None:
            entry = self._compress(change.entry)
            values = {"execution_id": row.id, "position": row.entries - 1, "entry": entry}
            self._insert_entry.execute(connection, values)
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
        self, connection: Connection, before: Summary | None, after: Summary, lease_ms: int | None
    ) -> None:
        values = asdict(after) | {"lease_ms": lease_ms}
        if before is None:
            self._insert_row.execute(connection, values)
            return
        values.update(
            known_id=before.id,
            known_epoch=before.epoch,
            known_owner=before.owner,
            known_entries=before.entries,
        )
        if not self._update_row.execute(connection, values):
            raise Superseded
