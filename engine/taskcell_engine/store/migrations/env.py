"""Alembic runs this, within the transaction that `database.py` has begun."""

from alembic import context

context.configure(
    connection=context.config.attributes["connection"],
    version_table="taskcell_schema",
    transactional_ddl=True,
)
context.run_migrations()
