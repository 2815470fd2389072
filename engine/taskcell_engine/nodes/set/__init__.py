"""Set, also called Edit Fields: adds, changes and drops the fields of each item."""

from functools import partial

from taskcell_engine.node import (
    Group,
    Item,
    Node,
    NodeError,
    NodeRun,
    NodeType,
    Outputs,
    Schema,
    Selector,
    Verbatim,
)
from taskcell_engine.nodes import _convert
from taskcell_engine.nodes._parameters import unused
from taskcell_engine.nodes._questions import Questions
from taskcell_engine.nodes._rows import for_each_item
from taskcell_engine.nodes.set import editing, fields, json_text, legacy, omissions

MAX_DUPLICATES = 1_000_000

_OTHER_MODES = unused(
    *("values", "keepOnlySet", "fields", "assignments", "jsonOutput", "duplicateWarning"),
    *("includeOtherFields", "include", "includeFields", "excludeFields", "duplicateCount"),
)
_OPTIONS = Group(
    dotNotation=True, ignoreConversionErrors=False, includeBinary=False, stripBinary=False
)
_SAMPLE_JSON = '{"my_field_1": "value", "my_field_2": 1}'
_OPERANDS = ("name", "value", "includeFields", "excludeFields", *fields.TYPED_VALUES)


class Set(NodeType):
    name = "n8n-nodes-base.set"
    versions = (1, 2, 3, 3.1, 3.2, 3.3, 3.4, 3.5)
    any_json = True

    def parameters(self, node: Node) -> Schema:
        if node.version < 3:
            return {**_OTHER_MODES, **legacy.SCHEMA}
        written = node.parameters
        schema = {**_OTHER_MODES, "mode": Selector("manual", "raw"), "options": _OPTIONS}
        if written.get("mode") == "raw":
            schema["jsonOutput"] = Verbatim(_SAMPLE_JSON)
        else:
            schema |= fields.ASSIGNMENTS if node.version >= 3.3 else fields.TYPED_FIELDS
        schema["duplicateItem"] = False
        if written.get("duplicateItem"):
            schema["duplicateCount"] = 0
        return schema | editing.schema(node)

    def refusals(self, node: Node) -> list[str]:
        return fields.refusals(node) if node.version >= 3.3 else []

    async def execute(self, run: NodeRun) -> Outputs:
        if run.version < 3:
            return [await legacy.execute(run)]
        templates = await json_text.evaluate_templates(run)
        results = await for_each_item(run, _OPERANDS, partial(editing.build, templates))
        json_text.report_warnings(run, templates)
        items = [
            result if isinstance(result, Item) else _failed(run, result, index)
            for index, result in enumerate(results)
        ]
        return [_duplicated(run, items) if run.node.parameters["duplicateItem"] else items]


def _failed(run: NodeRun, error: NodeError, index: int) -> Item:
    has_assignments = run.version >= 3.3 and run.node.parameters["mode"] != "raw"
    if not (has_assignments and omissions.excuse(run, error)):
        return run.failed(error, index)
    settings = {**run.node.parameters, "assignments": {}}
    return editing.build({}, settings, Questions(run))(index)


def _duplicated(run: NodeRun, items: list[Item]) -> list[Item]:
    """An aid to testing, so only manual executions do it."""
    if not run.param("duplicateItem") or run.view.scene.execution.mode != "manual":
        return items
    extra = _convert.to_number(run.param("duplicateCount"))
    if extra * len(items) > MAX_DUPLICATES:
        raise NodeError(f"'Duplicate Item' would make more than {MAX_DUPLICATES:,} copies")
    return [item for item in items for _ in range(int(max(extra, 0)) + 1)]


NODE = Set()
