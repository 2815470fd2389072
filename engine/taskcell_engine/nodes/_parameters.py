"""Declaring and reading the kinds of parameter that many nodes have."""

import math
from collections.abc import Collection

from taskcell_engine.expressions import js
from taskcell_engine.node import NodeError, NodeRun, Schema, Verbatim


def unused(*names: str) -> Schema:
    """Parameters that do nothing in n8n either: the editor's, or left over from another mode."""
    return dict.fromkeys(names, Verbatim())


def option(run: NodeRun, name: str, index: int = 0) -> bool:
    return js.truthy(run.param(f"options.{name}", index))


def chosen(run: NodeRun, parameter: str, choices: Collection[str], index: int = 0) -> str:
    """A choice, checked again because an expression may have made it."""
    value = run.param(parameter, index)
    if not isinstance(value, str) or value not in choices:
        raise NodeError(f"'{parameter}' is {value!r}, but must be one of: {', '.join(choices)}")
    return value


def amount(value: js.Value, name: str) -> int | float:
    """A count or a duration, which expressions often give as text. Less than none is none."""
    number = js.to_number(value) if js.truthy(value) else 0
    if not math.isfinite(number):
        raise NodeError(f"'{name}' must be a number")
    return max(number, 0)
