"""Deep equality of JSON values, exact or fuzzy, in forms that can be hashed."""

import re
from collections.abc import Hashable
from contextlib import suppress
from dataclasses import dataclass

from taskcell_engine import js_json
from taskcell_engine.expressions import js

# Python takes True for 1, so booleans need fingerprints of their own.
_TRUE, _FALSE = object(), object()
_WHOLE_NUMBER = re.compile("[1-9][0-9]{0,14}")
_BLANKS = (None, js.UNDEFINED, "", ())
_AS_BOOLEAN = {"true": _TRUE, "false": _FALSE, "1": _TRUE, "0": _FALSE, 1: _TRUE, 0: _FALSE}


def fingerprint(value: js.Value) -> Hashable:
    """Equal for two values only if they hold the same data, in whatever order their keys are."""
    kind = type(value)
    if kind is dict:
        return frozenset(zip(value, map(fingerprint, value.values()), strict=True))
    if kind is list:
        return tuple(map(fingerprint, value))
    if kind is bool:
        return _TRUE if value else _FALSE
    hashable: Hashable = value
    return hashable


def equal(left: js.Value, right: js.Value) -> bool:
    return bool(left == right and (left is right or fingerprint(left) == fingerprint(right)))


@dataclass(frozen=True)
class Fuzzy:
    """Equality that overlooks the type: 3 is "3", true is 1, and an object is its JSON text.

    It is not transitive. Two values are equal if they are the same, or one stands for the other.
    """

    zero_is_null: bool = False

    def equal(self, left: js.Value, right: js.Value) -> bool:
        if type(left) is type(right):
            return equal(left, right)
        one, other = fingerprint(left), fingerprint(right)
        return one == other or other in self.stands_for(one) or one in self.stands_for(other)

    def stands_for(self, mark: Hashable) -> list[Hashable]:
        """The fingerprints of other types of value that this fingerprint is a way to write."""
        if mark in _BLANKS:
            return [blank for blank in _BLANKS if blank != mark]
        found = _spelled_by(mark) if isinstance(mark, str) else []
        word = mark.lower() if isinstance(mark, str) else mark
        if word in _AS_BOOLEAN:
            found.append(_AS_BOOLEAN[word])
        if self.zero_is_null and mark in (0, "0"):
            found.append(None)
        return found


def _spelled_by(text: str) -> list[Hashable]:
    if _WHOLE_NUMBER.fullmatch(text):
        return [int(text)]
    if text.lstrip().startswith(("{", "[")):
        with suppress(ValueError):
            return [fingerprint(js_json.parse(text))]
    elif text[-1].isdigit() and js.to_string(number := js.to_number(text)) == text:
        return [number]
    return []
