"""Execute Workflow Trigger: where a sub-workflow starts. It can keep only the declared fields."""

from taskcell_engine.expressions import js
from taskcell_engine.js_json import json_parameter
from taskcell_engine.node import (
    Choice,
    Group,
    JsonObject,
    Node,
    NodeError,
    NodeRun,
    NodeType,
    Outputs,
    Rows,
    Schema,
    Verbatim,
)

_EXAMPLE = '{"aField": "", "aNumber": 0, "thisFieldAcceptsAnyType": null, "anArray": []}'
# Under this key, a caller lists the inputs that it mapped to `undefined`. They do not become null.
LEFT_OUT = "$leftOut"


class ExecuteWorkflowTrigger(NodeType):
    name = "n8n-nodes-base.executeWorkflowTrigger"
    versions = (1, 1.1, 1.2)
    per_item = False
    trigger = True

    def parameters(self, node: Node) -> Schema:
        return {
            "events": Verbatim(),
            "inputSource": Choice("workflowInputs", "jsonExample", "passthrough"),
            "jsonExample": _EXAMPLE,
            "workflowInputs": Group(values=Rows(name="", type="string")),
            # Read by the caller.
            "returnOutput": Choice("lastRunOnly", "allRuns"),
        }

    def refusals(self, node: Node) -> list[str]:
        declares = node.version > 1 and node.parameters["inputSource"] == "workflowInputs"
        if declares and not node.parameters["workflowInputs"]["values"]:
            return ["it declares no input, so every item would be emptied"]
        return []

    async def execute(self, run: NodeRun) -> Outputs:
        if not declares_inputs(run.node):
            return [run.items]
        names = _declared_fields(run)
        return [[item.with_json(_picked(item.json, names)) for item in run.items]]


def declares_inputs(node: Node) -> bool:
    is_trigger = node.type == NODE.name and not node.disabled
    return is_trigger and node.version > 1 and node.parameters.get("inputSource") != "passthrough"


def _picked(data: JsonObject, names: list[str]) -> JsonObject:
    left_out = data[LEFT_OUT] if isinstance(data.get(LEFT_OUT), list) else ()
    return {name: data.get(name) for name in names if name in data or name not in left_out}


def _declared_fields(run: NodeRun) -> list[str]:
    if run.param("inputSource") == "workflowInputs":
        return js.ordered_keys({row["name"]: None for row in run.param("workflowInputs.values")})
    example = json_parameter(run.param("jsonExample"), "The JSON example")
    if not isinstance(example, dict):
        raise NodeError("The JSON example must be an object")
    return js.ordered_keys(example)


NODE = ExecuteWorkflowTrigger()
