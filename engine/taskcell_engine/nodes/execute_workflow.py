"""Execute Workflow: runs a sub-workflow, and puts out what its last node gave."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import zip_longest

import msgspec

from taskcell_engine.errors import WorkflowError
from taskcell_engine.expressions import js
from taskcell_engine.items import Pairing
from taskcell_engine.lineage import Lineage, Match
from taskcell_engine.loader import parse_workflow
from taskcell_engine.node import (
    Choice,
    Group,
    Item,
    Node,
    NodeError,
    NodeRun,
    Outputs,
    Schema,
    Source,
    Verbatim,
)
from taskcell_engine.nodes import execute_workflow_trigger
from taskcell_engine.nodes._workflow_inputs import with_workflow_inputs
from taskcell_engine.state import Execution
from taskcell_engine.waiting import CallsInOrder
from taskcell_engine.workflow import Workflow


class ExecuteWorkflow(CallsInOrder):
    name = "n8n-nodes-base.executeWorkflow"
    versions = (1, 1.1, 1.2, 1.3, 1.4)

    def parameters(self, node: Node) -> Schema:
        return {
            "operation": Verbatim(),
            # A workflow may not read the host's files, so `localFile` is left out.
            "source": Choice("database", "parameter"),
            "workflowId": "",
            "workflowJson": "",
            "workflowInputs": Group(
                mappingMode=Choice("defineBelow"),
                value=None,
                schema=Verbatim([]),
                matchingColumns=Verbatim(),
                attemptToConvertTypes=False,
                convertFieldsToString=False,
            ),
            "mode": Choice("once", "each"),
            "options": Group(waitForSubWorkflow=True),
        }

    def refusals(self, node: Node) -> list[str]:
        by_id = node.parameters["source"] == "database"
        is_blank = by_id and not workflow_id(node.parameters["workflowId"])
        return ["'workflowId' is required"] if is_blank else []

    async def execute(self, run: NodeRun) -> Outputs:
        items = await with_workflow_inputs(run)
        if run.param("mode") == "each":
            return await _call_for_each(run, items)
        try:
            return await _call(run, items, 0)
        except NodeError as error:
            if not run.continue_on_fail:
                raise
            return [[Item({"error": error.message}, paired=tuple(range(len(items))))]]


def workflow_id(selector: object) -> str:
    """The id in a `workflowId` parameter, which newer versions wrap in an object."""
    return js.to_string(selector.get("value", "") if isinstance(selector, dict) else selector)


async def _call_for_each(run: NodeRun, items: list[Item]) -> Outputs:
    results = []
    for index, item in enumerate(items):
        results.append(await _call_for_one(run, item, index))
        if run.view.scene.execution.data.wait_till:
            return [items]
    return _joined(results)


async def _call_for_one(run: NodeRun, item: Item, index: int) -> Outputs:
    try:
        outputs = await _call(run, [item], index)
    except NodeError as error:
        return [[run.failed(error, index)]]
    return [[result.linked(index) for result in results] for results in outputs]


async def _call(run: NodeRun, items: list[Item], index: int) -> Outputs:
    apart = not run.param("options.waitForSubWorkflow", index)
    earlier = None if apart else run.view.scene.execution.data.execution_data.next_call
    workflow = earlier.workflow if earlier else find_workflow(run, index)
    execution = await run.call_workflow(
        workflow, _as_sent(run, workflow, items, index), apart=apart
    )
    error = execution.data.result_data.error
    if apart:
        if error:
            run.warn(f"The sub-workflow did not finish: {error.message}")
        return [items]
    if error:
        place = f"In '{error.node_name}' of" if error.node_name else "In"
        description = f"{place} the sub-workflow '{workflow.name or workflow.id}'"
        raise NodeError(error.message, description=description, type=error.name)
    if execution.data.wait_till:
        run.wait_until(execution.data.wait_till)
        return [items]
    return _results(workflow, execution, len(items))


def _as_sent(run: NodeRun, workflow: Workflow, items: list[Item], first: int) -> list[Item]:
    if not any(map(execute_workflow_trigger.declares_inputs, workflow.nodes.values())):
        return items

    def marked(index: int, item: Item) -> Item:
        values = run.param("workflowInputs.value", index) or {}
        names = [name for name, value in values.items() if value is js.UNDEFINED]
        mark = {execute_workflow_trigger.LEFT_OUT: names}
        return item.with_json({**item.json, **mark}) if names else item

    return [marked(index, item) for index, item in enumerate(items, first)]


def find_workflow(run: NodeRun, index: int) -> Workflow:
    caller = run.view.scene.workflow
    try:
        if run.param("source") == "parameter":
            written = run.param("workflowJson", index)
            data = written.encode() if isinstance(written, str) else msgspec.json.encode(written)
            # Under an id of its own choosing it could get into another workflow's cells.
            return replace(parse_workflow(data), id=caller.id)
        wanted = workflow_id(run.param("workflowId", index))
        found = run.services.find_workflow(wanted)
    except WorkflowError as error:
        raise NodeError(f"The sub-workflow cannot be loaded: {error}") from error
    if found is None and wanted != caller.id:
        raise NodeError(f"No workflow has the id '{wanted}'. Put its file in --workflows DIR")
    return found or caller


def _results(workflow: Workflow, execution: Execution, count: int) -> Outputs:
    """The last node's items, each linked to the item of ours that it descends from."""
    result = execution.data.result_data
    if (last := result.last_node_executed) is None:
        return [[]]
    start, lineage = next(iter(result.run_data)), Lineage(result.run_data)
    runs = list(enumerate(result.run_data[last]))
    results = []
    for number, record in runs if _returns_all_runs(workflow.nodes[start]) else runs[-1:]:
        outputs = []
        for output, items in enumerate(record.data.main if record.data else []):
            ancestors = lineage.ancestors(Source(last, output, number), start)
            outputs.append(_relinked(items or [], ancestors, count))
        results.append(outputs)
    return _joined(results)


def _returns_all_runs(start: Node) -> bool:
    return start.type == execute_workflow_trigger.NODE.name and (
        start.version >= 1.2 or start.parameters.get("returnOutput") == "allRuns"
    )


def _relinked(items: list[Item], ancestors: Sequence[Match], count: int) -> list[Item]:
    everything = tuple(range(count))

    def origin(index: int, item: Item, ancestor: Match) -> Pairing:
        if isinstance(ancestor, Item):
            return ancestor.links[0].item
        # Workflows rely on n8n's guess where the chain is ambiguous or broken: the same position.
        if item.paired is None:
            return index if len(items) == count else everything
        return index if index < count else item.paired

    pairs = enumerate(zip(items, ancestors, strict=True))
    return [item.linked(origin(index, item, ancestor)) for index, (item, ancestor) in pairs]


def _joined(several: list[Outputs]) -> Outputs:
    return [
        [item for items in same_output for item in items or ()]
        for same_output in zip_longest(*several)
    ]


NODE = ExecuteWorkflow()
