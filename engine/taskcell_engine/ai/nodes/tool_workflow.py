"""Call Workflow Tool: runs a sub-workflow, and gives the model what its last node put out."""

from collections.abc import Callable
from dataclasses import replace

from taskcell_engine import js_json
from taskcell_engine.ai import from_ai
from taskcell_engine.ai.messages import Offer
from taskcell_engine.ai.nodes.tool_code import ARGUMENT_PARAMETERS, declared_arguments, query_of
from taskcell_engine.ai.sub_nodes import SubRun
from taskcell_engine.ai.tools import ONE_TEXT, ToolResult, ToolType, item_of_call, offer_of
from taskcell_engine.expressions import js
from taskcell_engine.node import Item, JsonObject, Node, NodeError, Schema, Verbatim
from taskcell_engine.nodes import _convert, _paths, execute_workflow
from taskcell_engine.nodes._workflow_inputs import with_workflow_inputs
from taskcell_engine.nodes.set.fields import TYPED_FIELDS

_CONVERTERS: dict[str, Callable[[js.Value], js.Value]] = {
    **{f"{kind}Value": convert for kind, convert in _convert.BY_TYPE.items()},
    "objectValue": lambda value: js_json.parse(value) if isinstance(value, str) else value,
}


class CallWorkflowTool(ToolType):
    name = "@n8n/n8n-nodes-langchain.toolWorkflow"
    versions = (1, 1.1, 1.2, 1.3, 2, 2.1, 2.2)
    described_by = ("name", "description", *ARGUMENT_PARAMETERS)

    def parameters(self, node: Node) -> Schema:
        calling = execute_workflow.NODE.parameters(node)
        schema = {name: calling[name] for name in ("source", "workflowId", "workflowJson")}
        schema |= {"name": "" if node.version < 2.2 else Verbatim(), "description": ""}
        if node.version >= 2:
            return {**schema, "workflowInputs": calling["workflowInputs"]}
        # n8n gives the whole item, whatever `responsePropertyName` says.
        return {**schema, **TYPED_FIELDS, **ARGUMENT_PARAMETERS, "responsePropertyName": Verbatim()}

    def refusals(self, node: Node) -> list[str]:
        if refusals := super().refusals(node):
            return refusals
        if from_ai.is_in(node.parameters["workflowJson"]):
            return ["$fromAI in 'workflowJson' would let the model write a workflow"]
        return []

    def offer(self, run: SubRun) -> Offer:
        if run.version < 2:
            return offer_of(run, "description", declared_arguments(run, all_required=False))
        schema = from_ai.schema_of(run.node.parameters)
        return offer_of(run, "description", schema if schema["properties"] else ONE_TEXT)

    async def call(self, run: SubRun, arguments: JsonObject) -> ToolResult:
        workflow = execute_workflow.find_workflow(run, 0)
        execution = await run.call_workflow(workflow, await _input(run, arguments))
        if error := execution.data.result_data.error:
            raise NodeError(error.message, type=error.name)
        if execution.data.wait_till:
            raise NodeError("The sub-workflow has to wait, which a tool cannot do")
        last = execution.data.last_run
        if not (items := [item.json for item in last.output(0)] if last else []):
            raise NodeError("The sub-workflow put out no item")
        if run.version > 2:
            return ToolResult.of_items(items, 2)
        return ToolResult(items[:1], js.stringify(items[0], 2))


async def _input(run: SubRun, arguments: JsonObject) -> list[Item]:
    if run.version < 2:
        fields = {"query": query_of(run, arguments)}
        for row in run.param("fields.values"):
            value = row[row["type"]]
            typed = None if js.is_nullish(value) else _CONVERTERS[row["type"]](value)
            _paths.put(fields, js.to_string(row["name"]), js.to_json(typed))
        return [Item(fields)]
    declared = from_ai.VARIABLE in js.stringify(run.node.parameters)
    if run.parent.version >= 3 and run.node.parameters["workflowInputs"].get("schema"):
        item = Item(item_of_call(run, arguments).json)
    else:
        item = Item({"query": arguments if declared else arguments.get("input", "")})
    return await with_workflow_inputs(replace(run, inputs=[[item]]))


NODE = CallWorkflowTool()
