"""Opens a database and brings its schema up to date. All that differs between the two is here."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sqlalchemy import URL, Connection, Engine, Table, create_engine, inspect, make_url
from sqlalchemy.dialects import sqlite
from sqlalchemy.exc import ArgumentError, DBAPIError, SQLAlchemyError

from taskcell import InvalidInput
from taskcell.home import home
from taskcell_engine.store.records import StoreUnavailable
from taskcell_engine.store.schema import REVISION

if TYPE_CHECKING:
    from sqlalchemy.dialects import postgresql

_LOCK_SECONDS = 10
_SQLITE_SETTINGS = (
    "journal_mode = WAL",
    # In WAL mode, anything less than FULL can lose a commit to a power cut.
    "synchronous = FULL",
    "foreign_keys = ON",
    f"journal_size_limit = {64 * 2**20}",
)
_POSTGRESQL_SETTINGS = {
    "connect_timeout": "5",
    "tcp_user_timeout": "15000",
    # A process that is paused within a transaction must not hold up its successor for long.
    "options": f"-c idle_in_transaction_session_timeout={_LOCK_SECONDS}s"
    f" -c lock_timeout={2 * _LOCK_SECONDS}s",
}


class Database:
    """Blocking, so use it from a thread."""

    def __init__(self, address: str | None) -> None:
        self.url = parse_url(address)
        self.file = Path(self.url.database or "") if self.url.drivername == "sqlite" else None
        self._failures: tuple[type[Exception], ...] = (SQLAlchemyError, OSError, sqlite3.Error)
        with self._refusing():
            self._engine = _open_sqlite(self.file) if self.file else _open_postgresql(self.url)
            self._inode = self.file and self.file.stat().st_ino
        self.dialect = self._engine.dialect
        self._failures += (self.dialect.loaded_dbapi.Error,)
        # PostgreSQL would spend a round trip each on BEGIN and COMMIT. SQLite leaves them out.
        bare = {} if self.file else {"isolation_level": "AUTOCOMMIT"}
        self._for_reading = self._engine.execution_options(**bare)
        try:
            self._migrate()
        except BaseException:
            self.close()
            raise

    def upsert(self, table: Table) -> "sqlite.Insert | postgresql.Insert":
        """An INSERT that can have an ON CONFLICT clause."""
        if self.file:
            return sqlite.insert(table)
        from sqlalchemy.dialects import postgresql

        return postgresql.insert(table)

    @contextmanager
    def transaction(self, *, only_reads: bool = False) -> Iterator[Connection]:
        engine = self._for_reading if only_reads else self._engine
        with self._refusing(), engine.begin() as connection:
            yield connection
            # SQLite would go on writing to a file that has been deleted.
            if self.file and self.file.stat().st_ino != self._inode:
                raise FileNotFoundError("another file has taken its place")

    @staticmethod
    def is_busy(error: Exception) -> bool:
        """Whether another process held SQLite's lock too long, which fails every write alike."""
        cause = getattr(error.__cause__, "orig", error.__cause__)
        return getattr(cause, "sqlite_errorcode", None) == sqlite3.SQLITE_BUSY

    def close(self) -> None:
        self._engine.dispose()

    def _migrate(self) -> None:
        with self.transaction() as connection:
            if _revision(connection) == REVISION:
                return
        with self.transaction() as connection:
            # One process at a time.
            lock = "BEGIN IMMEDIATE" if self.file else "SELECT pg_advisory_xact_lock(7461736)"
            connection.exec_driver_sql(lock)
            if (found := _revision(connection)) > REVISION:
                raise StoreUnavailable(
                    f"{self._name} has schema {found}, which needs a newer taskcell than this"
                )
            _upgrade(connection)

    @property
    def _name(self) -> str:
        return f"The database {self.file or self.url.set(drivername='postgresql', query={})}"

    @contextmanager
    def _refusing(self) -> Iterator[None]:
        try:
            yield
        except self._failures as error:
            cause = error.orig if isinstance(error, DBAPIError) else error
            reason = str(cause).strip().partition("\n")[0]
            raise StoreUnavailable(f"{self._name} cannot be used: {reason}") from error


def parse_url(address: str | None) -> URL:
    if address is None:
        return URL.create("sqlite", database=str((home() / "executions.db").absolute()))
    try:
        url = make_url(address)
    except (ArgumentError, ValueError):
        url = URL.create("unknown")
    if url.get_backend_name() in ("postgresql", "postgres"):
        return url.set(drivername="postgresql+psycopg")
    if url.drivername == "sqlite" and url.database and url.database != ":memory:":
        return URL.create("sqlite", database=str(Path(url.database).expanduser().absolute()))
    # The address is not repeated, as it may hold a password.
    raise InvalidInput("--db takes postgresql://USER@HOST/NAME or sqlite:///PATH")


def _open_sqlite(file: Path) -> Engine:
    file.parent.mkdir(0o700, parents=True, exist_ok=True)
    if not file.exists():
        _create_privately(file)
    url = URL.create("sqlite", database=str(file))
    return create_engine(url, creator=partial(_connect, file), hide_parameters=True)


def _create_privately(file: Path) -> None:
    """Of several processes that start at once, none sees the file before it is in WAL mode."""
    from tempfile import TemporaryDirectory

    with TemporaryDirectory(dir=file.parent) as folder:
        draft = Path(folder, file.name)
        # SQLite gives the same permissions to the files that it keeps beside this one.
        draft.touch(0o600)
        connection = sqlite3.connect(draft)
        connection.execute("PRAGMA journal_mode = WAL")
        connection.close()
        with suppress(FileExistsError):
            os.link(draft, file)


def _connect(file: Path) -> sqlite3.Connection:
    connection = sqlite3.connect(
        f"{file.as_uri()}?mode=rw",
        uri=True,
        timeout=_LOCK_SECONDS,
        isolation_level="IMMEDIATE",
        check_same_thread=False,
    )
    for setting in _SQLITE_SETTINGS:
        connection.execute(f"PRAGMA {setting}")
    return connection


def connection_parameters(url: URL) -> dict[str, Any]:
    """What psycopg needs to connect to PostgreSQL as the store does."""
    login = url.translate_connect_args(username="user", database="dbname")
    given = {name: ",".join(values) for name, values in url.normalized_query.items()}
    return _POSTGRESQL_SETTINGS | login | given


def _open_postgresql(url: URL) -> Engine:
    url = url.set(query={**_POSTGRESQL_SETTINGS, **url.query})
    try:
        return create_engine(url, pool_pre_ping=True, hide_parameters=True)
    except ImportError:
        raise StoreUnavailable("PostgreSQL needs `pip install 'taskcell[postgres]'`") from None


def _revision(connection: Connection) -> str:
    if not inspect(connection).has_table("taskcell_schema"):
        return ""
    return connection.exec_driver_sql("SELECT version_num FROM taskcell_schema").scalar() or ""


def _upgrade(connection: Connection) -> None:
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", f"{__package__}:migrations")
    command.upgrade(config, "head")
