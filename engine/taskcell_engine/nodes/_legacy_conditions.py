"""The conditions of If and Filter in version 1, and of Switch before version 3."""

from collections.abc import Mapping
from functools import partial

from taskcell_engine.expressions import js
from taskcell_engine.expressions.parameters import Reader
from taskcell_engine.node import Choice, NodeError, Schema
from taskcell_engine.nodes import _convert, _regex
from taskcell_engine.nodes._conditions import Compare, Test, negate
from taskcell_engine.nodes._questions import Questions

OPERANDS = ("value1", "value2")
# An operand's default for each type, in the order in which the types are tested.
BLANKS: Mapping[str, object] = {"boolean": False, "dateTime": "", "number": 0, "string": ""}
_DEFAULT_OPERATIONS = {"dateTime": "after", "number": "smaller"}


def row_schema(kind: str) -> Schema:
    """The operation and its second operand."""
    default = _DEFAULT_OPERATIONS.get(kind, "equal")
    others = [name for name in (*_COMPARISONS, "regex", *_OPPOSITES) if name != default]
    return {"operation": Choice(default, *others), "value2": BLANKS.get(kind, "")}


def build_test(
    kind: str, operation: str, left: Reader, right: Reader, questions: Questions
) -> Test:
    compare = _comparison(operation, questions)
    if kind == "dateTime":
        millis = partial(_convert.to_legacy_millis, questions)
        return lambda index: compare(millis(left(index)), millis(right(index)))
    return lambda index: compare(left(index), right(index))


def in_row(read: Reader) -> Reader:
    return lambda index: js.luxon_as_text(read(index))


def _comparison(operation: str, questions: Questions) -> Compare:
    if operation in _OPPOSITES:
        return negate(_comparison(_OPPOSITES[operation], questions))
    if operation == "regex":
        return lambda left, right: _regex.matches(questions, _text(left), _text(right))
    if operation not in _COMPARISONS:
        raise NodeError(f"There is no comparison '{operation}'")
    return _COMPARISONS[operation]


def _text(value: js.Value) -> str:
    return js.to_string(value) if js.truthy(value) else ""


def _only_text(value: js.Value) -> str:
    if not isinstance(value, str):
        raise _convert.WrongType(value, "a string")
    return value


def _below(left: js.Value, right: js.Value, or_equal: bool = False) -> bool:
    if type(left) is int and type(right) is int:
        return left <= right if or_equal else left < right
    left, right = (left if js.truthy(left) else 0), (right if js.truthy(right) else 0)
    return js.less_than(left, right, or_equal=or_equal)


def _is_empty(value: js.Value, _: js.Value) -> bool:
    if isinstance(value, js.Date):
        return value.iso is None
    return value in (None, js.UNDEFINED, "", [], {}) or value != value


_COMPARISONS: Mapping[str, Compare] = {
    "equal": lambda left, right: not js.is_object(left) and js.strict_equals(left, right),
    "smaller": _below,
    "before": _below,
    "smallerEqual": partial(_below, or_equal=True),
    "larger": lambda left, right: _below(right, left),
    "after": lambda left, right: _below(right, left),
    "largerEqual": lambda left, right: _below(right, left, or_equal=True),
    "contains": lambda left, right: _text(right) in _text(left),
    "startsWith": lambda left, right: _only_text(left).startswith(js.to_string(right)),
    "endsWith": lambda left, right: _only_text(left).endswith(js.to_string(right)),
    "isEmpty": _is_empty,
}
_OPPOSITES = {
    "notEqual": "equal",
    "notContains": "contains",
    "notStartsWith": "startsWith",
    "notEndsWith": "endsWith",
    "notRegex": "regex",
    "isNotEmpty": "isEmpty",
}
