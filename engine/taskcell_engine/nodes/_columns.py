"""For the nodes that work on a whole list: which fields a parameter names, and their values."""

from collections.abc import Sequence

from taskcell_engine.expressions import js
from taskcell_engine.expressions.js import UNDEFINED
from taskcell_engine.node import Item, NodeError, NodeRun
from taskcell_engine.nodes import _paths
from taskcell_engine.nodes._convert import show


def field_names(run: NodeRun, parameter: str, index: int = 0) -> list[str]:
    """The fields in a comma-separated text, a list of texts, or Item Lists' rows."""
    value = run.param(parameter, index)
    if isinstance(value, str):
        return _paths.names(value)
    if isinstance(value, dict) and isinstance(value.get("fields"), list):
        return [js.to_string(row["fieldName"]) for row in value["fields"]]
    if isinstance(value, list):
        return [js.to_string(name) for name in value]
    raise NodeError(f"'{parameter}' needs field names, as in 'id, email', not {show(value)}", index)


def required_field_names(run: NodeRun, parameter: str, index: int = 0) -> list[str]:
    if names := field_names(run, parameter, index):
        return names
    raise NodeError(f"'{parameter}' must name at least one field", index)


def column(items: Sequence[Item], field: str, dot_notation: bool) -> list[js.Value]:
    """Each item's value for a field, or `UNDEFINED`."""
    read = _paths.getter(field, dot_notation)
    return [read(item.json) for item in items]


def is_absent(values: Sequence[js.Value]) -> bool:
    return all(value is UNDEFINED for value in values)


def absence(field: str, dot_notation: bool, where: str = "every item") -> str:
    """Says that a field is missing, and why if the reason is likely to be dot notation."""
    reason = " (dot notation is off)" if "." in field and not dot_notation else ""
    return f"The field '{field}' is missing from {where}{reason}"
