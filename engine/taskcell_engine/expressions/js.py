"""JavaScript's values and conversions, for nodes and expressions that must act as n8n's do.

A value is plain JSON, except that the whole result of an expression may be `UNDEFINED`, a
`Date`, NaN or an infinity. `to_json` turns those into something that an item can hold.
"""

import enum
import math
import operator
import re
from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal
from json.encoder import encode_basestring
from typing import Any, Final, TypeAlias

from taskcell.user_json import array_index as array_index
from taskcell.user_json import ordered_keys as ordered_keys

Value: TypeAlias = Any

MAX_SAFE_INTEGER: Final = 2**53 - 1
_NUMBERS = (int, float)
_WHITESPACE = (
    "\t\n\v\f\r \xa0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a"
    "\u2028\u2029\u202f\u205f\u3000\ufeff"
)
_DECIMAL = re.compile(r"[+-]?(?:Infinity|(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][+-]?[0-9]+)?)")
_PREFIXED = re.compile(r"0(?:[xX][0-9a-fA-F]+|[oO][0-7]+|[bB][01]+)")


class Undefined(enum.Enum):
    UNDEFINED = enum.auto()

    def __bool__(self) -> bool:
        return False

    def __repr__(self) -> str:
        return "undefined"


UNDEFINED: Final = Undefined.UNDEFINED


@dataclass(frozen=True, slots=True)
class Date:
    """A `Date`, or a Luxon `DateTime` if it has a zone. An invalid one has no `iso`."""

    iso: str | None
    epoch_ms: float
    zone: str | None
    text: str
    """What `String()` gives."""

    @property
    def is_luxon(self) -> bool:
        return self.zone is not None


def to_json(value: Value) -> Value:
    """The result of one expression, as an item can hold it."""
    if value is UNDEFINED or (type(value) is float and not math.isfinite(value)):
        return None
    return value.iso if type(value) is Date else value


def is_nullish(value: Value) -> bool:
    return value is None or value is UNDEFINED


def is_object(value: Value) -> bool:
    """Whether it is anything but a primitive: an object, a list or a date."""
    return isinstance(value, (dict, list, Date))


def type_of(value: Value) -> str:
    """`typeof value`."""
    if isinstance(value, str):
        return "string"
    if isinstance(value, bool):
        return "boolean"
    if isinstance(value, _NUMBERS):
        return "number"
    return "undefined" if value is UNDEFINED else "object"


def truthy(value: Value) -> bool:
    """`Boolean(value)`: empty lists and objects are true, and NaN is false."""
    return (bool(value) and value == value) or is_object(value)


def number(value: float) -> int | float:
    """A whole number as an `int`, so that it is written without a fraction."""
    return int(value) if abs(value) <= MAX_SAFE_INTEGER and value == int(value) else value


def to_number(value: Value) -> int | float:
    """`Number(value)`, as an `int` when it is whole."""
    return number(to_double(value))


def to_double(value: Value) -> float:
    """`Number(value)`, as a `float` to calculate with."""
    if isinstance(value, _NUMBERS):
        try:
            return float(value)
        except OverflowError:
            return math.inf if value > 0 else -math.inf
    if value is None:
        return 0.0
    if isinstance(value, Date):
        return value.epoch_ms
    text = trim(to_string(value))
    if _DECIMAL.fullmatch(text):
        return float(text)
    if _PREFIXED.fullmatch(text):
        return to_double(int(text, 0))
    return math.nan if text else 0.0


def to_string(value: Value) -> str:
    """`String(value)`."""
    if isinstance(value, str):
        return value
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, _NUMBERS):
        return _format_number(value)
    if isinstance(value, list):
        return ",".join(["" if is_nullish(each) else to_string(each) for each in value])
    if isinstance(value, Date):
        return value.text
    if value is None:
        return "null"
    return "undefined" if value is UNDEFINED else "[object Object]"


def as_text(value: Value) -> str:
    """`String(value)`, except that an object or a list gives its JSON."""
    return stringify(value) if isinstance(value, dict | list) else to_string(value)


def luxon_as_text(value: Value) -> Value:
    """n8n's nodes see a `DateTime` as text when it is a field of the parameter that they read."""
    return value.text if type(value) is Date and value.is_luxon else value


def _format_number(value: float) -> str:
    if abs(value) <= MAX_SAFE_INTEGER and value == int(value):
        return str(int(value))
    double = to_double(value)
    if not math.isfinite(double):
        return "NaN" if math.isnan(double) else "Infinity" if double > 0 else "-Infinity"
    # Both languages pick the shortest digits, but switch to an exponent at different sizes.
    notation = "f" if 1e-6 <= abs(double) < 1e21 else "e"
    return format(Decimal(repr(double)), notation).removesuffix(".0")


def trim(text: str) -> str:
    return text.strip(_WHITESPACE)


def length(text: str) -> int:
    """`text.length`, which counts UTF-16 code units."""
    return len(text) if text.isascii() else len(_code_units(text)) // 2


def _code_units(text: str) -> bytes:
    return text.encode("utf-16-be", "surrogatepass")


def strict_equals(left: Value, right: Value) -> bool:
    """`left === right`."""
    if isinstance(left, str):
        return bool(left == right)
    if type(left) in _NUMBERS and type(right) in _NUMBERS:
        return to_double(left) == to_double(right)
    return left is right


def loose_equals(left: Value, right: Value) -> bool:
    """`left == right`."""
    if is_nullish(left) or is_nullish(right):
        return is_nullish(left) and is_nullish(right)
    if type_of(left) == type_of(right):
        return strict_equals(left, right)
    if is_object(left) or is_object(right):
        return loose_equals(_to_primitive(left), _to_primitive(right))
    return to_double(left) == to_double(right)


def less_than(left: Value, right: Value, *, or_equal: bool = False) -> bool:
    """`left < right` or `left <= right`. Swap the two for `>` and `>=`."""
    compare = operator.le if or_equal else operator.lt
    if is_object(left) or is_object(right):
        left, right = (
            each.epoch_ms if type(each) is Date else _to_primitive(each) for each in (left, right)
        )
    if isinstance(left, str) and isinstance(right, str):
        return bool(compare(_code_units(left), _code_units(right)))
    return bool(compare(to_double(left), to_double(right)))


def _to_primitive(value: Value) -> Value:
    if isinstance(value, Date) and value.is_luxon:
        return value.epoch_ms
    return to_string(value) if is_object(value) else value


def stringify(value: Value, indent: int = 0) -> str:
    """`JSON.stringify(value, null, indent)`, except that `undefined` alone gives `null`."""
    return _stringify(value, "\n" if indent else "", " " * indent)


def _stringify(value: Value, margin: str, step: str) -> str:
    inner = margin + step
    if isinstance(value, list):
        return _enclose("[]", [_stringify(each, inner, step) for each in value], margin, inner)
    if isinstance(value, dict):
        colon = ": " if step else ":"
        fields = [
            encode_basestring(key) + colon + _stringify(value[key], inner, step)
            for key in ordered_keys(value)
            if value[key] is not UNDEFINED
        ]
        return _enclose("{}", fields, margin, inner)
    value = to_json(value)
    return encode_basestring(value) if isinstance(value, str) else to_string(value)


def _enclose(brackets: str, parts: Iterable[str], margin: str, inner: str) -> str:
    body = f",{inner}".join(parts)
    return f"{brackets[0]}{inner}{body}{margin}{brackets[1]}" if body else brackets
