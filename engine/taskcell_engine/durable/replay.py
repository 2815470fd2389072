"""Rebuilds an execution from its journal."""

from collections.abc import Callable, Mapping
from typing import TypeVar

import msgspec

from taskcell_engine.durable.entries import (
    Entry,
    Head,
    ItemList,
    Memory,
    Origin,
    Progress,
    Run,
    Steps,
    Tail,
)
from taskcell_engine.durable.journal import Journal, Numbered, Written
from taskcell_engine.items import Item, JsonObject
from taskcell_engine.state import Call, Execution, Ports, RunRecord, Step
from taskcell_engine.workflow import Workflow

Member = TypeVar("Member")
Added = TypeVar("Added")

_ENTRY = msgspec.json.Decoder(Entry)


class Replay:
    """`calls` has the topmost execution and those of all its sub-workflows, by id."""

    def __init__(self, entries: list[bytes], workflows: Mapping[str, Workflow]) -> None:
        self.calls: dict[str, Call] = {}
        self.origin = Origin("")
        self._workflows = workflows
        self._values: list[JsonObject] = []
        self._lists: list[list[Item]] = []
        self._written: dict[str, Written] = {}
        for entry in map(_ENTRY.decode, entries):
            self.origin = entry.origin or self.origin
            self._values += entry.values
            self._lists += map(self._items, entry.lists)
            for progress in entry.progress:
                self._apply(progress)
        for execution_id, written in self._written.items():
            _fill(self.calls[execution_id].execution, written)

    def journal(self) -> Journal:
        """One that carries on where these entries end."""
        return Journal(Numbered(self._values), Numbered(self._lists), self._written)

    def _apply(self, progress: Progress) -> None:
        if progress.head:
            self._begin(progress.id, progress.head)
        _update(self.calls[progress.id].execution, progress)
        written = self._written[progress.id]
        written.stack = self._steps(written.stack, progress.stack)
        written.waiting = self._steps(written.waiting, progress.waiting)
        written.memory = bytes(progress.memory) or written.memory
        _extend_each(written.runs, progress.runs, self._records)
        for node, tails in progress.held.items():
            _extend_each(written.held.setdefault(node, {}), tails, self._items)
        if calls := progress.calls:
            written.calls[calls.keep :] = [self.calls[callee] for callee in calls.added]

    def _begin(self, execution_id: str, head: Head) -> None:
        execution = Execution(id=execution_id, mode=head.mode, secret=head.secret)
        execution.data.start_data.destination_node = head.until
        execution.data.result_data.pin_data = {n: self._lists[i] for n, i in head.pins.items()}
        self.calls[execution_id] = Call(workflow=self._workflows[head.version], execution=execution)
        self._written[execution_id] = Written()

    def _items(self, columns: ItemList) -> list[Item]:
        rows = enumerate(zip(columns.values, columns.paired, strict=True))
        values, files = self._values, columns.files
        return [Item(values[value], files.get(place), paired) for place, (value, paired) in rows]

    def _ports(self, numbers: list[int | None]) -> list[list[Item] | None]:
        return [None if number is None else self._lists[number] for number in numbers]

    def _records(self, runs: list[Run]) -> list[RunRecord]:
        for run in runs:
            if run.record.data:
                run.record.data.main = self._ports(run.outputs)
        return [run.record for run in runs]

    def _steps(self, before: list[Step], parts: Steps) -> list[Step]:
        steps: list[Step] = []
        for part in parts:
            if isinstance(part, tuple):
                steps += before[slice(*part)]
            else:
                ports = Ports(main=self._ports(part.inputs))
                steps.append(Step(node=part.node, data=ports, source=part.source))
        return steps


def _extend_each(
    lists: dict[str, list[Member]],
    tails: Mapping[str, Tail[Added] | None],
    decode: Callable[[Added], list[Member]],
) -> None:
    for key, tail in tails.items():
        if tail is None:
            del lists[key]
        else:
            lists.setdefault(key, [])[tail.keep :] = decode(tail.added)


def _update(execution: Execution, progress: Progress) -> None:
    state = execution.data
    todo, result = state.execution_data, state.result_data
    execution.status = progress.status
    execution.started_at, execution.stopped_at = progress.started_at, progress.stopped_at
    state.wait_till, todo.resume_suffix = progress.wait_till, progress.resume_suffix
    todo.next_execution_index, todo.woken = progress.next_index, progress.woken
    result.last_node_executed, result.error = progress.last_node, progress.error


def _fill(execution: Execution, written: Written) -> None:
    """Give the execution lists of its own, which it may change."""
    todo, result = execution.data.execution_data, execution.data.result_data
    result.run_data = _copies(written.runs)
    todo.held_items = {node: _copies(lists) for node, lists in written.held.items()}
    todo.stack, todo.calls = written.stack[:], written.calls[:]
    for step in written.waiting:
        todo.waiting.setdefault(step.node, []).append(step)
    memory = msgspec.json.decode(written.memory, type=Memory)
    todo.context_data, todo.deferred = memory.context, memory.deferred
    result.custom_data, execution.static_data = memory.custom, memory.static


def _copies(lists: Mapping[str, list[Member]]) -> dict[str, list[Member]]:
    return {key: members[:] for key, members in lists.items()}
