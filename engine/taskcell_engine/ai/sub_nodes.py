"""Runs a node that serves another, for one item of that other node, and records the run."""

import time
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from msgspec.structs import replace

from taskcell_engine.errors import EngineFault
from taskcell_engine.expressions import Parameters, evaluate
from taskcell_engine.lineage import Match
from taskcell_engine.node import Item, JsonObject, NodeError, NodeRun, NodeType, Outputs, Source
from taskcell_engine.plan import Prepared
from taskcell_engine.state import Failure, Ports, RunRecord
from taskcell_engine.step_runner import with_retries
from taskcell_engine.surroundings import Surroundings
from taskcell_engine.workflow import Role

Result = TypeVar("Result")


class SubNodeType(NodeType):
    """A type of node that is never a step of its own."""

    async def execute(self, run: NodeRun) -> Outputs:
        raise NodeError("This node takes no items")


@dataclass
class SubRun(NodeRun):
    """A sub-node's run. Its one input item is the one that `parent` is working on."""

    parent: NodeRun
    variables: Mapping[str, object]

    async def evaluate(
        self,
        tree: JsonObject,
        *,
        variables: Mapping[str, object] | None = None,
        only: int | None = None,
    ) -> Parameters:
        return await super().evaluate(tree, variables={**self.variables, **(variables or {})})


@dataclass
class _ItemView(Surroundings):
    """Shows other nodes as they look from one item of the parent."""

    parent: Surroundings = field(kw_only=True)
    index: int = field(kw_only=True)

    def locate(self, node: str, output: int | None = None, run: int | None = None) -> Source:
        return self.parent.locate(node, output, run)

    def ancestors(self, node: str) -> Sequence[Match]:
        return [self.parent.ancestors(node)[self.index]]


@dataclass(frozen=True)
class Attached:
    """A sub-node at work for the item at `index` of its parent."""

    parent: NodeRun
    prepared: Prepared
    role: Role
    index: int

    @staticmethod
    def to(parent: NodeRun, role: Role, index: int) -> "list[Attached]":
        return [Attached(parent, each, role, index) for each in parent.sub_nodes.get(role, ())]

    @property
    def name(self) -> str:
        return self.prepared.node.name

    async def open(
        self, record: RunRecord | None = None, variables: Mapping[str, object] | None = None
    ) -> SubRun:
        """Evaluate its parameters. What its scripts print and use goes into `record`."""
        parent, record = self.parent, record or RunRecord()
        # The parent decides what comes of an error.
        node = replace(self.prepared.node, on_error="stopWorkflow")
        items = [parent.items[self.index].linked(0)]

        def log(line: str) -> None:
            record.logs.append(line)
            parent.view.log(line)

        view = _ItemView(
            parent.view.scene,
            node,
            items,
            parent.view.source,
            parent.view.run_index,
            log,
            cells=record.cells,
            parent=parent.view,
            index=self.index,
        )
        return SubRun(
            node,
            [items],
            parent.sources,
            view,
            await evaluate(self.prepared.evaluated, items, view, variables=variables),
            parent.warn,
            parent.call_workflow,
            self.prepared.sub_nodes,
            parent.spend_on,
            parent,
            variables or {},
        )

    async def run(
        self,
        asked: JsonObject,
        work: Callable[[SubRun], Awaitable[Result]],
        shown: Callable[[Result], list[JsonObject]],
    ) -> Result:
        """Do one piece of work, with the node's retries, and add it to the run data."""
        record = RunRecord()
        try:
            return await self.perform(record, asked, lambda: self.tried(record, work), shown)
        finally:
            self.keep(record)

    async def perform(
        self,
        record: RunRecord,
        asked: JsonObject,
        work: Callable[[], Awaitable[Result]],
        shown: Callable[[Result], list[JsonObject]],
    ) -> Result:
        """Count a run towards the limits, and fill in `record` however it ends."""
        await self.parent.spend_on(self.name)
        record.start_time, began = int(time.time() * 1000), time.perf_counter()
        record.source = [Source(self.parent.node.name, 0, self.parent.view.run_index)]
        record.input_override, record.execution_status = self._ports([asked]), "canceled"
        try:
            result = await work()
        except NodeError as error:
            error.item_index = self.index
            record.error, record.execution_status = Failure.of(error, self.name), "error"
            raise
        finally:
            record.execution_time = round((time.perf_counter() - began) * 1000, 3)
        record.data, record.execution_status = self._ports(shown(result)), "success"
        return result

    async def tried(
        self,
        record: RunRecord,
        work: Callable[[SubRun], Awaitable[Result]],
        variables: Mapping[str, object] | None = None,
    ) -> Result:
        """Do the work as often as the node's Retry On Fail says."""

        async def attempt() -> Result:
            run = await self.open(record, variables)
            try:
                return await work(run)
            except (NodeError, EngineFault):
                raise
            except Exception as error:
                raise NodeError.of(error) from error
            finally:
                for warning in run.parameters.warnings:
                    run.warn(f"In '{self.name}': {warning}")

        return await with_retries(attempt, self.prepared.node, record, self.parent.services.clock)

    def keep(self, record: RunRecord) -> None:
        """Add a run to the run data, if it ever began."""
        if record.start_time:
            self.parent.view.scene.execution.data.add_sub_run(self.name, record)

    def _ports(self, data: list[JsonObject]) -> Ports:
        ports = Ports()
        setattr(ports, self.role, [[Item(json) for json in data]])
        return ports
