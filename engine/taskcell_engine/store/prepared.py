"""Statements that every save makes, for which SQLAlchemy would take longer than the database."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import closing
from typing import Any

from sqlalchemy import Connection, Dialect, Insert, Update
from sqlalchemy.sql.compiler import SQLCompiler


class Prepared:
    """Compiled once, and then given straight to the driver, whose errors it raises."""

    def __init__(self, statement: Insert | Update, columns: Iterable[str], dialect: Dialect):
        compiled = statement.compile(dialect=dialect, column_keys=[*columns])
        assert isinstance(compiled, SQLCompiler)
        self._sql, self._order = compiled.string, compiled.positiontup
        self._converters: dict[str, Callable[[Any], Any] | None] = {
            name: parameter.type.dialect_impl(dialect).bind_processor(dialect)
            for parameter, name in compiled.bind_names.items()
        }

    def execute(self, connection: Connection, values: Mapping[str, object]) -> int:
        """Returns how many rows it changed."""
        bound = {
            name: convert(values[name]) if convert else values[name]
            for name, convert in self._converters.items()
        }
        with closing(connection.connection.cursor()) as cursor:
            try:
                cursor.execute(self._sql, [*map(bound.get, self._order)] if self._order else bound)
            except connection.dialect.loaded_dbapi.Error as error:
                # Else rolling back would fail too, and hide the reason.
                if connection.dialect.is_disconnect(error, connection.connection, cursor):
                    connection.invalidate(error)
                raise
            return cursor.rowcount
