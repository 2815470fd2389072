"""What scripts and expressions can see from one run of a node, as docs/host-calls.md describes.

It reads only a workflow and an execution in n8n's shape, so it serves n8n's own run data too.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field
from functools import cached_property, partial

import msgspec

from taskcell import InvalidInput, Limits, Result, TaskcellError
from taskcell_engine.aside import at_home
from taskcell_engine.binary import BinaryStore
from taskcell_engine.errors import EngineFault, ExpressionError, NodeError
from taskcell_engine.expressions.view import CONNECTED_OUTPUT
from taskcell_engine.host_calls import FOR_EXPRESSIONS, FOR_SCRIPTS, host_functions
from taskcell_engine.items import Item, JsonObject, Link, Source
from taskcell_engine.lineage import Lineage, Match, linked_to, spelled_out
from taskcell_engine.scripts import Language, Mode
from taskcell_engine.services import Services
from taskcell_engine.state import CellUsage, Execution, Ports, RunRecord
from taskcell_engine.workflow import Node, Workflow

_USUAL_LIMITS = Limits()


@dataclass
class Scene:
    """An execution, and what stays the same for all its node runs."""

    workflow: Workflow
    execution: Execution
    services: Services
    binaries: BinaryStore = field(default_factory=BinaryStore)
    # How many Execute Workflow nodes it is inside of.
    depth: int = 0

    @cached_property
    def lineage(self) -> Lineage:
        return Lineage(self.execution.data.result_data.run_data)

    async def before_effect(self) -> None:
        """Await this before reaching the outside world, in a node without `has_effects`."""
        await self.services.keeper.before_effect()


@dataclass
class Surroundings:
    """The view from a node that is running with `items`, which came from `source`."""

    scene: Scene
    node: Node
    items: Sequence[Item]
    source: Source | None
    run_index: int
    log: Callable[[str], None]
    # The place of `items[0]` at `source`, if the input comes in chunks.
    first_index: int = 0
    cells: CellUsage = field(default_factory=CellUsage)
    # Whether other nodes' items get links that stay true if a script returns them.
    relinks: bool = True

    @cached_property
    def context(self) -> JsonObject:
        """The `context` of a task."""
        workflow, execution, node = self.scene.workflow, self.scene.execution, self.node
        context: JsonObject = {
            "timezone": workflow.timezone,
            "workflow": {
                # n8n calls only published sub-workflows.
                "active": workflow.active or self.scene.depth > 0,
                "id": workflow.id,
                "name": workflow.name,
            },
            "execution": {
                "id": execution.id,
                "mode": "test" if execution.mode == "manual" else "production",
                "resumeUrl": self.scene.services.resume_url(execution),
            },
            "mode": execution.mode,
            "node": {
                "name": node.name,
                "id": node.id,
                "version": node.version,
                "webhookId": node.webhook_id,
            },
            "runIndex": self.run_index,
            "vars": {},
            "anyJson": True,
        }
        if self.source:
            context["prevNode"] = previous_node(self.source)
        return context

    def locate(self, node: str, output: int | None = None, run: int | None = None) -> Source:
        """An output of a finished run: by default the latest, and the one that leads here."""
        runs = self._finished_runs(node)
        run = len(runs) - 1 if run in (None, -1) else run
        if run is None or not 0 <= run < len(runs):
            raise ExpressionError(f"'{node}' has no run {run}: it has run {len(runs)} time(s)")
        if output is None or output == CONNECTED_OUTPUT:
            output = self._output_leading_here(node, required=output is not None)
        data = runs[run].data
        if data is None or not 0 <= output < len(data.main):
            raise ExpressionError(f"'{node}' has no output {output}")
        return Source(node, output, run)

    def node_items(
        self, node: str, output: int | None = None, run: int | None = None
    ) -> Sequence[Item]:
        """The items that another node gave, as they are stored."""
        source = self.locate(node, output, run)
        return self._finished_runs(node)[source.run].output(source.output)

    def linked_items(self, node: str, output: int | None, run: int | None) -> Sequence[Item]:
        """The same items, as a script or an expression gets them."""
        source = self.locate(node, output, run)
        items = self.node_items(node, output, run)
        if not self.relinks:
            return [spelled_out(item) for item in items]
        if self._is_input_in_order(source, len(items)):
            return [item.linked(Link(index)) for index, item in enumerate(items)]
        return linked_to(source, items)

    def ancestors(self, node: str) -> Sequence[Match]:
        """For each input item, its ancestor at `node` or the reason that it has none."""
        self._finished_runs(node)
        if self.source is None or node not in self.scene.workflow.upstream(self.node.name):
            raise self._unconnected(node)
        matches = self.scene.lineage.ancestors(self.source, node)
        missing = self.first_index + len(self.items) - len(matches)
        if missing <= 0:
            return matches
        # The old order runs a node whose parent gave nothing, with an item of no history.
        unmatched = NodeError(f"This item does not descend from '{node}'", type="TypeError")
        return [*matches, *[unmatched] * missing]

    def linked_ancestor(self, ancestor: Item, index: int) -> Item:
        """The ancestor of that input item, as a script or an expression gets it."""
        link = ancestor.links[0]
        if self.relinks or link.source is None:
            return ancestor.linked(Link(index))
        source = link.source
        return spelled_out(self.node_items(source.node, source.output, source.run)[link.item])

    def static_data(self, scope: str) -> JsonObject:
        """JSON that belongs to the workflow (`global`) or this `node`, not to one execution."""
        key = "global" if scope == "global" else f"node:{self.node.name}"
        return self.scene.execution.static_data.setdefault(key, {})

    def describe(self, node: str) -> JsonObject:
        """The answer to `workflow.node`."""
        from taskcell_engine.plan import prepare

        written = self._find(node)
        state = self.scene.execution.data
        runs = len(state.result_data.run_data.get(node, ()))
        return {
            "executed": runs > 0,
            "runIndex": runs - 1,
            "params": {**prepare(written).node.parameters, **written.parameters},
            "context": state.execution_data.context_data.get(f"node:{node}", {}),
        }

    async def run_script(
        self,
        code: str,
        items: Sequence[object],
        *,
        language: Language = "javascript",
        mode: Mode = "value",
        variables: Mapping[str, object] | None = None,
        continue_on_error: bool = False,
        limits: Limits | None = None,
        functions: Collection[str] = FOR_SCRIPTS,
    ) -> Result:
        """Run a script in a cell, with this context and the workflow's host functions."""
        context = {**self.context, "variables": variables} if variables else self.context
        try:
            task = self.scene.services.client.run(
                code,
                partial(msgspec.json.encode, items),
                language=language,
                mode=mode,
                isolation_key=self.scene.workflow.id,
                context=msgspec.json.encode(context),
                functions=host_functions(self, functions),
                limits=limits or _USUAL_LIMITS,
                on_log=self.log,
                continue_on_error=continue_on_error,
                # The engine guesses missing links itself, as it knows the whole input and output.
                leave_unpaired=True,
            )
            result = await at_home(task)
        except InvalidInput as error:
            raise NodeError(f"The script cannot be run: {error}") from error
        except TaskcellError as error:
            raise EngineFault(str(error)) from error
        self.cells.add(result.usage)
        if result.error and result.verdict.is_service_fault:
            raise EngineFault(result.error.message)
        return result

    async def run_javascript(
        self, code: str, items: Sequence[object], variables: Mapping[str, object] | None
    ) -> Result:
        view = copy(self)
        view.relinks = False
        return await view.run_script(code, items, variables=variables, functions=FOR_EXPRESSIONS)

    def _output_leading_here(self, node: str, *, required: bool) -> int:
        workflow, here = self.scene.workflow, self.node.name
        ways = workflow.upstream(here)
        if node == here:
            way = next((w for w in workflow.outgoing(here) if w.target in (here, *ways)), None)
        else:
            way = ways.get(node)
        if way is None and required and node not in self.scene.execution.data.result_data.pin_data:
            raise self._unconnected(node)
        return way.output if way else 0

    def _unconnected(self, node: str) -> ExpressionError:
        return ExpressionError(
            f"No connection leads from '{node}' to '{self.node.name}', so no item matches. "
            f"Connect them, or pick an item with $('{node}').first(), .last() or .all()[INDEX]"
        )

    def _is_input_in_order(self, source: Source, count: int) -> bool:
        """Whether each input item descends from the item in the same place at `source`.

        Links through the input then say as much, and keep the nodes in between within reach.
        """
        if self.source is None or count != len(self.items):
            return False
        matches = self.scene.lineage.ancestors(self.source, source.node)
        return len(matches) == count and all(
            isinstance(match, Item) and match.paired == Link(index, 0, source)
            for index, match in enumerate(matches)
        )

    def _find(self, node: str) -> Node:
        if node not in self.scene.workflow.nodes:
            raise ExpressionError(f"This workflow has no node named '{node}'")
        return self.scene.workflow.nodes[node]

    def _finished_runs(self, node: str) -> Sequence[RunRecord]:
        self._find(node)
        result = self.scene.execution.data.result_data
        if runs := result.run_data.get(node):
            return runs
        if node in result.pin_data:
            return [RunRecord(data=Ports(main=[result.pin_data[node]]))]
        raise ExpressionError(
            f"'{node}' has not run yet. Connect it before '{self.node.name}', "
            f"or test $('{node}').isExecuted first"
        )


def previous_node(source: Source) -> JsonObject:
    """The `prevNode` of a task's context."""
    return {"name": source.node, "outputIndex": source.output, "runIndex": source.run}
