"""Code Tool: a JavaScript or Python script in a cell, which gets the model's input as `query`."""

from taskcell import codec
from taskcell_engine.ai import json_schema
from taskcell_engine.ai.messages import Offer
from taskcell_engine.ai.sub_nodes import SubRun
from taskcell_engine.ai.tools import ONE_TEXT, ToolResult, ToolType, item_of_call, offer_of
from taskcell_engine.expressions import js
from taskcell_engine.node import Choice, JsonObject, Node, NodeError, NodeRun, Schema, Verbatim
from taskcell_engine.scripts import mentions_static_data

ARGUMENT_PARAMETERS = {"specifyInputSchema": False, **json_schema.parameters({"some_input": ""})}


class CodeTool(ToolType):
    name = "@n8n/n8n-nodes-langchain.toolCode"
    versions = (1, 1.1, 1.2, 1.3)

    def parameters(self, node: Node) -> Schema:
        return {
            "name": "" if node.version < 1.2 else Verbatim(),
            "description": "",
            "language": Choice("javaScript", "python", "pythonNative"),
            "jsCode": Verbatim("return query.toUpperCase()"),
            "pythonCode": Verbatim("return _query.upper()"),
            **ARGUMENT_PARAMETERS,
        }

    def uses_static_data(self, node: Node) -> bool:
        return mentions_static_data(node.parameters["jsCode"], node.parameters["pythonCode"])

    def offer(self, run: SubRun) -> Offer:
        return offer_of(run, "description", declared_arguments(run, run.version >= 1.3))

    async def call(self, run: SubRun, arguments: JsonObject) -> ToolResult:
        python = run.param("language") != "javaScript"
        output = await run.script(
            run.node.parameters["pythonCode" if python else "jsCode"].removeprefix("="),
            [item_of_call(run, arguments)],
            language="python" if python else "javascript",
            mode="value",
            variables={"query": query_of(run, arguments)},
        )
        if (value := codec.decode(output)) is None:
            raise NodeError("The tool's code returned nothing")
        return ToolResult.of_text(js.as_text(value))


def declared_arguments(run: NodeRun, all_required: bool) -> JsonObject:
    """The schema that `ARGUMENT_PARAMETERS` give."""
    if js.truthy(run.param("specifyInputSchema")):
        return json_schema.read_schema(run, all_required=all_required)
    return ONE_TEXT


def query_of(run: NodeRun, arguments: JsonObject) -> js.Value:
    return arguments if js.truthy(run.param("specifyInputSchema")) else arguments.get("input", "")


NODE = CodeTool()
