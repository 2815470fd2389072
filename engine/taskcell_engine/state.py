"""The whole state of an execution, as one serialisable value in n8n's shape."""

from datetime import datetime
from typing import Literal

from msgspec import Struct, field

from taskcell_engine.errors import NodeError
from taskcell_engine.items import Item, JsonObject, Source

Status = Literal["running", "success", "error", "waiting", "canceled"]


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


class Sources(_Record):
    """Where the items on each input came from."""

    main: list[Source | None] = []


class Step(_Record):
    """A node and the input that it is to run with."""

    node: str
    data: Ports
    source: Sources = field(default_factory=Sources)

    @classmethod
    def single(cls, node: str, items: list[Item], source: Source) -> "Step":
        return cls(node=node, data=Ports(main=[items]), source=Sources(main=[source]))


class Hint(_Record):
    """A warning about a node's run."""

    message: str


class RunRecord(_Record):
    """One finished run of a node. Times are in milliseconds."""

    start_time: int = 0
    execution_index: int = 0
    execution_time: float = 0
    execution_status: Status = "success"
    source: list[Source | None] = []
    data: Ports | None = None
    error: Failure | None = None
    hints: list[Hint] = []
    logs: list[str] = []
    tries: int = 1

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
        record.execution_index = self.execution_data.next_execution_index
        self.execution_data.next_execution_index += 1
        self.result_data.run_data.setdefault(node, []).append(record)
        self.result_data.last_node_executed = node


class Execution(_Record):
    """One execution of a workflow."""

    id: str
    mode: str = "manual"
    status: Status = "running"
    started_at: datetime | None = None
    stopped_at: datetime | None = None
    data: State = field(default_factory=State)
    # By scope: `global`, or `node:NAME`.
    static_data: dict[str, JsonObject] = {}

    def last_items(self) -> list[Item]:
        """What the destination, or else the last node, gave in its last run, on all outputs."""
        result = self.data.result_data
        node = self.data.start_data.destination_node or result.last_node_executed
        runs = result.run_data.get(node or "")
        outputs = runs[-1].data.main if runs and runs[-1].data else []
        return [item for output in outputs for item in output or []]
