"""Remove Duplicates: drops items that repeat others, in this input or in earlier executions."""

from taskcell_engine.node import (
    Choice,
    Group,
    Item,
    Node,
    NodeError,
    NodeRun,
    NodeType,
    Outputs,
    Schema,
)
from taskcell_engine.nodes import _duplicates, _history
from taskcell_engine.nodes._parameters import chosen

WITHIN_INPUT = "removeDuplicateInputItems"
ACROSS_EXECUTIONS = "removeItemsSeenInPreviousExecutions"
OPERATIONS = (WITHIN_INPUT, ACROSS_EXECUTIONS, "clearDeduplicationHistory")

_OPTIONS = {"disableDotNotation": False, "removeOtherFields": False}
PARAMETERS: Schema = {
    "compare": Choice(*_duplicates.COMPARISONS),
    "fieldsToExclude": "",
    "fieldsToCompare": "",
    "options": Group(_OPTIONS),
}
_PARAMETERS_WITH_HISTORY: Schema = {
    **PARAMETERS,
    "operation": Choice(*OPERATIONS),
    "logic": Choice(*_history.VALUE_PARAMETERS),
    **dict.fromkeys(_history.VALUE_PARAMETERS.values(), ""),
    "mode": Choice("cleanDatabase"),
    "options": Group(_OPTIONS, scope=Choice(*_history.SCOPES), historySize=10_000),
}


class RemoveDuplicates(NodeType):
    name = "n8n-nodes-base.removeDuplicates"
    versions = (1, 1.1, 2)

    def parameters(self, node: Node) -> Schema:
        return _PARAMETERS_WITH_HISTORY if node.version == 2 else PARAMETERS

    def refusals(self, node: Node) -> list[str]:
        written = [node.parameters.get(name) for name in ("operation", "logic", "dedupeValue")]
        is_blank = written == [ACROSS_EXECUTIONS, _history.SEEN, ""]
        return ["'dedupeValue' is required"] if is_blank else []

    def uses_static_data(self, node: Node) -> bool:
        operation: str = node.parameters.get("operation", WITHIN_INPUT)
        return operation != WITHIN_INPUT

    async def execute(self, run: NodeRun) -> Outputs:
        try:
            return await _operate(run)
        except NodeError as error:
            if run.version < 2 or not run.continue_on_fail:
                raise
            return [[Item({"error": error.message})]]


async def _operate(run: NodeRun) -> Outputs:
    operation = chosen(run, "operation", OPERATIONS) if run.version == 2 else WITHIN_INPUT
    if operation == WITHIN_INPUT:
        return [_duplicates.first_of_each(run, _duplicates.Rules(allows_nulls=run.version > 1))]
    if operation == ACROSS_EXECUTIONS:
        # As in n8n, the run records the discarded items on an output that the editor does not show.
        return await _history.sift(run)
    _history.clear(run)
    return [run.items]


NODE = RemoveDuplicates()
