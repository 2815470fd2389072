"""If: sends each item to `true` or `false`."""

from typing import ClassVar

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
)
from taskcell_engine.nodes import _conditions, _legacy_conditions
from taskcell_engine.nodes._parameters import unused
from taskcell_engine.nodes._questions import Questions
from taskcell_engine.nodes._rows import for_each_item

_OPERANDS = (*_conditions.OPERANDS, *_legacy_conditions.OPERANDS)
_CURRENT = {
    **unused("looseTypeValidation", "combineOperation", "combineConditions"),
    "conditions": _conditions.CONDITIONS,
    "options": Group(unused("ignoreCase", "caseSensitive", "looseTypeValidation")),
}
_LEGACY_CONDITIONS = Group(
    {
        kind: Rows(_legacy_conditions.row_schema(kind), value1=blank)
        for kind, blank in _legacy_conditions.BLANKS.items()
    }
)


class If(NodeType):
    name = "n8n-nodes-base.if"
    versions = (1, 2, 2.1, 2.2, 2.3)
    any_json = True
    # In version 1: the parameter that joins the conditions, and its words for "and" and "or".
    joiner: ClassVar[tuple[str, str, str]] = ("combineOperation", "all", "any")

    def parameters(self, node: Node) -> Schema:
        if node.version >= 2:
            return _CURRENT
        name, *words = self.joiner
        return {"conditions": _LEGACY_CONDITIONS, name: Choice(*words)}

    def outputs(self, node: Node) -> int:
        return 2

    async def execute(self, run: NodeRun) -> Outputs:
        build = _build_test if run.version >= 2 else self._build_legacy_test
        outcomes = await for_each_item(run, _OPERANDS, build)
        passed: list[Item] = []
        rejected: list[Item] = []
        for index, (item, outcome) in enumerate(zip(run.items, outcomes, strict=True)):
            if outcome is True:
                passed.append(item)
            elif not isinstance(outcome, NodeError):
                rejected.append(item)
            elif run.has_error_output:
                passed.append(run.failed(outcome, index))  # The engine moves it.
            elif run.continue_on_fail and run.version >= 2:
                run.warn(f"An item counts as false because of an error: {outcome.message}")
                rejected.append(item)
            else:
                raise outcome
        return [passed, rejected]

    def _build_legacy_test(self, settings: JsonObject, questions: Questions) -> _conditions.Test:
        tests = []
        for kind in _legacy_conditions.BLANKS:
            for position, row in enumerate(settings["conditions"].get(kind, ())):
                left, right = (
                    _legacy_conditions.in_row(
                        questions.run.parameters.reader(("conditions", kind, position, name))
                    )
                    for name in _legacy_conditions.OPERANDS
                )
                tests.append(
                    _legacy_conditions.build_test(kind, row["operation"], left, right, questions)
                )
        name, _, word_for_or = self.joiner
        return _conditions.combine(tests, any_is_enough=settings[name] == word_for_or)


def _build_test(settings: JsonObject, questions: Questions) -> _conditions.Test:
    return _conditions.build_test(settings["conditions"], ("conditions",), questions)


NODE = If()
