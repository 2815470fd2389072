"""Works out what is new in an execution. Items are never mutated, so their identity tells."""

import hashlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Generic, TypeVar

import msgspec
from msgspec.structs import replace

from taskcell_engine.durable.entries import (
    UNCHANGED,
    Entry,
    Head,
    ItemList,
    Memory,
    NewStep,
    Origin,
    Progress,
    Run,
    Steps,
    Tail,
)
from taskcell_engine.items import Item, JsonObject
from taskcell_engine.state import Call, Execution, RunRecord, Step
from taskcell_engine.store import Version
from taskcell_engine.workflow import Workflow

Member = TypeVar("Member")
Added = TypeVar("Added")


def version_of(workflow: Workflow) -> Version:
    return _version(workflow.id, workflow.source)


@lru_cache(256)
def _version(workflow_id: str, source: bytes) -> Version:
    digest = hashlib.sha256(ascii(workflow_id).encode() + source).hexdigest()[:32]
    return Version(digest, workflow_id, source)


class Numbered(Generic[Member]):
    """Numbers objects by identity. It holds on to them, so that no address is used twice."""

    def __init__(self, members: Sequence[Member] = ()) -> None:
        self._members = dict(enumerate(members))
        self._numbers = {id(member): number for number, member in enumerate(members)}
        self._count = self._written = len(members)

    def numbers(self, members: Iterable[Member]) -> list[int]:
        known, count, numbers = self._numbers, self._count, []
        for member in members:
            numbers.append(number := known.setdefault(id(member), count))
            if number == count:
                self._members[count] = member
                count += 1
        self._count = count
        return numbers

    def take_new(self) -> list[Member]:
        first, self._written = self._written, self._count
        return [self._members[number] for number in range(first, self._count)]

    def forget(self, members: Iterable[Member]) -> None:
        """One that comes up again gets a new number."""
        for member in members:
            self._members.pop(self._numbers.pop(id(member), -1), None)


@dataclass
class Written:
    """What the journal holds of one execution. Its lists are copies."""

    runs: dict[str, list[RunRecord]] = field(default_factory=dict)
    held: dict[str, dict[str, list[Item]]] = field(default_factory=dict)
    calls: list[Call] = field(default_factory=list)
    stack: list[Step] = field(default_factory=list)
    waiting: list[Step] = field(default_factory=list)
    memory: bytes = b"{}"


@dataclass
class Journal:
    """Remembers what has been written. After an exception it is of no further use."""

    values: Numbered[JsonObject] = field(default_factory=Numbered)
    lists: Numbered[list[Item]] = field(default_factory=Numbered)
    written: dict[str, Written] = field(default_factory=dict)

    def entry(
        self, calls: Iterable[Call], in_flight: Mapping[str, Step], origin: Origin | None = None
    ) -> tuple[bytes, list[Version]]:
        """The next entry, and the versions of workflows that it is the first to name.

        It covers these executions and the calls that they are in. A step that is `in_flight`, by
        execution id, is saved as if it were still on the stack.
        """
        draft = _Draft(self, in_flight)
        for call in calls:
            draft.add(call)
        lists = [draft.columns(items) for items in self.lists.take_new()]
        entry = Entry(origin, self.values.take_new(), lists, list(draft.progress.values()))
        return msgspec.json.encode(entry), list(draft.versions)


