"""The format of a journal's entries. Saved ones must stay readable, so only add optional fields.

An entry holds what is new since the one before. Each item's `json`, and each list of items, is
written once and known by its number from then on, counting through the whole journal.
"""

from datetime import datetime
from typing import Any, Generic, TypeAlias, TypeVar

from msgspec import Raw, Struct

from taskcell_engine.items import Binary, JsonObject, Pairing
from taskcell_engine.state import Failure, RunRecord, Sources, Status

Added = TypeVar("Added")

ListNumber: TypeAlias = int

UNCHANGED = Raw()


class _Part(Struct, omit_defaults=True):
    pass


class ItemList(_Part):
    """Items, as columns. `files` is by position, for those that have any."""

    values: list[int]
    paired: list[Pairing]
    files: dict[int, dict[str, Binary]] = {}


class Tail(_Part, Generic[Added]):
    """A list keeps its first `keep` members, and gets those in `added` after them."""

    keep: int
    added: Added


class Run(_Part):
    """`record` lacks its main outputs."""

    record: RunRecord
    outputs: list[ListNumber | None] = []


class NewStep(_Part):
    node: str
    inputs: list[ListNumber | None]
    source: Sources


# A new step, or a start and a stop that take a slice of the steps as they were.
Steps: TypeAlias = list[NewStep | tuple[int, int]]


class Head(_Part):
    """What never changes in an execution. `version` is that of its workflow."""

    version: str
    mode: str
    secret: str
    until: str | None = None
    pins: dict[str, ListNumber] = {}


class Memory(_Part):
    """Small things that change seldom, and are written whole when they do."""

    context: dict[str, JsonObject] = {}
    custom: dict[str, str] = {}
    static: dict[str, JsonObject] = {}
    deferred: list[str] = []


class Progress(_Part):
    """One execution: the topmost, or a sub-workflow's. In the dicts, None removes a key."""

    id: str
    status: Status
    next_index: int
    stack: Steps = []
    waiting: Steps = []
    head: Head | None = None
    started_at: datetime | None = None
    stopped_at: datetime | None = None
    wait_till: datetime | None = None
    resume_suffix: str | None = None
    woken: bool = False
    last_node: str | None = None
    error: Failure | None = None
    runs: dict[str, Tail[list[Run]] | None] = {}
    held: dict[str, dict[str, Tail[ItemList] | None]] = {}
    calls: Tail[list[str]] | None = None
    # A `Memory`, if it has changed.
    memory: Raw = UNCHANGED


class Origin(_Part):
    """Where the topmost execution began, and within how many calls."""

    start: str
    depth: int = 0


class Entry(_Part):
    """In `progress`, a sub-workflow's execution comes before its caller's."""

    origin: Origin | None = None
    values: list[Any] = []
    lists: list[ItemList] = []
    progress: list[Progress] = []
