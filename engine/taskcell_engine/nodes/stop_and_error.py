"""Stop and Error: fails with the author's own message."""

from taskcell_engine.expressions import js
from taskcell_engine.js_json import json_parameter
from taskcell_engine.node import Choice, Node, NodeError, NodeRun, NodeType, Outputs, Schema


class StopAndError(NodeType):
    name = "n8n-nodes-base.stopAndError"
    per_item = False
    any_json = True

    def parameters(self, node: Node) -> Schema:
        return {
            "errorType": Choice("errorMessage", "errorObject"),
            "errorMessage": "",
            "errorObject": "",
        }

    def refusals(self, node: Node) -> list[str]:
        name = node.parameters["errorType"]
        return [f"'{name}' is required"] if node.parameters.get(name) == "" else []

    async def execute(self, run: NodeRun) -> Outputs:
        if run.param("errorType") == "errorMessage":
            raise NodeError(js.to_string(run.param("errorMessage")) or "The workflow was stopped")
        error = json_parameter(run.param("errorObject"), "The error object")
        fields = error if isinstance(error, dict) else {}
        texts = {key: text for key, text in fields.items() if text and isinstance(text, str)}
        message = texts.get("message") or texts.get("description") or texts.get("error")
        raise NodeError(
            message or f"Error: {js.stringify(error)}",
            description=texts.get("description"),
            type=texts.get("type"),
        )


NODE = StopAndError()
