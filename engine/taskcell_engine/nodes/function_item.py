"""Function Item: the Code node's forerunner, which runs JavaScript once for each item."""

from taskcell_engine.errors import ScriptError
from taskcell_engine.node import Node, NodeRun, NodeType, Outputs, Schema, Verbatim
from taskcell_engine.nodes.function import wrapped
from taskcell_engine.scripts import mentions_static_data

# What an export that leaves the script out stands for.
DEFAULT_CODE = "return { ...item, myNewField: 1 }"


class FunctionItem(NodeType):
    name = "n8n-nodes-base.functionItem"
    per_item = False

    def parameters(self, node: Node) -> Schema:
        return {"functionCode": Verbatim(DEFAULT_CODE), "notice": Verbatim()}

    def uses_static_data(self, node: Node) -> bool:
        return mentions_static_data(node.parameters["functionCode"])

    async def execute(self, run: NodeRun) -> Outputs:
        try:
            output = await run.script(
                wrapped(run, "$runFunctionItem"),
                run.items,
                mode="each_item",
                continue_on_error=run.continue_on_fail,
            )
        except ScriptError as error:
            if not (error.threw and run.continue_on_fail):
                raise
            # It did not compile, so it fails for every item.
            return [[run.failed(error, index) for index in range(len(run.items))]]
        return [run.decode_items(output)]


NODE = FunctionItem()
