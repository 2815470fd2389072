"""Reads the parameters that say when a trigger fires. They are needed before any item exists."""

from typing import Any

from taskcell_engine import schema
from taskcell_engine.errors import NodeError
from taskcell_engine.expressions import is_template
from taskcell_engine.items import JsonObject


def implemented(rules: schema.Schema, written: JsonObject) -> JsonObject:
    """The parameters with their defaults, or an error that names all that are not implemented."""
    applied = schema.apply(rules, _without_empty_marks(written))
    if applied.refusals:
        raise NodeError("; ".join(applied.refusals))
    return applied.values


def fixed(parameters: JsonObject, name: str) -> Any:
    value = parameters[name]
    if is_template(value):
        raise NodeError(f"an expression in '{name}' is not implemented")
    return value


def _without_empty_marks(value: Any) -> Any:
    """The editor often leaves an `=` before text that holds no expression."""
    if isinstance(value, dict):
        return {name: _without_empty_marks(inner) for name, inner in value.items()}
    if isinstance(value, list):
        return [_without_empty_marks(inner) for inner in value]
    is_marked = is_template(value) and "{{" not in value
    return value[1:] if is_marked and not value.startswith("==") else value
