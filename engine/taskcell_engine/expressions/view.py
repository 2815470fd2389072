"""What expressions need to know about the run around them."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Protocol

from taskcell_engine.errors import NodeError
from taskcell_engine.items import Item

if TYPE_CHECKING:
    from taskcell import Result

CONNECTED_OUTPUT = -1
"""The output that leads to the running node. Unlike None, it fails if none does."""


class RunView(Protocol):
    """One run of one node, in the terms of docs/host-calls.md."""

    @property
    def context(self) -> Mapping[str, Any]:
        """The context that the node's tasks get."""

    def node_items(self, node: str, output: int | None, run: int | None) -> Sequence[Item]:
        """The items that another node gave. Raises `ExpressionError`."""

    def ancestors(self, node: str) -> Sequence[Item | NodeError]:
        """Each input item's ancestor at a node, or why it has none. Raises `ExpressionError`."""

    async def run_javascript(
        self, code: str, items: Sequence[Item], variables: Mapping[str, Any]
    ) -> "Result":
        """Run a `value` task with the context, these variables and the workflow functions.

        `items` stand for the node's input, one for one. A failed task is returned, not raised.
        """
