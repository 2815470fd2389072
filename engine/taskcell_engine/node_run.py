"""What a node has to work with while it runs."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING, Any, TypeAlias

from taskcell import Limits
from taskcell_engine.binary import describe, file_of
from taskcell_engine.errors import EngineFault, Halt, NodeError
from taskcell_engine.expressions import Parameters, evaluate
from taskcell_engine.items import Binary, Item, JsonObject, Source
from taskcell_engine.returned import decode_items
from taskcell_engine.scripts import Language, Mode, output_of
from taskcell_engine.services import Services
from taskcell_engine.state import CallWorkflow, Execution
from taskcell_engine.surroundings import Surroundings
from taskcell_engine.workflow import Node, Role

if TYPE_CHECKING:
    from taskcell_engine.plan import Prepared

# What one input item turns into.
Produced: TypeAlias = Item | list[Item] | None


@dataclass
class NodeRun:
    """One run of one node."""

    # Its `parameters` have the defaults filled in, and expressions as they were written.
    node: Node
    # The items on each input, each linked to its own place there: pass one on, or use
    # `item.with_json(...)`, and its lineage is right. Never mutate them.
    inputs: list[list[Item]]
    sources: Sequence[Source | None]
    view: Surroundings
    parameters: Parameters
    warn: Callable[[str], None]
    call_workflow: CallWorkflow
    # The nodes that serve this one, and what counts a run of one towards the execution's limits.
    sub_nodes: "Mapping[Role, Sequence[Prepared]]"
    spend_on: Callable[[str], Awaitable[None]]

    @property
    def items(self) -> list[Item]:
        """The items on the first input."""
        return self.inputs[0]

    @property
    def version(self) -> float:
        return self.node.version

    @property
    def timezone(self) -> str:
        return self.view.scene.workflow.timezone

    @property
    def services(self) -> Services:
        return self.view.scene.services

    # Parameters

    def param(self, path: str, index: int = 0, default: Any = None) -> Any:
        """A parameter, such as `options.limit`, evaluated for an item. Do not mutate it."""
        return self.parameters.get(path, index, default)

    def reader(self, path: str, default: Any = None) -> Callable[[int], Any]:
        """`param` as a function of the item's index, which is faster in a loop."""
        return self.parameters.reader(path, default)

    async def evaluate(
        self,
        tree: JsonObject,
        *,
        variables: Mapping[str, object] | None = None,
        only: int | None = None,
    ) -> Parameters:
        """Evaluate verbatim parameters later on, with more variables, for all items or one."""
        return await evaluate(tree, self.view.items, self.view, variables=variables, only=only)

    # Errors

    @property
    def continue_on_fail(self) -> bool:
        return self.node.on_error != "stopWorkflow"

    @property
    def has_error_output(self) -> bool:
        return self.node.on_error == "continueErrorOutput"

    def require_objects(self) -> None:
        """Fail if an item is a list or a single value, and so has no fields to read."""
        for items in self.inputs:
            if not {type(item.json) for item in items} <= {dict}:
                index = next(n for n, item in enumerate(items) if type(item.json) is not dict)
                raise NodeError(
                    "The item is a list or a single value, but this node needs an object",
                    index,
                    description="Put it into a field first, with a Set node and {{ $json }}.",
                )

    def failed(self, error: Exception, index: int) -> Item:
        """Raise the error for this item or, if the node continues, return an item that holds it.

        On whichever output that item is put, the engine moves it to the error output, if any.
        """
        if isinstance(error, EngineFault | Halt):
            raise error
        failure = NodeError.of(error, index)
        if self.continue_on_fail:
            return Item({"error": failure.details or failure.message}, paired=index)
        if failure is error:
            raise failure
        raise failure from error

    def each(self, produce: Callable[[Item, int], Produced]) -> list[Item]:
        """Call `produce(item, index)` for each item, linking its results and handling errors."""
        output: list[Item] = []
        for index, item in enumerate(self.items):
            try:
                _collect(output, produce(item, index), index)
            except Exception as error:
                output.append(self.failed(error, index))
        return output

    async def each_async(self, produce: Callable[[Item, int], Awaitable[Produced]]) -> list[Item]:
        """`each` for a coroutine function, one item after another."""
        output: list[Item] = []
        for index, item in enumerate(self.items):
            try:
                _collect(output, await produce(item, index), index)
            except Exception as error:
                output.append(self.failed(error, index))
        return output

    # Memory

    @property
    def context(self) -> JsonObject:
        """JSON that this node keeps between its runs. Expressions see `$('Node').context`."""
        contexts = self._execution.data.execution_data.context_data
        return contexts.setdefault(f"node:{self.node.name}", {})

    @property
    def held(self) -> dict[str, list[Item]]:
        """Lists of items that this node keeps between its runs. Change them only at the end."""
        return self._execution.data.execution_data.held_items.setdefault(self.node.name, {})

    def static_data(self, scope: str = "node") -> JsonObject:
        """JSON that belongs to the workflow (`global`) or this `node`, not to one execution."""
        return self.view.static_data(scope)

    def wait_until(self, moment: datetime) -> None:
        """Suspend the execution once this run has returned."""
        self._execution.data.wait_till = moment

    @property
    def _execution(self) -> Execution:
        return self.view.scene.execution

    # Files

    def file(self, item: Item, name: str) -> Binary:
        """The item's file of this name, or an error that lists those it has."""
        return file_of(item, name)

    def get_binary(self, file: Binary) -> bytes:
        return self.view.scene.binaries.get(file)

    def put_binary(
        self, content: bytes, file_name: str | None = None, mime_type: str | None = None
    ) -> Binary:
        """Store a file. What is not given is worked out from its name and content."""
        return self.view.scene.binaries.put(content, describe(content, file_name, mime_type))

    # Cells

    async def script(
        self,
        code: str,
        items: Sequence[object],
        *,
        language: Language = "javascript",
        mode: Mode = "all_items",
        variables: Mapping[str, object] | None = None,
        continue_on_error: bool = False,
        limits: Limits | None = None,
    ) -> bytes:
        """Run a script in a cell and return its JSON result, or raise `ScriptError`."""
        result = await self.view.run_script(
            code,
            items,
            language=language,
            mode=mode,
            variables=variables,
            continue_on_error=continue_on_error,
            limits=limits,
        )
        return output_of(result)

    def decode_items(self, output: bytes) -> list[Item]:
        """The items in a script's result."""
        return decode_items(output, self.warn)


def _collect(output: list[Item], produced: Produced, index: int) -> None:
    if isinstance(produced, Item):
        output.append(produced.linked(index) if produced.paired is None else produced)
    elif produced:
        output += [item.linked(index) if item.paired is None else item for item in produced]
