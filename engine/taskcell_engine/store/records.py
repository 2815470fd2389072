"""What goes into the store and what comes out."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple, TypeAlias

from msgspec import Struct
from sqlalchemy import Connection

from taskcell import TaskcellError
from taskcell_engine.state import Status

UNFINISHED: tuple[Status, ...] = ("queued", "running", "waiting", "crashed")

# Enqueues a job for this execution, within the transaction that makes it `queued`.
Dispatch: TypeAlias = Callable[[Connection, str], None]


class StoreUnavailable(TaskcellError):
    """The database cannot be reached or written. The transaction was rolled back as a whole."""


class Superseded(Exception):
    """Another process got there first, so nothing was written."""


class Summary(Struct, frozen=True, kw_only=True):
    """An execution's row."""

    id: str
    workflow_version: str
    workflow_id: str
    workflow_name: str
    mode: str
    status: Status
    created_at: datetime
    stopped_at: datetime | None = None
    # Set only while it is waiting.
    wait_till: datetime | None = None
    # A digest of the URL that resumes its present wait, or that resumed its last.
    resume_key: str | None = None
    last_node: str | None = None
    error: str | None = None
    # The length of its journal.
    entries: int = 0
    # How often its process has died since it last got anywhere.
    crashes: int = 0
    # Rises with every change of status, so that whoever acts on an older row is refused.
    epoch: int = 0
    # The process that holds the lease, while it is running.
    owner: str | None = None


class Version(NamedTuple):
    """A workflow as it was."""

    digest: str
    workflow_id: str
    source: bytes


class Firing(NamedTuple):
    """One tick of the schedule named `key`."""

    key: str
    at: datetime


@dataclass
class Change:
    """Takes a row from `before` (None if it is new) to `after`, together with all else here."""

    before: Summary | None
    after: Summary
    entry: bytes | None = None
    files: Mapping[str, bytes] = field(default_factory=dict)
    versions: Sequence[Version] = ()
    # Static data to unlock, by workflow id, with its new content if it has changed.
    static_data: Mapping[str, bytes | None] = field(default_factory=dict)
    # Executions that this one has set off.
    started: Sequence["Change"] = ()
    firing: Firing | None = None


@dataclass(frozen=True)
class Contents:
    """All that is stored of an execution."""

    summary: Summary
    entries: list[bytes]
    files: dict[str, bytes]
    versions: list[Version]


@dataclass(frozen=True)
class Retention:
    """An execution that has ended is kept for `days`, while it is among the newest `count`."""

    days: float = 14
    count: int = 100_000
