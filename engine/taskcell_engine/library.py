"""Workflow files on disk."""

import os
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from taskcell_engine.errors import WorkflowError
from taskcell_engine.json_files import parse_json, read_limited
from taskcell_engine.loader import parse_workflow
from taskcell_engine.workflow import Workflow


@dataclass(frozen=True)
class Entry:
    """A file. If it has become unreadable, `workflow` is the last version that was not."""

    stamp: tuple[int, ...] = field(repr=False)
    workflow: Workflow | None
    problem: str | None = None


class Library:
    """The workflows in a folder. They are read when one is first asked for, and by `refresh`."""

    def __init__(self, folder: Path | None) -> None:
        self._folder = folder
        self._entries: dict[Path, Entry] | None = None

    @property
    def entries(self) -> dict[Path, Entry]:
        """In the order in which the files appeared, and then by name."""
        return self.refresh() if self._entries is None else self._entries

    def refresh(self) -> dict[Path, Entry]:
        """Read the files that have changed. The entries of the others stay the same objects."""
        old, stamps = self._entries or {}, self._stamps()
        self._entries = {
            path: _entry(path, stamps[path], old.get(path))
            for path in {**old, **stamps}
            if path in stamps
        }
        return self._entries

    def find(self, workflow_id: str) -> Workflow | None:
        return find_among(self.entries, workflow_id)

    def _stamps(self) -> dict[Path, tuple[int, ...]]:
        stamps: dict[Path, tuple[int, ...]] = {}
        for path in sorted(self._folder.glob("*.json")) if self._folder else ():
            # Editors and archivers leave hidden files beside the real ones.
            if not path.name.startswith("."):
                stamps[path] = ()
                with suppress(OSError):
                    status = os.stat(path)
                    stamps[path] = (status.st_ino, status.st_size, status.st_ctime_ns)
        return stamps


def find_among(entries: Mapping[Path, Entry], workflow_id: str) -> Workflow | None:
    """The workflow with this id or, as many exports have none, in the file `ID.json`."""
    workflows = {path: entry.workflow for path, entry in entries.items() if entry.workflow}
    found = {path: w for path, w in workflows.items() if w.id == workflow_id}
    found = found or {path: w for path, w in workflows.items() if path.stem == workflow_id}
    if len(found) > 1:
        raise WorkflowError(f"{' and '.join(map(str, found))} have the same id '{workflow_id}'")
    unreadable = [f"{path}: {each.problem}" for path, each in entries.items() if each.problem]
    if not found and unreadable:
        raise WorkflowError(f"no readable file has the id '{workflow_id}'. {unreadable[0]}")
    return next(iter(found.values()), None)


def _entry(path: Path, stamp: tuple[int, ...], old: Entry | None) -> Entry:
    if old and old.stamp == stamp:
        return old
    try:
        return Entry(stamp, _load(path))
    except WorkflowError as error:
        return Entry(stamp, old.workflow if old else None, str(error))


def _load(path: Path) -> Workflow:
    """A workflow without an id takes its file's name, so that an edit keeps its static data."""
    if path.exists() and not path.is_file():
        raise WorkflowError("is not a regular file")
    data = read_limited(path)
    document = parse_json(data)
    export = document[0] if isinstance(document, list) and document else document
    if isinstance(export, dict) and export.get("id") in (None, ""):
        export["id"] = os.fsencode(path.stem).decode(errors="replace")
        data = msgspec.json.encode(document)
    return parse_workflow(data)
