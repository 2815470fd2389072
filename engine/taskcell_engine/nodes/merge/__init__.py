"""Merge: brings the items of several inputs together."""

from collections.abc import Callable, Collection, Mapping
from itertools import chain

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
    Selector,
)
from taskcell_engine.nodes import _convert, _joins
from taskcell_engine.nodes._parameters import unused
from taskcell_engine.nodes.merge import by_fields, clashes, combining, legacy

MAX_INPUTS = 10

_OTHER_MODES = unused(
    *("numberInputs", "combineBy", "combinationMode", "options", "query", "oldVersionNotice"),
    *("advanced", "fieldsToMatchString", "mergeByFields", "joinMode", "outputDataFrom"),
    *("chooseBranchMode", "output", "useDataOfInput"),
    *("join", "propertyName1", "propertyName2", "overwrite"),
)
_OPTIONS = Group(
    unused("emptyQueryResult", "queryParameters"),
    clashHandling=clashes.SCHEMA,
    disableDotNotation=False,
    fuzzyCompare=False,
    includeUnpaired=False,
    multipleMatches=Choice("all", "first"),
)
_JOIN_MODES = ("keepMatches", "keepNonMatches", "keepEverything", "enrichInput1", "enrichInput2")


class Merge(NodeType):
    name = "n8n-nodes-base.merge"
    versions = (1, 2, 2.1, 3, 3.1, 3.2)
    per_item = False
    any_json = True

    def parameters(self, node: Node) -> Schema:
        if node.version < 2:
            return {**_OTHER_MODES, **legacy.schema(node)}
        schema = {**_OTHER_MODES, "mode": Selector("append", "combine", "chooseBranch")}
        if node.parameters.get("mode") == "combine":
            selector, *ways = _ways_to_combine(node)
            schema |= {selector: Selector(*ways), "options": _OPTIONS}
        return schema | _mode_schema(node)

    def refusals(self, node: Node) -> list[str]:
        if node.version < 2:
            return legacy.refusals(node)
        if _input_count(node) is None:
            return [f"'numberInputs' must be a whole number from 2 to {MAX_INPUTS}"]
        return []

    def inputs(self, node: Node) -> int:
        return _input_count(node) or 2

    def required_inputs(self, node: Node) -> Collection[int]:
        return (0, 1) if _mode(node) == "chooseBranch" else ()

    async def execute(self, run: NodeRun) -> Outputs:
        inputs = [*run.inputs, *[[]] * MAX_INPUTS][: self.inputs(run.node)]
        if _mode(run.node) not in ("append", "chooseBranch", "passThrough", "wait"):
            run.require_objects()
        merge = legacy.merge if run.version < 2 else _MODES[_mode(run.node)]
        return [merge(run, inputs)]


def _ways_to_combine(node: Node) -> tuple[str, ...]:
    """The parameter that picks one, and then its values."""
    if node.version >= 3:
        return "combineBy", "combineByFields", "combineByPosition", "combineAll"
    return "combinationMode", "mergeByFields", "mergeByPosition", "multiplex"


def _mode(node: Node) -> str:
    mode = node.parameters.get("mode", "append")
    selector, default, *_ = _ways_to_combine(node)
    return str(node.parameters.get(selector, default) if mode == "combine" else mode)


def _mode_schema(node: Node) -> dict[str, object]:
    match _mode(node):
        case "chooseBranch" if node.version >= 3:
            return {"output": Choice("specifiedInput", "empty"), "useDataOfInput": 1}
        case "chooseBranch":
            return {"output": Choice("input1", "input2", "empty")}
        case "combineByFields" | "mergeByFields":
            has_pairs = node.version < 3 or node.parameters.get("advanced")
            return {
                "advanced": False,
                "fieldsToMatchString": "",
                **({"mergeByFields": _joins.FIELD_PAIRS} if has_pairs else {}),
                "joinMode": Choice(*_JOIN_MODES),
                "outputDataFrom": Choice("both", "input1", "input2"),
            }
    return {}


def _input_count(node: Node) -> int | None:
    if node.version < 3 or _mode(node) in ("combineByFields", "combineAll"):
        return 2
    counts = {str(count): count for count in range(2, MAX_INPUTS + 1)}
    return counts.get(str(node.parameters.get("numberInputs") or 2))


def _append(run: NodeRun, inputs: Outputs) -> list[Item]:
    return list(chain.from_iterable(inputs))


def _choose_branch(run: NodeRun, inputs: Outputs) -> list[Item]:
    output = run.param("output")
    if output == "empty":
        return [Item({}, paired=combining.links(*inputs[0], *inputs[1]))]
    chosen = run.param("useDataOfInput") if output == "specifiedInput" else output
    number = _convert.to_number(str(chosen).removeprefix("input"))
    if number not in range(1, len(inputs) + 1):
        raise NodeError(f"There is no input {number}: the node has {len(inputs)}")
    return inputs[int(number) - 1]


_MODES: Mapping[str, Callable[[NodeRun, Outputs], list[Item]]] = {
    "append": _append,
    "chooseBranch": _choose_branch,
    "combineAll": combining.all_pairs,
    "multiplex": combining.all_pairs,
    "combineByPosition": combining.by_position,
    "mergeByPosition": combining.two_by_position,
    "combineByFields": by_fields.merge,
    "mergeByFields": by_fields.merge,
}

NODE = Merge()
