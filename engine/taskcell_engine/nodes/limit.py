"""Limit: keeps the first or last few items."""

import math

from taskcell_engine.expressions import js
from taskcell_engine.node import Choice, Item, Node, NodeRun, NodeType, Outputs, Schema
from taskcell_engine.nodes._parameters import chosen

ENDS = ("firstItems", "lastItems")
PARAMETERS: Schema = {"maxItems": 1, "keep": Choice(*ENDS)}


class Limit(NodeType):
    name = "n8n-nodes-base.limit"
    per_item = False
    any_json = True

    def parameters(self, node: Node) -> Schema:
        return PARAMETERS

    async def execute(self, run: NodeRun) -> Outputs:
        return [limit(run)]


def limit(run: NodeRun) -> list[Item]:
    items, most = run.items, run.param("maxItems")
    count = js.to_double(most)
    if most is js.UNDEFINED or count > len(items):
        return items
    if chosen(run, "keep", ENDS) == "firstItems":
        return items[: _position(count, len(items))]
    return items[_position(len(items) - count, len(items)) :]


def _position(number: float, length: int) -> int:
    """A number as JavaScript's `slice` reads it."""
    return 0 if math.isnan(number) else int(max(-length, min(number, length)))


NODE = Limit()
