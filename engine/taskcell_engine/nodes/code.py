"""Code: runs a JavaScript or Python script in a cell."""

from taskcell_engine.errors import ScriptError
from taskcell_engine.node import Choice, Item, Node, NodeRun, NodeType, Outputs, Schema, Verbatim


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

    async def execute(self, run: NodeRun) -> Outputs:
        python = run.param("language") in ("python", "pythonNative")
        each = run.param("mode") == "runOnceForEachItem"
        try:
            output = await run.script(
                run.node.parameters["pythonCode" if python else "jsCode"],
                run.items,
                language="python" if python else "javascript",
                mode="each_item" if each else "all_items",
                continue_on_error=each and run.continue_on_fail,
            )
        except ScriptError as error:
            if each or not (error.threw and run.continue_on_fail):
                raise
            return [[Item({"error": error.message})]]
        return [run.decode_items(output)]


NODE = Code()
