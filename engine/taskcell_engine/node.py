"""The interface of a node. Built-in nodes and plug-ins import all they need from here."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping
from typing import ClassVar

from taskcell_engine.errors import NodeError
from taskcell_engine.items import Binary, Item, JsonObject, Link, Outputs, Source
from taskcell_engine.node_run import NodeRun
from taskcell_engine.schema import Choice, Group, Rows, Schema, Selector, Verbatim
from taskcell_engine.workflow import Node, Role

__all__ = [
    "Binary",
    "Choice",
    "Group",
    "Item",
    "JsonObject",
    "Link",
    "Node",
    "NodeError",
    "NodeRun",
    "NodeType",
    "Outputs",
    "Rows",
    "Schema",
    "Selector",
    "Source",
    "Verbatim",
]


class NodeType(ABC):
    """A kind of node. One instance serves every workflow, so it keeps no state of its own."""

    # The `type` in a workflow file.
    name: ClassVar[str]
    # Any other `typeVersion` is refused.
    versions: ClassVar[Collection[float]] = (1,)
    # False for a node that reads its parameters only for the first item, to spare the rest.
    per_item: ClassVar[bool] = True
    # True for a node that copes with an item whose `json` is a list or a single value.
    any_json: ClassVar[bool] = False
    # An execution can start here.
    trigger: ClassVar[bool] = False
    # Set for a node that takes no items, and serves the node that it is attached to.
    role: ClassVar[Role | None] = None

    def attachments(self, node: Node) -> Mapping[Role, range]:
        """The roles in which other nodes serve this one, and how many it takes of each."""
        return {}

    def parameters(self, node: Node) -> Schema:
        """What is implemented, with the defaults for `node.version`. All else is refused."""
        return {}

    def refusals(self, node: Node) -> list[str]:
        """Further reasons not to run this node, where a schema cannot express them."""
        return []

    def inputs(self, node: Node) -> int:
        """Here and below, `node.parameters` has its defaults filled in."""
        return 1

    def outputs(self, node: Node) -> int:
        """Not counting the error output, which the engine adds."""
        return 1

    def required_inputs(self, node: Node) -> Collection[int]:
        """The inputs without which the node does not run. Otherwise any one is enough."""
        return ()

    def has_effects(self, node: Node) -> bool:
        """Whether a run may reach the outside world. If so, progress is saved before and after."""
        return not type(self).__module__.startswith("taskcell_engine.")

    def uses_static_data(self, node: Node) -> bool:
        """If so, a run has the workflow's saved static data to itself, and its changes are kept."""
        return False

    @abstractmethod
    async def execute(self, run: NodeRun) -> Outputs | None:
        """Return a list of items for each output, or raise `NodeError`. None leaves no run."""
