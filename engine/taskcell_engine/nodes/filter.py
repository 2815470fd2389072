"""Filter: keeps the items that meet its conditions."""

from taskcell_engine.node import Node, NodeRun, Outputs
from taskcell_engine.nodes.if_ import If


class Filter(If):
    name = "n8n-nodes-base.filter"
    joiner = ("combineConditions", "AND", "OR")

    def outputs(self, node: Node) -> int:
        return 1

    async def execute(self, run: NodeRun) -> Outputs:
        kept, discarded = await super().execute(run)
        # The run's record shows what was discarded, unless the error output takes that place.
        return [kept] if run.has_error_output else [kept, discarded]


NODE = Filter()
