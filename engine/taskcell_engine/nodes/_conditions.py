"""The conditions of If and Filter from version 2, and of Switch from version 3."""

import operator
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import TypeAlias

from taskcell_engine.expressions import js
from taskcell_engine.expressions.templates import Path
from taskcell_engine.node import Choice, Group, JsonObject, NodeError, Rows
from taskcell_engine.nodes import _convert, _regex
from taskcell_engine.nodes._convert import WrongType
from taskcell_engine.nodes._parameters import unused
from taskcell_engine.nodes._questions import Questions

# None stands for an outcome that waits for a cell's answer.
Test: TypeAlias = Callable[[int], bool | None]
Compare: TypeAlias = Callable[[js.Value, js.Value], bool | None]
Convert: TypeAlias = Callable[[js.Value], js.Value]

OPERANDS = ("leftValue", "rightValue")
CONDITIONS = Group(
    combinator=Choice("and", "or"),
    conditions=Rows(
        unused("id"),
        leftValue=None,
        rightValue=None,
        operator=Group(unused("name"), type="", operation="", rightType=None, singleValue=None),
    ),
    # The editor copies the node's own settings for case and types here, and only these count.
    options=Group(
        unused("leftValue"),
        caseSensitive=True,
        typeValidation=Choice("strict", "loose"),
        version=1,
    ),
)


def build_test(conditions: js.Value, path: Path, questions: Questions) -> Test:
    """The test for the conditions at `path`. An expression may stand in for all of them."""
    if not isinstance(conditions, dict) or "conditions" not in conditions:
        return lambda index: js.truthy(conditions)
    options = conditions.get("options", {})
    tests = [
        _condition(row["operator"], options, (*path, "conditions", position), questions)
        for position, row in enumerate(conditions["conditions"])
    ]
    return combine(tests, any_is_enough=conditions.get("combinator") == "or")


def combine(tests: Sequence[Test], *, any_is_enough: bool) -> Test:
    """Stops at the first test that settles the outcome."""
    if len(tests) == 1:
        return tests[0]

    def combined(index: int) -> bool | None:
        otherwise: bool | None = not any_is_enough
        for test in tests:
            outcome = test(index)
            if outcome is any_is_enough:
                return outcome
            if outcome is None:
                otherwise = None
        return otherwise

    return combined


def negate(compare: Compare) -> Compare:
    return lambda left, right: None if (outcome := compare(left, right)) is None else not outcome


def _condition(how: JsonObject, options: JsonObject, path: Path, questions: Questions) -> Test:
    kind, operation = how["type"], how["operation"]
    compare = _comparison(kind, operation, not options.get("caseSensitive"), questions)
    read_left, read_right = (questions.run.parameters.reader((*path, name)) for name in OPERANDS)
    to_left = _converter(kind, options, questions)
    to_right = _converter(how.get("rightType") or kind, options, questions)
    if how.get("singleValue"):
        to_right = _ignore if operation in _UNARY else partial(_or_undefined, to_right)

    def test(index: int) -> bool | None:
        try:
            return compare(to_left(read_left(index)), to_right(read_right(index)))
        except WrongType as error:
            where = f"in condition {int(path[-1]) + 1}"
            raise NodeError(f"{error.message} {where}", description=error.description) from None

    return test


# Operands

_NATIVE_TYPES: Mapping[str, tuple[type, ...]] = {
    "string": (str,),
    "number": (int, float),
    "boolean": (bool,),
    "array": (list,),
    "object": (dict,),
}
_STRICT_ADVICE = "Change the condition's type, or turn on 'Convert types where required'."


def _converter(kind: str, options: JsonObject, questions: Questions) -> Convert:
    native = _NATIVE_TYPES.get(kind, ())
    version = options.get("version", 1)
    is_strict = bool(native) and options.get("typeValidation") == "strict"
    blank_is_null = kind == "number" and version >= 3

    def convert(value: js.Value) -> js.Value:
        if type(value) in native or js.is_nullish(value):
            return value
        value = js.luxon_as_text(value)
        if type(value) in native or (kind == "object" and type(value) is js.Date):
            return value
        if blank_is_null and (value == [] or _convert.is_blank_text(value)):
            return None
        if is_strict:
            raise WrongType(value, f"{'an' if kind[0] in 'ao' else 'a'} {kind}", _STRICT_ADVICE)
        return _coerce(kind, value, version, questions)

    return convert


def _coerce(kind: str, value: js.Value, version: float, questions: Questions) -> js.Value:
    match kind:
        case "string":
            return _convert.to_text(value)
        case "number":
            return _convert.to_number(value)
        case "boolean":
            spelled = _or_undefined(_convert.to_boolean, value) if version >= 2 else js.UNDEFINED
            return js.truthy(value) if spelled is js.UNDEFINED else spelled
        case "array":
            return _convert.to_array(value)
        case "object":
            return _convert.to_object(questions, value)
        case "dateTime":
            return _convert.to_millis(questions, value)
    return value


