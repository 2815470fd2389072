"""Filter: keeps the items that meet its conditions."""

from taskcell_engine.node import Node
from taskcell_engine.nodes.if_ import If


class Filter(If):
    name = "n8n-nodes-base.filter"
    joiner = ("combineConditions", "AND", "OR")

    def outputs(self, node: Node) -> int:
        """The run's record also holds the discarded items, where nothing can connect."""
        return 1


NODE = Filter()
