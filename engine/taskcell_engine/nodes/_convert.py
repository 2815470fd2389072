"""Turning a value into the type that a field or a condition asks for.

No function here is given null or `undefined`: each node has its own rule for those. One that takes
`questions` may give `UNDEFINED` until they have been fetched.
"""

import math
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import UTC, datetime, timedelta, tzinfo
from typing import Any
from zoneinfo import ZoneInfo

from taskcell_engine import js_json
from taskcell_engine.expressions import js
from taskcell_engine.node import NodeError
from taskcell_engine.nodes._questions import Question, Questions

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MILLISECOND = timedelta(milliseconds=1)
# What Python, Luxon and V8 all read alike. Every other way to write a date goes to a cell.
_PLAIN_DATE = re.compile(
    r"[12]\d{3}-\d\d-\d\d(?:[T ](?:[01]\d|2[0-3]):\d\d(?::\d\d(?:\.\d{1,9})?)?"
    r"(?:Z|[+-]\d\d:[0-5]\d)?)?",
    re.ASCII,
)
_MAX_SHOWN = 60


class WrongType(NodeError):
    def __init__(self, value: js.Value, wanted: str, description: str | None = None) -> None:
        super().__init__(f"Expected {wanted}, but got {show(value)}", description=description)


def show(value: js.Value) -> str:
    """A value as an error message names it."""
    if isinstance(value, dict | list):
        return "an object" if isinstance(value, dict) else "an array"
    text = js.stringify(value[: _MAX_SHOWN + 1]) if isinstance(value, str) else js.to_string(value)
    text = text if len(text) <= _MAX_SHOWN else f"{text[:_MAX_SHOWN]}…"
    if js.is_nullish(value):
        return text
    return f"the {'date' if isinstance(value, js.Date) else js.type_of(value)} {text}"


def to_text(value: js.Value) -> str:
    if type(value) in (dict, list):
        return js_json.write(value)
    return js.stringify(value) if type(value) is js.Date else js.to_string(value)


def to_number(value: js.Value) -> float:
    number = js.to_number(value)
    if math.isnan(number):
        raise WrongType(value, "a number")
    return number


def to_boolean(value: js.Value) -> bool:
    if isinstance(value, str) and value.lower() in ("true", "false"):
        return value.lower() == "true"
    number = js.to_double(value)
    if number not in (0, 1) or is_blank_text(value):
        raise WrongType(value, "a boolean")
    return number == 1


def is_blank_text(value: js.Value) -> bool:
    return isinstance(value, str) and not js.trim(value)


def to_array(value: js.Value) -> list[Any]:
    if isinstance(value, list):
        return value
    text = js.to_string(value)
    for spelling in (text, text.replace("'", '"')):
        with suppress(ValueError):
            if isinstance(parsed := js_json.parse(spelling), list):
                return parsed
    raise WrongType(value, "an array")


# The conversions that need no cell.
BY_TYPE: Mapping[str, Callable[[js.Value], js.Value]] = {
    "string": to_text,
    "number": to_number,
    "boolean": to_boolean,
    "array": to_array,
}


def to_object(questions: Questions, value: js.Value) -> js.Value:
    """Text may be JSON or a JavaScript literal."""
    if isinstance(value, dict | js.Date):
        return value
    text = js.to_string(value)
    try:
        parsed = js_json.parse(text)
    except ValueError:
        if "{" not in text:
            raise WrongType(value, "an object") from None
        return _ask(questions, ("literal", text), value, "an object")
    if not isinstance(parsed, dict | None):
        raise WrongType(value, "an object")
    return parsed


def to_iso(questions: Questions, value: js.Value) -> js.Value:
    """A date in any format that Luxon or JavaScript knows, as ISO text."""
    return _ask(questions, ("iso", _date_text(value)), value, "a date")


def to_millis(questions: Questions, value: js.Value) -> js.Value:
    """`to_iso` as a time since the epoch. A date without a zone is in the workflow's."""
    if isinstance(value, js.Date) and value.iso:
        return value.epoch_ms
    if isinstance(value, str):
        zone = questions.run.timezone
        with suppress(ValueError):
            return _plain_millis(value, UTC if zone == "UTC" else ZoneInfo(zone))
    return _ask(questions, ("millis", _date_text(value)), value, "a date")


def to_legacy_millis(questions: Questions, value: js.Value) -> js.Value:
    """What the oldest nodes take for a date: milliseconds, or what `new Date` reads, in UTC."""
    if isinstance(value, str):
        with suppress(ValueError):
            return _plain_millis(value, UTC)
        return _ask(questions, ("parseDate", value), value, "a date")
    is_instant = js.type_of(value) == "number" or (type(value) is js.Date and not value.is_luxon)
    if not is_instant or math.isnan(millis := js.to_double(value)):
        raise WrongType(value, "a date")
    return millis


def _plain_millis(text: str, zone: tzinfo) -> int:
    if not _PLAIN_DATE.fullmatch(text):
        raise ValueError(text)
    moment = datetime.fromisoformat(text)
    return ((moment if moment.tzinfo else moment.replace(tzinfo=zone)) - _EPOCH) // _MILLISECOND


def _date_text(value: js.Value) -> str:
    return (value.iso or "") if isinstance(value, js.Date) else js.trim(js.to_string(value))


def _ask(questions: Questions, question: Question, value: js.Value, wanted: str) -> js.Value:
    answer = questions.ask(question)
    if answer is None:
        raise WrongType(value, wanted)
    return answer
