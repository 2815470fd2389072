"""Execute Workflow Trigger: where a sub-workflow starts. It can keep only the declared fields."""

from taskcell_engine.expressions import js
from taskcell_engine.node import (
    Choice,
    Group,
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
        if run.version == 1 or run.param("inputSource") == "passthrough":
            return [run.items]
        names = _declared_fields(run)
        return [[item.with_json({n: item.json.get(n) for n in names}) for item in run.items]]


def _declared_fields(run: NodeRun) -> list[str]:
    if run.param("inputSource") == "workflowInputs":
        return js.ordered_keys({row["name"]: None for row in run.param("workflowInputs.values")})
    example = run.param("jsonExample")
    try:
        example = js.parse_json(example) if isinstance(example, str) else example
    except ValueError as error:
        raise NodeError(f"The JSON example is not valid JSON: {error}") from error
    if not isinstance(example, dict):
        raise NodeError("The JSON example must be an object")
    return js.ordered_keys(example)


NODE = ExecuteWorkflowTrigger()
