"""Deletes old executions, and the versions of workflows that nothing refers to any more."""

from datetime import datetime, timedelta

from sqlalchemy import ColumnElement, Connection, delete, or_, select, tuple_, union

from taskcell_engine.store.changes import VERSION_FRESH_SECONDS
from taskcell_engine.store.records import UNFINISHED, Retention
from taskcell_engine.store.schema import DatabaseTime, called_workflows, executions, workflows

# One that was set aside as `crashed` stays until someone retries or cancels it.
_HAS_ENDED = executions.c.status.in_(("success", "error", "canceled"))


def expired(connection: Connection, retention: Retention, now: datetime) -> list[str]:
    """The ids of the executions that the rule no longer keeps."""
    conditions: list[ColumnElement[bool]] = [
        executions.c.stopped_at <= now - timedelta(days=retention.days)
    ]
    age = (executions.c.created_at, executions.c.id)
    newest_first = select(*age).where(_HAS_ENDED).order_by(*(column.desc() for column in age))
    if first_surplus := connection.execute(newest_first.offset(retention.count).limit(1)).first():
        conditions.append(tuple_(*age) <= tuple(first_surplus))
    return list(connection.scalars(select(executions.c.id).where(_HAS_ENDED, or_(*conditions))))


def delete_executions(connection: Connection, ids: list[str]) -> int:
    # One may have been retried meanwhile. Given `_HAS_ENDED`, SQLite would scan all that have.
    still_ended = executions.c.status.not_in(UNFINISHED)
    statement = delete(executions).where(executions.c.id.in_(ids), still_ended)
    return connection.execute(statement).rowcount


def delete_unused_versions(connection: Connection) -> None:
    used = union(select(executions.c.workflow_version), select(called_workflows.c.version))
    idle = workflows.c.used_at < DatabaseTime() - 24 * VERSION_FRESH_SECONDS * 1000
    connection.execute(delete(workflows).where(idle, workflows.c.version.not_in(used)))
