"""The whole state of an execution, as one serialisable value in n8n's shape."""

import os
from datetime import datetime
from typing import TYPE_CHECKING, Literal, Protocol

from msgspec import UNSET, Struct, UnsetType, field

from taskcell_engine.errors import NodeError
from taskcell_engine.items import Item, JsonObject, Outputs, Source, as_input
from taskcell_engine.workflow import Workflow

if TYPE_CHECKING:
    from taskcell import Usage

# Only a saved execution can be `queued` or, once it has been set aside, `crashed`.
Status = Literal["queued", "running", "waiting", "success", "error", "canceled", "crashed"]
UNDER_WAY: tuple[Status, ...] = ("queued", "running")
# The name of the failure of an execution that was cancelled because its time was up.
TIMED_OUT = "Timeout"


class _Record(Struct, rename="camel", kw_only=True):
    pass


class Failure(_Record, omit_defaults=True):
    """An error, as it is stored."""

    message: str
    name: str = "Error"
    description: str | None = None
    node_name: str | None = None
    item_index: int | None = None

    @classmethod
    def of(cls, error: NodeError, node_name: str | None = None) -> "Failure":
        return cls(
            message=error.message,
            name=error.type,
            description=error.description,
            node_name=node_name,
            item_index=error.item_index,
        )


class Ports(_Record):
    """The items on each input or output. None means that nothing has come."""

    main: list[list[Item] | None] = []
    # A sub-node's run has one of these instead.
    ai_tool: list[list[Item]] | UnsetType = field(default=UNSET, name="ai_tool")
    ai_language_model: list[list[Item]] | UnsetType = field(default=UNSET, name="ai_languageModel")
    ai_memory: list[list[Item]] | UnsetType = field(default=UNSET, name="ai_memory")
    ai_output_parser: list[list[Item]] | UnsetType = field(default=UNSET, name="ai_outputParser")


class Sources(_Record):
    """Where the items on each input came from."""

    main: list[Source | None] = []


class Step(_Record):
    """A node and the input that it is to run with. It is never mutated."""

    node: str
    data: Ports
    source: Sources = field(default_factory=Sources)

    @classmethod
    def single(cls, node: str, items: list[Item], source: Source) -> "Step":
        return cls(node=node, data=Ports(main=[items]), source=Sources(main=[source]))

    def linked_inputs(self) -> Outputs:
        """The items on each input, each linked to its own place there."""
        return [as_input(items or [], index) for index, items in enumerate(self.data.main)]

    def with_input(self, index: int, items: list[Item], source: Source) -> "Step":
        ports, sources = self.data.main[:], self.source.main[:]
        ports[index], sources[index] = items, source
        return Step(node=self.node, data=Ports(main=ports), source=Sources(main=sources))


class Hint(_Record):
    """A warning about a node's run."""

    message: str


class CellUsage(_Record):
    """What the scripts and expressions of one run have used."""

    tasks: int = 0
    wall_seconds: float = 0.0
    cpu_seconds: float = 0.0
    peak_memory_bytes: int = 0

    def add(self, usage: "Usage") -> None:
        self.tasks += 1
        self.wall_seconds += usage.wall_seconds
        self.cpu_seconds += usage.cpu_seconds
        self.peak_memory_bytes = max(self.peak_memory_bytes, usage.peak_memory_bytes)


class RunRecord(_Record):
    """One finished run of a node. Times are in milliseconds."""

    start_time: int = 0
    execution_index: int = 0
    execution_time: float = 0.0
    execution_status: Status = "success"
    source: list[Source | None] = []
    data: Ports | None = None
    error: Failure | None = None
    hints: list[Hint] = []
    logs: list[str] = []
    tries: int = 1
    failed_tries: list[str] = []
    cells: CellUsage = field(default_factory=CellUsage)
    # What a sub-node was asked.
    input_override: Ports | UnsetType = UNSET

    def output(self, index: int) -> list[Item]:
        outputs = self.data.main if self.data else []
        return (outputs[index] if 0 <= index < len(outputs) else None) or []


class StartData(_Record):
    """A partial run stops at `destination_node`, and runs only the nodes that lead to it."""

    destination_node: str | None = None


