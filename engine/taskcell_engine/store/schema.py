"""The tables. A change here needs a migration, and its revision in `REVISION`."""

from datetime import UTC, datetime, timedelta
from typing import Any

from sqlalchemy import (
    BigInteger,
    Column,
    Dialect,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    TypeDecorator,
    text,
)
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.sql.expression import FunctionElement

REVISION = "0001"

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MILLISECOND = timedelta(milliseconds=1)


class Moment(TypeDecorator[datetime]):
    """Milliseconds since 1970, which mean the same in both databases."""

    impl = BigInteger
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> int | None:
        return None if value is None else (value - _EPOCH) // _MILLISECOND

    def process_result_value(self, value: int | None, dialect: Dialect) -> datetime | None:
        return None if value is None else _EPOCH + value * _MILLISECOND


class Words(TypeDecorator[str]):
    """Users' text, with what PostgreSQL or UTF-8 cannot hold spelled out."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: Dialect) -> str | None:
        return value and value.replace("\0", r"\x00").encode(errors="backslashreplace").decode()


class DatabaseTime(FunctionElement[int]):
    """Now, in milliseconds. Leases use it, so that hosts need not agree on the time."""

    type = BigInteger()
    inherit_cache = True


@compiles(DatabaseTime, "sqlite")
def _sqlite_time(element: DatabaseTime, compiler: SQLCompiler, **_: Any) -> str:
    return "CAST((julianday('now') - 2440587.5) * 86400000 AS INTEGER)"


@compiles(DatabaseTime, "postgresql")
def _postgresql_time(element: DatabaseTime, compiler: SQLCompiler, **_: Any) -> str:
    return "CAST(extract(epoch FROM clock_timestamp()) * 1000 AS BIGINT)"


def _part_of_execution() -> Column[str]:
    parent = ForeignKey("executions.id", ondelete="CASCADE")
    return Column("execution_id", Text, parent, primary_key=True)


metadata = MetaData()

# Each version of a workflow, once. `version` is a digest of the other two.
workflows = Table(
    "workflows",
    metadata,
    Column("version", Text, primary_key=True),
    Column("workflow_id", Words, nullable=False),
    # In database time, and up to an hour behind.
    Column("used_at", BigInteger, nullable=False),
    Column("source", LargeBinary, nullable=False),
)

# The truth about an execution. See `Summary` for the columns.
executions = Table(
    "executions",
    metadata,
    Column("id", Words, primary_key=True),
    Column("workflow_version", Text, nullable=False),
    Column("workflow_id", Words, nullable=False),
    Column("workflow_name", Words, nullable=False),
    Column("mode", Text, nullable=False),
    Column("status", Text, nullable=False),
    Column("created_at", Moment, nullable=False),
    Column("stopped_at", Moment),
    Column("wait_till", Moment),
    Column("resume_key", Text),
    Column("last_node", Words),
    Column("error", Words),
    Column("entries", Integer, nullable=False),
    Column("crashes", Integer, nullable=False),
    Column("epoch", Integer, nullable=False),
    Column("owner", Text),
    # In database time: when its owner is given up for dead, or its job in the queue for lost.
    Column("lease_until", BigInteger),
    Index("executions_by_age", "created_at"),
    Index("executions_by_status", "status", "created_at"),
    Index(
        "executions_by_wait",
        "wait_till",
        sqlite_where=text("wait_till IS NOT NULL"),
        postgresql_where=text("wait_till IS NOT NULL"),
    ),
)

# What was new at each save, as Zstandard-compressed JSON. Rows are never changed.
journal = Table(
    "journal",
    metadata,
    _part_of_execution(),
    Column("position", Integer, primary_key=True),
    Column("entry", LargeBinary, nullable=False),
)

files = Table(
    "files",
    metadata,
    _part_of_execution(),
    Column("key", Text, primary_key=True),
    Column("content", LargeBinary, nullable=False),
)

# The versions that an execution's journal names besides its own, which pruning must keep.
called_workflows = Table(
    "called_workflows",
    metadata,
    _part_of_execution(),
    Column("version", Text, primary_key=True),
)

# A workflow's static data. It is locked for as long as `holder` is running in that epoch.
static_data = Table(
    "static_data",
    metadata,
    Column("workflow_id", Words, primary_key=True),
    Column("holder", Text),
    Column("holder_epoch", Integer),
    Column("content", LargeBinary, nullable=False),
)

# The latest time for which each schedule has fired.
firings = Table(
    "firings",
    metadata,
    Column("key", Words, primary_key=True),
    Column("fired_for", Moment, nullable=False),
)
