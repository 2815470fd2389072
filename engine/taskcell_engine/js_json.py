"""JSON text, read and written as JavaScript does."""

import json
import re

import msgspec

from taskcell import InvalidInput, user_json
from taskcell_engine.errors import NodeError
from taskcell_engine.expressions import js

# Where JavaScript may write otherwise than msgspec: `1.0`, an exponent, or a key that is a number.
_UNLIKE_JAVASCRIPT = re.compile(rb'\.0(?:[,\]}]|\Z)|(?:^|[:,\[])-?[0-9.]++e|"[0-9]++":')


def write(value: js.Value, *, indented: bool = False) -> str:
    """`JSON.stringify`, except that whole numbers keep all their digits."""
    compact = msgspec.json.encode(value)
    if _UNLIKE_JAVASCRIPT.search(compact):
        respelled = json.loads(compact, object_hook=user_json.in_key_order, parse_float=_respelled)
        compact = msgspec.json.encode(respelled)
    return (msgspec.json.format(compact, indent=2) if indented else compact).decode()


def _respelled(number: str) -> msgspec.Raw:
    return msgspec.Raw(js.to_string(float(number)))


def read(text: str) -> js.Value:
    try:
        return user_json.parse(text.encode()) if text else {}
    except InvalidInput as error:
        raise NodeError(f"The file cannot be read: {error}") from error
