"""Tells at once that a process has died, where all share one SQLite file and so one kernel.

Each owner of leases keeps a file locked, and the kernel unlocks it however the process ends.
"""

import fcntl
import os
import secrets
from pathlib import Path

from taskcell_engine.store.records import StoreUnavailable


class Presence:
    """This process, as an owner of leases. Without a `database` file, only time ends a lease."""

    def __init__(self, database: Path | None) -> None:
        self.name = f"{os.getpid()}-{secrets.token_hex(8)}"
        self._folder = database and database.with_name(f"{database.name}-owners")
        self._lock: int | None = None
        if self._folder:
            try:
                self._announce(self._folder)
            except OSError as error:
                raise StoreUnavailable(f"{self._folder} is unusable: {error.strerror}") from error

    def _announce(self, folder: Path) -> None:
        folder.mkdir(0o700, exist_ok=True)
        for other in folder.glob("*.lock"):
            if self.has_died(other.stem):
                other.unlink(missing_ok=True)
        # It gets its name only when it is locked, or another process would clear it away.
        draft = folder / self.name
        self._lock = os.open(draft, os.O_CREAT | os.O_RDWR, 0o600)
        fcntl.flock(self._lock, fcntl.LOCK_EX)
        draft.rename(folder / f"{self.name}.lock")

    def has_died(self, owner: str) -> bool:
        if self._folder is None:
            return False
        try:
            with (self._folder / f"{owner}.lock").open("rb") as file:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except OSError as error:
            return isinstance(error, FileNotFoundError)
        return True

    def close(self) -> None:
        if self._folder and self._lock is not None:
            (self._folder / f"{self.name}.lock").unlink(missing_ok=True)
            os.close(self._lock)
