"""An execution in memory, together with how much of it the store has."""

import asyncio
import os
import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from dataclasses import replace as replace_fields
from datetime import datetime
from functools import lru_cache

import msgspec
from msgspec.structs import replace

from taskcell import InvalidInput
from taskcell_engine.binary import BinaryStore
from taskcell_engine.durable.entries import Origin
from taskcell_engine.durable.journal import Journal, version_of
from taskcell_engine.durable.lifecycle import NotFound, moved, stopped
from taskcell_engine.durable.replay import Replay
from taskcell_engine.errors import WorkflowError
from taskcell_engine.loader import parse_workflow
from taskcell_engine.plan import Plan, make_plan
from taskcell_engine.services import Services
from taskcell_engine.state import Call, Execution, Failure, Step, topmost_id
from taskcell_engine.store import Change, Store, StoreUnavailable, Summary, Version
from taskcell_engine.store.records import Contents
from taskcell_engine.surroundings import Scene
from taskcell_engine.workflow import Workflow


class Unsavable(InvalidInput):
    """An item cannot be written as JSON."""


class Unreadable(StoreUnavailable):
    """The store works, but this execution makes no sense to this version of taskcell."""


@dataclass
class Saved:
    """`summary` is its row as of the last `change`, which may still be on its way to the disk."""

    summary: Summary
    workflow: Workflow
    execution: Execution
    binaries: BinaryStore
    origin: Origin
    # As they were when it was loaded: itself and its sub-workflows' executions, by id.
    calls: Mapping[str, Call] = field(default_factory=dict)
    journal: Journal = field(default_factory=Journal)
    files_written: int = 0

    @classmethod
    def new(
        cls, plan: Plan, execution: Execution, binaries: BinaryStore, now: datetime, depth: int = 0
    ) -> "Saved":
        """One that is queued, and of which nothing is stored yet."""
        workflow = plan.workflow
        summary = Summary(
            id=execution.id,
            workflow_version=version_of(workflow).digest,
            workflow_id=workflow.id,
            workflow_name=workflow.name,
            mode=execution.mode,
            status="queued",
            created_at=now,
        )
        return cls(summary, workflow, execution, binaries, Origin(plan.start, depth))

    def scene(self, services: Services) -> Scene:
        return Scene(self.workflow, self.execution, services, self.binaries, self.origin.depth)

    def plan(self) -> Plan:
        state = self.execution.data
        until, pins = state.start_data.destination_node, state.result_data.pin_data
        return make_plan(self.workflow, start=self.origin.start, until=until, pins=pins)

    def change(
        self,
        after: Summary | None = None,
        callees: Iterable[Call] = (),
        in_flight: Mapping[str, Step] | None = None,
    ) -> Change:
        """All that is new, with the row as it is to be. See `Journal.entry` for the rest."""
        before = self.summary if self.summary.entries else None
        calls = [*callees, Call(workflow=self.workflow, execution=self.execution)]
        origin = None if before else self.origin
        try:
            entry, versions = self.journal.entry(calls, in_flight or {}, origin)
        except (RecursionError, TypeError, ValueError) as error:
            problem = f"An item is nested too deeply, or holds what JSON cannot: {error}"
            raise Unsavable(problem) from error
        files = self.binaries.newer_than(self.files_written)
        self.files_written += len(files)
        self.summary = replace(
            after or self.summary,
            entries=self.summary.entries + 1,
            last_node=self.execution.data.result_data.last_node_executed,
        )
        return Change(before, self.summary, entry, files, versions)


def new_id() -> str:
    """It begins with the time, so that new rows lie together in the database's indexes."""
    return f"{time.time_ns() // 1_000_000:011x}{os.urandom(8).hex()}"


async def save_waiting(store: Store, plan: Plan, scene: Scene) -> None:
    """Save an execution that ran by itself until it had to wait."""
    execution = scene.execution
    execution.mode = "manual"
    began = execution.started_at or scene.services.clock.now()
    saved = Saved.new(plan, execution, scene.binaries, began, scene.depth)
    await store.write(saved.change(stopped(moved(saved.summary, "running"), execution)))


async def find(store: Store, execution_id: str) -> Summary:
    if (summary := await store.summary(execution_id)) is None:
        raise NotFound(f"There is no execution '{execution_id}'")
    return summary


async def load(store: Store, execution_id: str) -> Saved:
    """Given the id of a sub-workflow's execution, the result is only for looking at."""
    saved = await load_row(store, await find(store, topmost_id(execution_id)))
    if (call := saved.calls.get(execution_id)) is None:
        raise NotFound(f"There is no execution '{execution_id}'")
    return replace_fields(saved, workflow=call.workflow, execution=call.execution)


async def load_row(store: Store, row: Summary) -> Saved:
    if (contents := await store.contents(row)) is None:
        raise NotFound(f"The execution '{row.id}' has just been pruned")
    try:
        return await asyncio.to_thread(_rebuild, contents)
    except (msgspec.DecodeError, RecursionError, WorkflowError) as error:
        raise Unreadable(f"The saved execution {row.id} cannot be read: {error}") from error


@lru_cache(64)
def workflow_of(version: Version) -> Workflow:
    return replace_fields(parse_workflow(version.source), id=version.workflow_id)


def _rebuild(contents: Contents) -> Saved:
    row, files = contents.summary, contents.files
    replay = Replay(contents.entries, {v.digest: workflow_of(v) for v in contents.versions})
    topmost = replay.calls[row.id]
    execution, result = topmost.execution, topmost.execution.data.result_data
    # The row knows better than the journal if the execution was ended from outside.
    if row.error is not None and execution.status != row.status:
        result.error, execution.stopped_at = Failure(message=row.error), row.stopped_at
    execution.status = row.status
    return Saved(
        row,
        topmost.workflow,
        execution,
        BinaryStore(files),
        replay.origin,
        replay.calls,
        replay.journal(),
        len(files),
    )
