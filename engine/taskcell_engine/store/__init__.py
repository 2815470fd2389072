"""Executions on disk, in SQLite or PostgreSQL. It knows rows and bytes, and runs nothing."""

from taskcell_engine.store.records import (
    Change,
    Dispatch,
    Firing,
    Retention,
    StoreUnavailable,
    Summary,
    Superseded,
    Version,
)
from taskcell_engine.store.store import Store

__all__ = [
    "Change",
    "Dispatch",
    "Firing",
    "Retention",
    "Store",
    "StoreUnavailable",
    "Summary",
    "Superseded",
    "Version",
]
