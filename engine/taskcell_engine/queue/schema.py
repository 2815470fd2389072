"""Procrastinate's tables and the queue's own. None holds the only copy of anything that lasts."""

from pathlib import Path

from procrastinate.schema import SchemaManager
from psycopg import AsyncConnection, sql

from taskcell_engine.queue.link import Link

_ONE_AT_A_TIME = "SELECT pg_advisory_xact_lock(7461737)"

_OWN_TABLES = """
CREATE TABLE queue_publication (revision bigint NOT NULL, public_url text);
INSERT INTO queue_publication VALUES (0, NULL);
CREATE TABLE queue_workflows (
    stamp bigint PRIMARY KEY, name bytea NOT NULL, problem bytea, source bytea
);
CREATE TABLE queue_replies (
    call text PRIMARY KEY, sent_at timestamptz NOT NULL DEFAULT now(), reply bytea NOT NULL
);
"""
# Procrastinate keeps no record of its migrations, so the last one is noted as a table's comment.
_NOTE = "taskcell applied "
_READ_NOTE = "SELECT obj_description('procrastinate_jobs'::regclass, 'pg_class')"


async def exists(link: Link) -> bool:
    async with link.transaction() as connection:
        return await _has_table(connection, "queue_publication")


async def apply(link: Link) -> None:
    """All or nothing, however many processes start at once."""
    async with link.transaction() as connection:
        await connection.execute(_ONE_AT_A_TIME)
        await _apply_procrastinate(connection)
        if not await _has_table(connection, "queue_publication"):
            await connection.execute(_OWN_TABLES)


def _migrations() -> list[Path]:
    return sorted(Path(SchemaManager.get_migrations_path()).glob("*.sql"))


async def _apply_procrastinate(connection: AsyncConnection) -> None:
    migrations = _migrations()
    if not await _has_table(connection, "procrastinate_jobs"):
        scripts = [SchemaManager.get_schema().encode()]
    else:
        [(note,)] = await (await connection.execute(_READ_NOTE)).fetchall()
        if not (note or "").startswith(_NOTE):
            # Another application made these tables, and migrates them.
            return
        scripts = [path.read_bytes() for path in migrations if _NOTE + path.name > note]
    for script in scripts:
        await connection.execute(script)
    if scripts:
        comment = sql.SQL("COMMENT ON TABLE procrastinate_jobs IS {}")
        await connection.execute(comment.format(_NOTE + migrations[-1].name))


async def _has_table(connection: AsyncConnection, name: str) -> bool:
    query = (
        "SELECT FROM pg_tables WHERE tablename = %s AND schemaname = ANY(current_schemas(false))"
    )
    return bool((await connection.execute(query, [name])).rowcount)
