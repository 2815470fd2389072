"""The first schema."""

from alembic import op
from sqlalchemy import BigInteger, Column, ForeignKey, Integer, LargeBinary, Text, text

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "workflows",
        Column("version", Text, primary_key=True),
        Column("workflow_id", Text, nullable=False),
        Column("used_at", BigInteger, nullable=False),
        Column("source", LargeBinary, nullable=False),
    )
    _create_executions()
    _create_part(
        "journal",
        Column("position", Integer, primary_key=True),
        Column("entry", LargeBinary, nullable=False),
    )
    _create_part(
        "files",
        Column("key", Text, primary_key=True),
        Column("content", LargeBinary, nullable=False),
    )
    _create_part("called_workflows", Column("version", Text, primary_key=True))
    op.create_table(
        "static_data",
        Column("workflow_id", Text, primary_key=True),
        Column("holder", Text),
        Column("holder_epoch", Integer),
        Column("content", LargeBinary, nullable=False),
    )
    op.create_table(
        "firings",
        Column("key", Text, primary_key=True),
        Column("fired_for", BigInteger, nullable=False),
    )


def _create_executions() -> None:
    op.create_table(
        "executions",
        Column("id", Text, primary_key=True),
        Column("workflow_version", Text, nullable=False),
        Column("workflow_id", Text, nullable=False),
        Column("workflow_name", Text, nullable=False),
        Column("mode", Text, nullable=False),
        Column("status", Text, nullable=False),
        Column("created_at", BigInteger, nullable=False),
        Column("stopped_at", BigInteger),
        Column("wait_till", BigInteger),
        Column("resume_key", Text),
        Column("last_node", Text),
        Column("error", Text),
        Column("entries", Integer, nullable=False),
        Column("crashes", Integer, nullable=False),
        Column("epoch", Integer, nullable=False),
        Column("owner", Text),
        Column("lease_until", BigInteger),
    )
    op.create_index("executions_by_age", "executions", ["created_at"])
    op.create_index("executions_by_status", "executions", ["status", "created_at"])
    waits = text("wait_till IS NOT NULL")
    op.create_index(
        "executions_by_wait",
        "executions",
        ["wait_till"],
        sqlite_where=waits,
        postgresql_where=waits,
    )


def _create_part(name: str, *columns: Column[int] | Column[str] | Column[bytes]) -> None:
    parent = ForeignKey("executions.id", ondelete="CASCADE")
    op.create_table(name, Column("execution_id", Text, parent, primary_key=True), *columns)
