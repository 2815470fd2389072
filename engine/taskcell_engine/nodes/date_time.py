"""Date & Time: formats dates and calculates with them."""

from taskcell_engine.expressions import js
from taskcell_engine.node import (
    Choice,
    Group,
    Item,
    Node,
    NodeRun,
    NodeType,
    Outputs,
    Schema,
    Verbatim,
)
from taskcell_engine.nodes import _paths
from taskcell_engine.nodes._formats import Converter
from taskcell_engine.nodes._operations import operation_schema

_FAILURE = "The date cannot be worked out"

_UNIT = Choice(
    "days", "years", "quarters", "months", "weeks", "hours", "minutes", "seconds", "milliseconds"
)
_PART = Choice("month", "year", "week", "day", "hour", "minute", "second")

_ACTIONS: dict[str, Schema] = {
    "format": {
        "value": "",
        "dataPropertyName": "data",
        "custom": False,
        "toFormat": "MM/DD/YYYY",
        "options": Group(fromFormat=None, fromTimezone=None, toTimezone=None),
    },
    "calculate": {
        "value": "",
        "dataPropertyName": "data",
        "operation": Choice("add", "subtract"),
        "duration": 0,
        "timeUnit": _UNIT,
        "options": Group(fromFormat=None),
    },
}


def _operation(output: str, options: Schema | None = None, **parameters: object) -> Schema:
    group = Group(options, includeInputFields=False)
    return {**parameters, "outputFieldName": output, "options": group}


_SHIFT = _operation("newDate", magnitude="", timeUnit=_UNIT, duration=0)
_OPERATIONS = {
    "getCurrentDate": _operation("currentDate", {"timezone": None}, includeTime=True),
    "addToDate": _SHIFT,
    "subtractFromDate": _SHIFT,
    "formatDate": _operation(
        "formattedDate",
        {"fromFormat": None, "timezone": False},
        date="",
        format="MM/dd/yyyy",
        customFormat="",
    ),
    "roundDate": _operation(
        "roundedDate", date="", mode=Choice("roundDown", "roundUp"), toNearest=_PART, to=_PART
    ),
    "getTimeBetweenDates": _operation(
        "timeDifference", {"isoString": False}, startDate="", endDate="", units=["day"]
    ),
    "extractDate": _operation("datePart", date="", part=_PART),
}


class DateTime(NodeType):
    name = "n8n-nodes-base.dateTime"
    versions = (1, 2)

    def parameters(self, node: Node) -> Schema:
        if node.version >= 2:
            return {**operation_schema(node, "operation", _OPERATIONS), "notice": Verbatim()}
        schema = {**operation_schema(node, "action", _ACTIONS), "noticeDateTime": Verbatim()}
        if node.parameters.get("custom"):
            schema["toFormat"] = ""
        return schema

    async def execute(self, run: NodeRun) -> Outputs:
        if run.version >= 2:
            operation = run.param("operation")
            converter, schema = Converter(f"dates.{operation}", _FAILURE), _OPERATIONS[operation]
            target, keep = "outputFieldName", js.truthy(run.param("options.includeInputFields"))
        else:
            action = run.param("action")
            converter, schema = Converter(f"legacy-dates.{action}", _FAILURE), _ACTIONS[action]
            target, keep = "dataPropertyName", True
        field = run.reader(target)

        def finish(item: Item, index: int, result: js.Value) -> Item | None:
            if result is js.UNDEFINED and run.version < 2:
                run.warn("Left out the items whose 'value' is undefined")
                return None
            data = dict(item.json) if keep else {}
            _paths.put(data, js.to_string(field(index)), result, dot_notation=False)
            return Item(data, item.binary if keep else None, index)

        parameters = [name for name in schema if name != target]
        return [await converter.each(run, finish, parameters=parameters)]


NODE = DateTime()