def _or_undefined(convert: Convert, value: js.Value) -> js.Value:
    try:
        return convert(value)
    except WrongType:
        return js.UNDEFINED


def _ignore(value: js.Value) -> None:
    return None


# Comparisons. An operand has the condition's type, or is null or undefined.


def _exists(value: js.Value, _: js.Value) -> bool:
    return bool(value is not None and value is not js.UNDEFINED and value == value)


def _has_content(value: js.Value, _: js.Value) -> bool:
    return bool(value) and type(value) is not js.Date


def _of_numbers(compare: Compare) -> Compare:
    def compare_numbers(left: js.Value, right: js.Value) -> bool | None:
        try:
            return compare(left, right)
        except TypeError:
            return compare(js.to_double(left), js.to_double(right))

    return compare_numbers


def _of_dates(compare: Compare) -> Compare:
    return lambda left, right: _exists(left, None) and _exists(right, None) and compare(left, right)


def _of_length(compare: Compare) -> Compare:
    compare = _of_numbers(compare)
    return lambda left, right: compare(len(left or ()), right)


def _holds(array: js.Value, wanted: js.Value) -> bool:
    return not js.is_object(wanted) and any(js.strict_equals(each, wanted) for each in array or ())


def _holds_in_any_case(array: js.Value, wanted: js.Value) -> bool:
    if not isinstance(wanted, str):
        return _holds(array, wanted)
    return wanted.lower() in (each.lower() for each in array or () if isinstance(each, str))


def _text(value: js.Value) -> str:
    return value if type(value) is str else "" if js.is_nullish(value) else js.to_string(value)


def _lower_text(value: js.Value) -> str:
    return _text(value).lower()


_UNARY = frozenset({"exists", "notExists", "empty", "notEmpty", "true", "false"})
_OPPOSITES = {
    "notExists": "exists",
    "empty": "notEmpty",
    "notEquals": "equals",
    "notContains": "contains",
    "notStartsWith": "startsWith",
    "notEndsWith": "endsWith",
    "notRegex": "regex",
    "lengthNotEquals": "lengthEquals",
    "false": "true",
}
_ORDERINGS: Mapping[str, Compare] = {
    "gt": operator.gt,
    "lt": operator.lt,
    "gte": operator.ge,
    "lte": operator.le,
}
_TEXT_COMPARISONS: Mapping[str, Compare] = {
    "equals": operator.eq,
    "contains": operator.contains,
    "startsWith": str.startswith,
    "endsWith": str.endswith,
}
_COMPARISONS: Mapping[str, Mapping[str, Compare]] = {
    "string": {"notEmpty": _has_content},
    "number": {
        "notEmpty": _exists,
        "equals": operator.eq,
        **{name: _of_numbers(compare) for name, compare in _ORDERINGS.items()},
    },
    "dateTime": {
        "notEmpty": _exists,
        "equals": _of_dates(operator.eq),
        "notEquals": _of_dates(operator.ne),
        "after": _of_dates(operator.gt),
        "before": _of_dates(operator.lt),
        "afterOrEquals": _of_dates(operator.ge),
        "beforeOrEquals": _of_dates(operator.le),
    },
    "boolean": {"notEmpty": _exists, "true": lambda left, _: left is True, "equals": operator.eq},
    "array": {
        "notEmpty": _has_content,
        "contains": _holds,
        "lengthEquals": _of_length(operator.eq),
        **{f"length{name.title()}": _of_length(compare) for name, compare in _ORDERINGS.items()},
    },
    "object": {"notEmpty": _has_content},
}


def _comparison(kind: str, operation: str, ignore_case: bool, questions: Questions) -> Compare:
    if compare := _find_comparison(kind, operation, ignore_case, questions):
        return compare
    if opposite := _find_comparison(kind, _OPPOSITES.get(operation, ""), ignore_case, questions):
        return negate(opposite)
    questions.run.warn(f"There is no {kind} comparison '{operation}', so it is false, as in n8n")
    return lambda left, right: False


def _find_comparison(
    kind: str, operation: str, ignore_case: bool, questions: Questions
) -> Compare | None:
    text = _lower_text if ignore_case else _text
    match kind, operation:
        case _, "exists":
            return _exists
        case "array", "contains" if ignore_case:
            return _holds_in_any_case
        case "string", "regex":
            return lambda left, right: _regex.matches(questions, text(left), _text(right))
        case "string", _ if compare := _TEXT_COMPARISONS.get(operation):
            return lambda left, right: compare(text(left), text(right))
    return _COMPARISONS.get(kind, {}).get(operation)