@dataclass
class _Draft:
    journal: Journal
    in_flight: Mapping[str, Step]
    progress: dict[str, Progress] = field(default_factory=dict)
    versions: set[Version] = field(default_factory=set)

    def add(self, call: Call) -> None:
        execution = call.execution
        if execution.id in self.progress:
            return
        head = None if execution.id in self.journal.written else self._head(call)
        written = self.journal.written.setdefault(execution.id, Written())
        state = execution.data
        todo, result = state.execution_data, state.result_data
        for callee in written.calls[-1:]:
            self.add(callee)
        flying = [self.in_flight[execution.id]] if execution.id in self.in_flight else []
        waiting = [step for steps in todo.waiting.values() for step in steps]
        self.progress[execution.id] = Progress(
            id=execution.id,
            status=execution.status,
            next_index=todo.next_execution_index,
            stack=self._steps(written.stack, flying + todo.stack),
            waiting=self._steps(written.waiting, waiting),
            head=head,
            started_at=execution.started_at,
            stopped_at=execution.stopped_at,
            wait_till=state.wait_till,
            resume_suffix=todo.resume_suffix,
            woken=todo.woken,
            last_node=result.last_node_executed,
            error=result.error,
            runs=_tails(written.runs, result.run_data, self._runs),
            held=self._held(written, todo.held_items),
            calls=_tail(written.calls, todo.calls, self._calls),
            memory=_memory(written, execution),
        )

    def columns(self, items: Sequence[Item]) -> ItemList:
        return ItemList(
            self.journal.values.numbers([item.json for item in items]),
            [item.paired for item in items],
            {place: item.binary for place, item in enumerate(items) if item.binary is not None},
        )

    def _head(self, call: Call) -> Head:
        execution, version = call.execution, version_of(call.workflow)
        self.versions.add(version)
        pins = execution.data.result_data.pin_data
        return Head(
            version.digest,
            execution.mode,
            execution.secret,
            execution.data.start_data.destination_node,
            dict(zip(pins, self.journal.lists.numbers([*pins.values()]), strict=True)),
        )

    def _ports(self, ports: Sequence[list[Item] | None]) -> list[int | None]:
        numbers = self.journal.lists.numbers
        return [None if items is None else numbers([items])[0] for items in ports]

    def _runs(self, records: list[RunRecord]) -> list[Run]:
        return [
            Run(replace(record, data=replace(data, main=[])), self._ports(data.main))
            if (data := record.data)
            else Run(record)
            for record in records
        ]

    def _calls(self, calls: list[Call]) -> list[str]:
        for call in calls:
            self.add(call)
        return [call.execution.id for call in calls]

    def _held(
        self, written: Written, held: Mapping[str, Mapping[str, list[Item]]]
    ) -> dict[str, dict[str, Tail[ItemList] | None]]:
        return {
            node: tails
            for node, lists in held.items()
            if (tails := _tails(written.held.setdefault(node, {}), lists, self.columns))
        }

    def _steps(self, written: list[Step], steps: list[Step]) -> Steps:
        places = {id(step): place for place, step in enumerate(written)}
        parts: Steps = []
        for step in steps:
            if (place := places.get(id(step))) is None:
                parts.append(NewStep(step.node, self._ports(step.data.main), step.source))
            elif parts and isinstance(last := parts[-1], tuple) and last[1] == place:
                parts[-1] = (last[0], place + 1)
            else:
                parts.append((place, place + 1))
        written[:] = steps
        return parts


def _tail(
    written: list[Member], members: list[Member], encode: Callable[[list[Member]], Added]
) -> Tail[Added] | None:
    """How a list that changes only at its end has changed. Brings `written` up to date."""
    keep = min(len(written), len(members))
    while keep and written[keep - 1] is not members[keep - 1]:
        keep -= 1
    if keep == len(written) == len(members):
        return None
    written[keep:] = added = members[keep:]
    return Tail(keep, encode(added))


def _tails(
    written: dict[str, list[Member]],
    lists: Mapping[str, list[Member]],
    encode: Callable[[list[Member]], Added],
) -> dict[str, Tail[Added] | None]:
    tails: dict[str, Tail[Added] | None] = dict.fromkeys(written.keys() - lists.keys())
    for key in tails:
        del written[key]
    for key, members in lists.items():
        if key not in written:
            written[key] = members[:]
            tails[key] = Tail(0, encode(members))
        elif tail := _tail(written[key], members, encode):
            tails[key] = tail
    return tails


def _memory(written: Written, execution: Execution) -> msgspec.Raw:
    todo = execution.data.execution_data
    static = {scope: data for scope, data in execution.static_data.items() if data}
    custom = execution.data.result_data.custom_data
    memory = msgspec.json.encode(Memory(todo.context_data, custom, static, todo.deferred))
    if memory == written.memory:
        return UNCHANGED
    written.memory = memory
    return msgspec.Raw(memory)