class ResultData(_Record):
    """What has happened so far."""

    run_data: dict[str, list[RunRecord]] = {}
    pin_data: dict[str, list[Item]] = {}
    last_node_executed: str | None = None
    error: Failure | None = None
    custom_data: dict[str, str] = field(default_factory=dict, name="metadata")


class Call(_Record):
    """A sub-workflow, as it was when it was called, and its execution."""

    workflow: Workflow
    execution: "Execution"


class ExecutionData(_Record):
    """What is still to do, and what nodes remember between their runs."""

    # The next step comes first.
    stack: list[Step] = field(default_factory=list, name="nodeExecutionStack")
    # By node, oldest first: the steps that still lack an input.
    waiting: dict[str, list[Step]] = field(default_factory=dict, name="waitingExecution")
    context_data: dict[str, JsonObject] = {}
    held_items: dict[str, dict[str, list[Item]]] = {}
    next_execution_index: int = 0
    # Runs, as `NODE:INDEX`, that were sent to the back of the stack for lack of an input.
    deferred: list[str] = []
    # The calls of a step that has yet to finish, and how many of them this attempt has reached.
    calls: list[Call] = []
    calls_reached: int = 0
    # Set while it waits for a call: what the caller must add to the resume URL.
    resume_suffix: str | None = None
    # A wait has ended, and the items of that run have yet to be sent on.
    woken: bool = False

    @property
    def next_call(self) -> Call | None:
        """What an earlier attempt at the step called next."""
        return self.calls[self.calls_reached] if self.calls_reached < len(self.calls) else None


class State(_Record):
    """n8n's `runExecutionData`."""

    start_data: StartData = field(default_factory=StartData)
    result_data: ResultData = field(default_factory=ResultData)
    execution_data: ExecutionData = field(default_factory=ExecutionData)
    wait_till: datetime | None = None

    @property
    def last_run(self) -> RunRecord | None:
        last = self.result_data.last_node_executed
        return None if last is None else self.result_data.run_data[last][-1]

    def run_count(self, node: str) -> int:
        return len(self.result_data.run_data.get(node, ()))

    def add_run(self, node: str, record: RunRecord) -> None:
        self.add_sub_run(node, record)
        self.result_data.last_node_executed = node

    def add_sub_run(self, node: str, record: RunRecord) -> None:
        """Record a run that is part of another node's."""
        record.execution_index = self.execution_data.next_execution_index
        self.execution_data.next_execution_index += 1
        self.result_data.run_data.setdefault(node, []).append(record)

    def drop_last_run(self) -> None:
        result = self.result_data
        if (node := result.last_node_executed) is not None:
            result.run_data[node].pop()
            if not result.run_data[node]:
                del result.run_data[node]
            result.last_node_executed = None


class Execution(_Record):
    """One execution of a workflow. The id of a call's is that of the topmost, `-`, and more."""

    id: str
    mode: str = "manual"
    status: Status = "running"
    started_at: datetime | None = None
    stopped_at: datetime | None = None
    data: State = field(default_factory=State)
    # By scope: `global`, or `node:NAME`.
    static_data: dict[str, JsonObject] = {}
    # What makes its resume URL unguessable.
    secret: str = field(default_factory=lambda: os.urandom(16).hex())

    def with_callees(self) -> list["Execution"]:
        """This one, then the sub-workflow's that it stopped in, and so on."""
        calls = self.data.execution_data.calls
        stopped_within = calls and calls[-1].execution.status != "success"
        return [self, *(calls[-1].execution.with_callees() if stopped_within else ())]

    def last_items(self) -> list[Item]:
        """What the destination, or else the last node, gave in its last run, on all outputs."""
        result = self.data.result_data
        node = self.data.start_data.destination_node or result.last_node_executed
        runs = result.run_data.get(node or "")
        outputs = runs[-1].data.main if runs and runs[-1].data else []
        return [item for output in outputs for item in output or []]


class CallWorkflow(Protocol):
    """Runs another workflow with these items, until it ends or has to wait.

    One that is called `apart` is an execution of its own, which may not even have begun on return.
    """

    async def __call__(
        self, workflow: Workflow, items: list[Item], *, apart: bool = False
    ) -> Execution: ...


def topmost_id(execution_id: str) -> str:
    return execution_id.partition("-")[0]
