"""JSON files, read and written as JavaScript does."""

import re

import msgspec

from taskcell_engine.expressions import js
from taskcell_engine.node import NodeError
from taskcell_engine.nodes._paths import in_key_order

MAX_DEPTH = 256

# Where JavaScript may write otherwise than msgspec: `1.0`, an exponent, or a key that is a number.
_UNLIKE_JAVASCRIPT = re.compile(rb'\.0(?:[,\]}]|\Z)|(?:^|[:,\[])-?[0-9.]++e|"[0-9]++":')


def write(value: js.Value, *, indented: bool) -> str:
    indent = 2 if indented else 0
    compact = msgspec.json.encode(value)
    if _UNLIKE_JAVASCRIPT.search(compact):
        return js.stringify(value, indent)
    return (msgspec.json.format(compact, indent=indent) if indented else compact).decode()


def read(text: str) -> js.Value:
    try:
        value = js.parse_json(text) if text else {}
    except (ValueError, msgspec.DecodeError) as error:
        raise NodeError(f"The file is not JSON: {error}") from error
    level: list[js.Value] = [[value]]
    for _ in range(MAX_DEPTH + 1):
        level = [inner for holder in level for inner in _values(holder) if type(inner) in _HOLDERS]
        if not level:
            return value
        for holder in level:
            if type(holder) is dict and (ordered := in_key_order(holder)) is not holder:
                holder.clear()
                holder.update(ordered)
    raise NodeError(f"The file's JSON is nested more than {MAX_DEPTH} levels deep")


_HOLDERS = (dict, list)


def _values(holder: js.Value) -> js.Value:
    return holder.values() if type(holder) is dict else holder
