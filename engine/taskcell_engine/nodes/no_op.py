"""No Operation: passes its items on."""

from taskcell_engine.node import NodeRun, NodeType, Outputs


class NoOp(NodeType):
    name = "n8n-nodes-base.noOp"
    any_json = True

    async def execute(self, run: NodeRun) -> Outputs:
        return [run.items]


NODE = NoOp()
