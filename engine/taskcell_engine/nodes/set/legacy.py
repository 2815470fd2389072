"""Set in versions 1 and 2."""

import math
from collections.abc import Callable
from contextlib import suppress

from taskcell_engine.expressions import js
from taskcell_engine.node import Group, Item, JsonObject, NodeError, NodeRun, Rows
from taskcell_engine.nodes import _paths
from taskcell_engine.nodes._questions import Questions
from taskcell_engine.nodes._rows import for_each_item
from taskcell_engine.nodes.set import omissions

# A value's default for each type, in the order in which the types are set.
_BLANKS = {"boolean": False, "number": 0, "string": ""}

SCHEMA = {
    "keepOnlySet": False,
    "values": Group({kind: Rows(name="propertyName", value=v) for kind, v in _BLANKS.items()}),
    "options": Group(dotNotation=True),
}


async def execute(run: NodeRun) -> list[Item]:
    items = []
    for index, result in enumerate(await for_each_item(run, ("name", "value"), _build)):
        if isinstance(result, Item):
            items.append(result)
        elif omissions.excuse(run, result):
            settings = {**run.node.parameters, "values": _answerable(run, index)}
            items.append(_build(settings, Questions(run))(index))
        else:
            raise result
    return items


def _answerable(run: NodeRun, index: int) -> JsonObject:
    """The rows of each type, unless one of them fails."""
    values = {}
    for kind in _BLANKS:
        with suppress(NodeError):
            values[kind] = run.param(f"values.{kind}", index)
    return values


def _build(settings: JsonObject, questions: Questions) -> Callable[[int], Item]:
    run = questions.run
    keeps_input = not js.truthy(settings["keepOnlySet"])
    dot_notation = settings["options"].get("dotNotation") is not False
    converters = {"boolean": js.truthy, "number": _numeric if run.version >= 2 else _as_it_is}
    rows = [
        (
            run.parameters.reader(("values", kind, position, "name")),
            run.parameters.reader(("values", kind, position, "value")),
            converters.get(kind, _as_it_is),
        )
        for kind in _BLANKS
        for position in range(len(settings["values"].get(kind, ())))
    ]

    def edit(index: int) -> Item:
        item = run.items[index]
        data = dict(item.fields) if keeps_input else {}
        for name, value, convert in rows:
            _paths.put(data, js.to_string(name(index)), convert(value(index)), dot_notation)
        return Item(data, item.binary if keeps_input else None, index)

    return edit


def _as_it_is(value: js.Value) -> js.Value:
    return value if value is js.UNDEFINED else js.to_json(js.luxon_as_text(value))


def _numeric(value: js.Value) -> js.Value:
    if isinstance(value, str) and not math.isnan(number := js.to_number(value)):
        value = number
    return _as_it_is(value)
