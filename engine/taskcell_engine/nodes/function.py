"""Function: the Code node's forerunner, which runs JavaScript once for all items."""

from taskcell_engine.node import Item, Node, NodeError, NodeRun, NodeType, Outputs, Schema, Verbatim
from taskcell_engine.scripts import mentions_static_data


class Function(NodeType):
    name = "n8n-nodes-base.function"
    per_item = False
    any_json = True
    # What an export that leaves the script out stands for.
    default_code = "items.forEach(({ json }) => (json.myNewField = 1)); return items"

    def parameters(self, node: Node) -> Schema:
        return {"functionCode": Verbatim(self.default_code), "notice": Verbatim()}

    def uses_static_data(self, node: Node) -> bool:
        return mentions_static_data(node.parameters["functionCode"])

    async def execute(self, run: NodeRun) -> Outputs:
        try:
            # As a bare value, because the Code node's rules for results do not apply.
            output = await run.script(wrapped(run, "$runFunction"), run.items, mode="value")
            return [run.decode_items(output)]
        except NodeError as error:
            if not run.continue_on_fail:
                raise
            return [[Item({"error": error.message})]]


def wrapped(run: NodeRun, entry: str) -> str:
    """Hands the code to an entry of the cell's realm/nodes/lazy/function.js, on its own lines."""
    code, catches = run.node.parameters["functionCode"], str(run.continue_on_fail).lower()
    return f"return {entry}(async function () {{{code}\n}}, {catches})"


NODE = Function()
