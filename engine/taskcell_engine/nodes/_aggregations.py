"""The ways in which Summarize reduces a list of values to one."""

from collections.abc import Callable
from functools import reduce
from operator import add
from typing import TypeAlias

from taskcell_engine.expressions import js
from taskcell_engine.expressions.js import UNDEFINED
from taskcell_engine.nodes._equality import fingerprint

Values: TypeAlias = list[js.Value]
Reducer: TypeAlias = Callable[[Values], js.Value]

_NUMBERS = frozenset({int, float})


def filled(values: Values) -> Values:
    return [value for value in values if value or not (js.is_nullish(value) or value == "")]


def numbers(values: Values) -> Values:
    return [value for value in values if type(value) in _NUMBERS]


def total(values: Values) -> js.Value:
    return js.to_json(js.number(_sum(values)))


def average(values: Values) -> js.Value:
    return js.to_json(js.number(_sum(values) / len(values))) if values else None


def _sum(values: Values) -> float:
    # From Python 3.12, `sum` corrects rounding errors, and so would differ from JavaScript.
    return float(reduce(add, values, 0.0))


def smallest(values: Values) -> js.Value:
    if _python_can_compare(values):
        return min(values, default=None)
    return reduce(lambda best, value: value if js.less_than(value, best) else best, values)


def largest(values: Values) -> js.Value:
    if _python_can_compare(values):
        return max(values, default=None)
    return reduce(lambda best, value: value if js.less_than(best, value) else best, values)


def _python_can_compare(values: Values) -> bool:
    types = set(map(type, values))
    return types <= _NUMBERS or (types == {str} and all(map(str.isascii, values)))


def count_unique(values: Values) -> int:
    """As in a JavaScript `Set`, every object and list counts, however alike."""
    primitives = [value for value in values if not isinstance(value, dict | list)]
    return len(set(map(fingerprint, primitives))) + len(values) - len(primitives)


def append(values: Values) -> Values:
    return [None if value is UNDEFINED else value for value in values]


def concatenator(separator: str) -> Reducer:
    return lambda values: separator.join([v if type(v) is str else js.as_text(v) for v in values])
