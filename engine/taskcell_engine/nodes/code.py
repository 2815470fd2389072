"""Code: runs a JavaScript or Python script in a cell."""

from taskcell_engine.errors import ScriptError
from taskcell_engine.node import (
    Choice,
    Item,
    JsonObject,
    Node,
    NodeRun,
    NodeType,
    Outputs,
    Schema,
    Verbatim,
)
from taskcell_engine.scripts import mentions_static_data


class Code(NodeType):
    name = "n8n-nodes-base.code"
    versions = (1, 2)
    per_item = False

    def parameters(self, node: Node) -> Schema:
        return {
            "mode": Choice("runOnceForAllItems", "runOnceForEachItem"),
            "language": Choice("javaScript", "javascript", "python", "pythonNative"),
            "jsCode": Verbatim(""),
            "pythonCode": Verbatim(""),
        }

    def uses_static_data(self, node: Node) -> bool:
        return mentions_static_data(node.parameters["jsCode"], node.parameters["pythonCode"])

    async def execute(self, run: NodeRun) -> Outputs:
        each = run.param("mode") == "runOnceForEachItem"
        static_data = {scope: dict(run.static_data(scope)) for scope in ("global", "node")}
        try:
            items = run.decode_items(await _run_script(run, each))
        except ScriptError as error:
            if error.threw and run.continue_on_fail:
                failed = Item({"error": error.message})
                return [[failed.linked(item.paired) for item in run.items] if each else [failed]]
            if error.threw:
                _restore(run, static_data)
            raise
        return [items]


async def _run_script(run: NodeRun, each: bool) -> bytes:
    python = run.param("language") in ("python", "pythonNative")
    return await run.script(
        # Code is never an expression, but some exports still mark it as one.
        run.node.parameters["pythonCode" if python else "jsCode"].removeprefix("="),
        run.items,
        language="python" if python else "javascript",
        mode="each_item" if each else "all_items",
        continue_on_error=each and run.continue_on_fail,
    )


def _restore(run: NodeRun, static_data: dict[str, JsonObject]) -> None:
    """A script whose error fails its node leaves no trace in the static data."""
    for scope, data in static_data.items():
        run.static_data(scope).clear()
        run.static_data(scope).update(data)


NODE = Code()
