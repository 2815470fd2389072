"""Keeps SQLite's scratch data in memory. Only scripts that import sqlite3 load this."""

import sqlite3
from typing import Any


def _connect(*args: Any, **kwargs: Any) -> sqlite3.Connection:
    connection: sqlite3.Connection = sqlite3.dbapi2.connect(*args, **kwargs)
    # Even a database in memory would spill a large sort to a temporary file.
    connection.execute("PRAGMA temp_store = MEMORY")
    return connection


def install() -> None:
    vars(sqlite3)["connect"] = _connect
