"""JSON text, read and written as JavaScript does."""

import json
import re
from contextlib import suppress

import msgspec

from taskcell import InvalidInput, codec, user_json
from taskcell_engine.errors import NodeError
from taskcell_engine.expressions import js

# Where JavaScript may write otherwise than msgspec: `1.0`, an exponent, or a key that is a number.
_WRITTEN_OTHERWISE = re.compile(rb'\.0(?:[,\]}]|\Z)|(?:^|[:,\[])-?[0-9.]++e|"[0-9]++":')
# Where it reads otherwise: a key that is a number, or a whole number with a fraction of zero.
_READ_OTHERWISE = re.compile(rb'"[0-9]+"\s*:|\.0+\s*(?:[,\]}]|\Z)')


def parse(text: str) -> js.Value:
    """`JSON.parse`, with its order of keys and its one kind of number. Raises `ValueError`."""
    data = codec.mend_surrogates(text.encode())
    try:
        value = msgspec.json.decode(data)
        user_json.check_nesting([value])
    except (RecursionError, InvalidInput):
        raise ValueError(f"it is nested more than {user_json.MAX_NESTING} levels deep") from None
    if not _READ_OTHERWISE.search(data):
        return value
    return json.loads(
        data,
        object_hook=user_json.in_key_order,
        parse_float=lambda number: js.number(float(number)),
    )


def json_or_text(text: str) -> js.Value:
    with suppress(ValueError):
        return parse(text)
    return text


def json_parameter(value: js.Value, subject: str) -> js.Value:
    """A parameter that holds JSON: as text, or as what an expression gave."""
    try:
        return parse(value) if isinstance(value, str) else js.to_json(value)
    except ValueError as error:
        raise NodeError(f"{subject} is not valid JSON: {error}") from None


def write(value: js.Value, *, indented: bool = False) -> str:
    """`JSON.stringify`, except that whole numbers keep all their digits."""
    compact = msgspec.json.encode(value)
    if _WRITTEN_OTHERWISE.search(compact):
        respelled = json.loads(compact, object_hook=user_json.in_key_order, parse_float=_respelled)
        compact = msgspec.json.encode(respelled)
    return (msgspec.json.format(compact, indent=2) if indented else compact).decode()


def _respelled(number: str) -> msgspec.Raw:
    return msgspec.Raw(js.to_string(float(number)))
