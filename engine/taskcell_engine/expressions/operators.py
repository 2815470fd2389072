"""JavaScript's property access and operators, wherever JSON values alone decide the answer."""

import math
from collections.abc import Callable

from taskcell_engine.expressions import js
from taskcell_engine.expressions.scope import Thrown
from taskcell_engine.expressions.syntax import NeedsCell

_INHERITED = frozenset(
    ["constructor", "hasOwnProperty", "isPrototypeOf", "propertyIsEnumerable"]
    + ["toLocaleString", "toString", "valueOf", "__proto__"]
    + [f"__{verb}{noun}__" for verb in ("define", "lookup") for noun in ("Getter", "Setter")]
)


def member(value: js.Value, key: str) -> js.Value:
    """`value[key]`."""
    if js.is_nullish(value):
        raise Thrown("TypeError", f"{js.to_string(value)} has no field {key!r}")
    if isinstance(value, dict) and key not in _INHERITED:
        return value.get(key, js.UNDEFINED)
    if isinstance(value, str) and key == "length":
        return js.length(value)
    if isinstance(value, list):
        if key == "length":
            return len(value)
        if (position := js.array_index(key)) is not None:
            return value[position] if position < len(value) else js.UNDEFINED
    raise NeedsCell


def primitive(value: js.Value) -> js.Value:
    if js.is_object(value):
        raise NeedsCell
    return value


def _divide(left: float, right: float) -> float:
    if right == 0:
        return left * math.copysign(math.inf, right)
    return left / right


def _remainder(left: float, right: float) -> float:
    return math.nan if right == 0 or math.isinf(left) else math.fmod(left, right)


UNARY: dict[str, Callable[[js.Value], js.Value]] = {
    "!": lambda value: not js.truthy(value),
    "-": lambda value: -js.to_double(primitive(value)),
    "+": lambda value: js.to_double(primitive(value)),
    "typeof": js.type_of,
}

ARITHMETIC: dict[str, Callable[[float, float], float]] = {
    "-": float.__sub__,
    "*": float.__mul__,
    "/": _divide,
    "%": _remainder,
}

COMPARISONS: dict[str, Callable[[js.Value, js.Value], bool]] = {
    "===": js.strict_equals,
    "!==": lambda left, right: not js.strict_equals(left, right),
    "==": js.loose_equals,
    "!=": lambda left, right: not js.loose_equals(left, right),
    "<": js.less_than,
    ">": lambda left, right: js.less_than(right, left),
    "<=": lambda left, right: js.less_than(left, right, or_equal=True),
    ">=": lambda left, right: js.less_than(right, left, or_equal=True),
}

KEEPS_LEFT: dict[str, Callable[[js.Value], bool]] = {
    "||": js.truthy,
    "&&": lambda value: not js.truthy(value),
    "??": lambda value: not js.is_nullish(value),
}
"""For each short-circuiting operator, whether its left operand is the result."""
