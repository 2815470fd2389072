"""What can go wrong with a workflow."""

from taskcell_engine.items import JsonObject


class WorkflowError(Exception):
    """A workflow cannot be loaded or started. The message names the place and the cause."""


class EngineFault(Exception):
    """taskcell itself cannot go on, as when no cell is to be had. No node can catch this."""


class NodeError(Exception):
    """A node cannot do its job. `details` is shown as the `error` of a failed item, if given."""

    type = "NodeError"

    def __init__(
        self,
        message: str,
        item_index: int | None = None,
        *,
        description: str | None = None,
        details: JsonObject | None = None,
        type: str | None = None,
    ) -> None:
        super().__init__(message)
        self.message = message
        self.item_index = item_index
        self.description = description
        self.details = details
        self.type = type or self.type

    @staticmethod
    def of(error: Exception, item_index: int | None = None) -> "NodeError":
        """Any exception as a node's error, blamed on the item unless it names one already."""
        if not isinstance(error, NodeError):
            kind = error.__class__.__name__
            return NodeError(f"{kind}: {error}", item_index, type=kind)
        if error.item_index is None:
            error.item_index = item_index
        return error


class Halt(NodeError):
    """Ends the execution, whatever the running node's settings say about errors and retries."""


class ExpressionError(NodeError):
    """An expression, or a script's look at another node, fails in a way that stops its node."""

    type = "ExpressionError"

    def __init__(
        self, message: str, item_index: int | None = None, parameter: str | None = None
    ) -> None:
        super().__init__(message, item_index, description=parameter and f"In '{parameter}'")
        self.parameter = parameter


class ScriptError(NodeError):
    """A script failed. Unless it `threw`, it hit a limit or returned something unusable."""

    threw = False
