"""Switch: sends each item to the output that a rule or an expression picks."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeAlias

from taskcell_engine.expressions import js
from taskcell_engine.node import (
    Choice,
    Group,
    Item,
    JsonObject,
    Node,
    NodeError,
    NodeRun,
    NodeType,
    Outputs,
    Rows,
    Schema,
    Selector,
)
from taskcell_engine.nodes import _conditions, _convert, _legacy_conditions
from taskcell_engine.nodes._parameters import unused
from taskcell_engine.nodes._questions import Questions
from taskcell_engine.nodes._rows import for_each_item

# The outputs for the item at an index.
Route: TypeAlias = Callable[[int], Sequence[int]]

MAX_OUTPUTS = 1000

_OPERANDS = (*_conditions.OPERANDS, *_legacy_conditions.OPERANDS, "output", "outputKey")
_OTHER_MODES = unused(
    *("output", "numberOutputs", "outputsAmount", "looseTypeValidation"),
    *("rules", "options", "dataType", "value1", "fallbackOutput"),
)
_RULES = {
    "rules": Group(
        values=Rows(unused("renameOutput", "outputKey"), conditions=_conditions.CONDITIONS)
    ),
    "options": Group(
        unused("ignoreCase", "caseSensitive", "looseTypeValidation", "renameFallbackOutput"),
        fallbackOutput="none",
        allMatchingOutputs=False,
    ),
}
# A new node has one rule, which every item meets.
_UNEDITED_RULES = {"values": [{"conditions": True}]}


class _LaterRuleFailed(NodeError):
    """An item that fails a rule still leaves by those that it has met already."""

    def __init__(self, error: NodeError, matching: list[int]) -> None:
        super().__init__(error.message, description=error.description)
        self.matching = matching


class Switch(NodeType):
    name = "n8n-nodes-base.switch"
    versions = (1, 2, 3, 3.1, 3.2, 3.3, 3.4)
    any_json = True

    def parameters(self, node: Node) -> Schema:
        if node.parameters.get("mode") == "expression":
            own: Schema = {"output": 0 if node.version < 2 else None, _count_name(node): 4}
        elif node.version < 3:
            own = _legacy_rules(node)
        else:
            own = _RULES if "rules" in node.parameters else {**_RULES, "rules": _UNEDITED_RULES}
        return {**_OTHER_MODES, **own, "mode": Selector("rules", "expression")}

    def refusals(self, node: Node) -> list[str]:
        try:
            count = _output_count(node)
        except NodeError as error:
            return [error.message]
        return [f"{count} outputs is over the limit of {MAX_OUTPUTS}"] * (count > MAX_OUTPUTS)

    def outputs(self, node: Node) -> int:
        return 1 if self.refusals(node) else _output_count(node)

    async def execute(self, run: NodeRun) -> Outputs:
        count = _output_count(run.node)
        if run.node.parameters["mode"] == "expression":
            build = _by_expression
        else:
            build = _by_rules if run.version >= 3 else _by_legacy_rules
        routes = await for_each_item(run, _OPERANDS, partial(build, count))
        outputs: Outputs = [[] for _ in range(count or 1)]
        for index, (item, route) in enumerate(zip(run.items, routes, strict=True)):
            if isinstance(route, NodeError):
                failure = run.failed(route, index)
                if isinstance(route, _LaterRuleFailed) and not run.has_error_output:
                    for output in route.matching:
                        outputs[output].append(item)
                outputs[0].append(failure if run.has_error_output else Item(failure.json))
            else:
                for output in route:
                    outputs[output].append(item)
        return outputs


def _count_name(node: Node) -> str:
    return "numberOutputs" if node.version >= 3 else "outputsAmount"


def _legacy_rules(node: Node) -> Schema:
    kind = str(node.parameters.get("dataType", "number"))
    rule = {**_legacy_conditions.row_schema(kind), **unused("outputKey"), "output": 0}
    if kind == "dateTime":
        rule["value2"] = 0
    return {
        "dataType": Choice("number", "string", "boolean", "dateTime"),
        "value1": _legacy_conditions.BLANKS.get(kind, ""),
        "rules": Group(rules=Rows(rule)),
        "fallbackOutput": -1,
    }


def _output_count(node: Node) -> int:
    settings = node.parameters
    if node.version < 2:
        return 4
    if settings["mode"] == "expression":
        count = settings[_count_name(node)]
        if type(count) is not int or count < 0:
            raise NodeError(f"'{_count_name(node)}' must be a whole number, not {count!r}")
        return count
    rules, options = settings["rules"], settings["options"] if node.version >= 3 else {}
    rows = isinstance(rules, dict) and rules.get("values" if node.version >= 3 else "rules")
    if not isinstance(rows, list) or not isinstance(options, dict):
        raise NodeError("'rules' and 'options' decide the outputs, so they cannot be expressions")
    return len(rows) + (options.get("fallbackOutput") == "extra")


def _output(value: js.Value, count: int) -> int:
    """The output that a number, or its digits, names."""
    output = value if type(value) is int else js.array_index(js.to_string(value))
    if output is None or not 0 <= output < count:
        raise NodeError(f"Expected an output from 0 to {count - 1}, but got {_convert.show(value)}")
    return output


def _by_expression(count: int, settings: JsonObject, questions: Questions) -> Route:
    read = questions.run.parameters.reader("output")
    converts = questions.run.version >= 3

    def route(index: int) -> Sequence[int]:
        value = read(index)
        if converts and type(value) is not int and not js.is_nullish(value):
            value = _convert.to_number(value)
        return (_output(value, count),)

    return route


def _by_rules(count: int, settings: JsonObject, questions: Questions) -> Route:
    tests = [
        _conditions.build_test(rule["conditions"], ("rules", "values", at, "conditions"), questions)
        for at, rule in enumerate(settings["rules"]["values"])
    ]
    takes_all = js.truthy(settings["options"]["allMatchingOutputs"])
    fallback = settings["options"]["fallbackOutput"]

    def route(index: int) -> Sequence[int]:
        matching: list[int] = []
        try:
            for output, test in enumerate(tests):
                if test(index):
                    matching.append(output)
                    if not takes_all:
                        break
        except NodeError as error:
            if not matching:
                raise
            raise _LaterRuleFailed(error, matching) from None
        if matching or not tests or fallback == "none":
            return matching
        return (_output(len(tests) if fallback == "extra" else fallback, count),)

    return route


def _by_legacy_rules(count: int, settings: JsonObject, questions: Questions) -> Route:
    reader = questions.run.parameters.reader
    kind, left, fallback = settings["dataType"], reader("value1"), settings["fallbackOutput"]
    rules = []
    for at, rule in enumerate(settings["rules"]["rules"]):
        right = _legacy_conditions.in_row(reader(("rules", "rules", at, "value2")))
        test = _legacy_conditions.build_test(kind, rule["operation"], left, right, questions)
        rules.append((test, reader(("rules", "rules", at, "output"))))
    names_output = questions.run.version < 2

    def route(index: int) -> Sequence[int]:
        for position, (test, read_output) in enumerate(rules):
            if test(index):
                return (_output(read_output(index), count) if names_output else position,)
        return () if fallback == -1 else (_output(fallback, count),)

    return route


NODE = Switch()
