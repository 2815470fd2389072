"""Runs one node on one step's input: pins, Execute Once, expressions, retries."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from functools import partial
from typing import TypeVar

from taskcell_engine import old_order, outcome
from taskcell_engine.aside import aside
from taskcell_engine.errors import EngineFault, Halt, NodeError
from taskcell_engine.expressions import evaluate
from taskcell_engine.items import Item, Outputs
from taskcell_engine.node import NodeRun, NodeType
from taskcell_engine.plan import Prepared
from taskcell_engine.services import Clock
from taskcell_engine.state import CallWorkflow, Hint, RunRecord, Step
from taskcell_engine.surroundings import Scene, Surroundings
from taskcell_engine.waiting import CallsInOrder
from taskcell_engine.workflow import Node, Retry

MAX_WARNINGS = 50

_ONE_TRY = Retry(1, 0)
# Input of this size, in items or in bytes of files, keeps a node busy for several milliseconds.
_MANY_ITEMS, _MANY_BYTES = 1000, 2**18

Result = TypeVar("Result")


@dataclass
class StepRunner:
    """One step being carried out. Warnings and the number of tries go into `record`."""

    scene: Scene
    prepared: Prepared
    step: Step
    record: RunRecord
    log: Callable[[str], None]
    call_workflow: CallWorkflow
    spend_on: Callable[[str], Awaitable[None]]
    inputs: Outputs = field(init=False)

    def __post_init__(self) -> None:
        self.inputs = self.step.linked_inputs()

    async def outputs(self) -> Outputs | None:
        """What the node puts out, or None if it leaves no run. Raises its last try's error."""
        return await (aside(self._outputs()) if self._is_heavy_computing() else self._outputs())

    def _is_heavy_computing(self) -> bool:
        """Any other node may use sockets or the store, which belong to the main loop."""
        kind, inputs = self.prepared.type, self.inputs
        files = (f for items in inputs for i in items if i.binary for f in i.binary.values())
        return (
            (sum(map(len, inputs)) >= _MANY_ITEMS or sum(f.size or 0 for f in files) >= _MANY_BYTES)
            and kind is not None
            and type(kind).__module__.startswith("taskcell_engine.nodes.")
            and not (kind.has_effects(self.prepared.node) or isinstance(kind, CallsInOrder))
        )

    async def _outputs(self) -> Outputs | None:
        node = self.prepared.node
        pinned = self.scene.execution.data.result_data.pin_data.get(node.name)
        outputs: Outputs | None
        if pinned is not None and not node.disabled:
            # As in n8n, pinned items keep the links that an earlier run gave them.
            runs = self.scene.execution.data.result_data.run_data.get(node.name)
            outputs = [runs[-1].output(0) if runs and pinned else pinned]
        else:
            outputs = self.inputs[:1] if node.disabled else await self._with_retries()
            if outputs is not None:
                outputs = outcome.route_errors(self.prepared, self.inputs, outputs)
        if outputs:
            outputs = outcome.link_automatically(self.inputs, outputs)
        return outcome.ensure_output(self.inputs, outputs) if node.always_output_data else outputs

    @property
    def main_input(self) -> int:
        """The input whose items expressions and scripts see."""
        if not self.scene.workflow.depth_first:
            return old_order.main_input(self.scene.workflow, self.step)
        return next((index for index, items in enumerate(self.inputs) if items), 0)

    async def _with_retries(self) -> Outputs | None:
        node_type, main = self.prepared.type, self.main_input
        if node_type is None or not self.inputs[main]:
            return None
        attempt, clock = partial(self._try, node_type, main), self.scene.services.clock
        return await with_retries(
            attempt, self.prepared.node, self.record, clock, outcome.wants_retry
        )

    async def _try(self, node_type: NodeType, main: int) -> Outputs | None:
        try:
            run = await self._make_run(node_type, main)
            if not node_type.any_json:
                run.require_objects()
            try:
                return _checked(await node_type.execute(run))
            finally:
                for warning in run.parameters.warnings:
                    self._warn(warning)
        except (NodeError, EngineFault):
            raise
        except Exception as error:
            raise NodeError.of(error) from error

    async def _make_run(self, node_type: NodeType, main: int) -> NodeRun:
        node, sources = self.prepared.node, self.step.source.main
        view = Surroundings(
            self.scene,
            node,
            self.inputs[main],
            sources[main] if sources else None,
            self.scene.execution.data.run_count(node.name),
            self.log,
            cells=self.record.cells,
        )
        only = 0 if node.execute_once or not node_type.per_item else None
        parameters = await evaluate(self.prepared.tree, view.items, view, only=only)
        inputs = [items[:1] for items in self.inputs] if node.execute_once else self.inputs[:]
        inputs += [[] for _ in range(self.prepared.inputs - len(inputs))]
        return NodeRun(
            node,
            inputs,
            sources,
            view,
            parameters,
            self._warn,
            self.call_workflow,
            self.prepared.sub_nodes,
            self.spend_on,
        )

    def _warn(self, message: str) -> None:
        hint, hints = Hint(message=message), self.record.hints
        if len(hints) < MAX_WARNINGS and hint not in hints:
            hints.append(hint)


async def with_retries(
    attempt: Callable[[], Awaitable[Result]],
    node: Node,
    record: RunRecord,
    clock: Clock,
    wants_retry: Callable[[Result], bool] = lambda _: False,
) -> Result:
    """Try as often as the node's Retry On Fail says. Raises the last try's error."""
    retry = node.retry.clamped() if node.retry else _ONE_TRY
    while record.tries < retry.tries:
        try:
            result = await attempt()
        except Halt:
            raise
        except NodeError as error:
            record.failed_tries.append(error.message)
        else:
            if not wants_retry(result):
                return result
        await clock.sleep(retry.pause_ms / 1000)
        record.tries += 1
    return await attempt()


def _checked(outputs: Outputs | None) -> Outputs | None:
    """Catch the mistakes that plug-ins are likely to make, before they are stored."""
    for items in outputs or ():
        if not isinstance(items, list) or not set(map(type, items)) <= {Item}:
            raise NodeError("The node must return a list that holds a list of Item for each output")
    return outputs
