"""Runs one node on one step's input: pins, Execute Once, expressions, retries."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

from taskcell_engine import old_order, outcome
from taskcell_engine.errors import EngineFault, NodeError
from taskcell_engine.expressions import evaluate
from taskcell_engine.items import Item, Outputs, as_input
from taskcell_engine.node import NodeRun, NodeType
from taskcell_engine.plan import Prepared
from taskcell_engine.state import Execution, Hint, RunRecord, Step
from taskcell_engine.surroundings import Scene, Surroundings
from taskcell_engine.workflow import Retry, Workflow

MAX_WARNINGS = 50

_ONE_TRY = Retry(1, 0)


@dataclass
class StepRunner:
    """One step being carried out. Warnings and the number of tries go into `record`."""

    scene: Scene
    prepared: Prepared
    step: Step
    record: RunRecord
    log: Callable[[str], None]
    call_workflow: Callable[[Workflow, list[Item]], Awaitable[Execution]]
    inputs: Outputs = field(init=False)

    def __post_init__(self) -> None:
        self.inputs = [as_input(items or [], n) for n, items in enumerate(self.step.data.main)]

    async def outputs(self) -> Outputs | None:
        """What the node puts out, or None if it leaves no run. Raises its last try's error."""
        node = self.prepared.node
        pinned = self.scene.execution.data.result_data.pin_data.get(node.name)
        outputs: Outputs | None
        if pinned is not None and not node.disabled:
            outputs = [pinned]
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
        retry = self.prepared.node.retry.clamped() if self.prepared.node.retry else _ONE_TRY
        while self.record.tries < retry.tries:
            try:
                outputs = await self._try(node_type, main)
            except NodeError:
                pass
            else:
                if not outcome.wants_retry(outputs):
                    return outputs
            await self.scene.services.clock.sleep(retry.pause_ms / 1000)
            self.record.tries += 1
        return await self._try(node_type, main)

    async def _try(self, node_type: NodeType, main: int) -> Outputs | None:
        try:
            run = await self._make_run(node_type, main)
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
        )
        only = 0 if node.execute_once or not node_type.per_item else None
        parameters = await evaluate(self.prepared.evaluated, view.items, view, only=only)
        inputs = [items[:1] for items in self.inputs] if node.execute_once else self.inputs[:]
        inputs += [[] for _ in range(self.prepared.inputs - len(inputs))]
        return NodeRun(node, inputs, sources, view, parameters, self._warn, self.call_workflow)

    def _warn(self, message: str) -> None:
        hint, hints = Hint(message=message), self.record.hints
        if len(hints) < MAX_WARNINGS and hint not in hints:
            hints.append(hint)


def _checked(outputs: Outputs | None) -> Outputs | None:
    """Catch the mistakes that plug-ins are likely to make, before they are stored."""
    for items in outputs or ():
        if not isinstance(items, list) or not set(map(type, items)) <= {Item}:
            raise NodeError("The node must return a list that holds a list of Item for each output")
    return outputs
