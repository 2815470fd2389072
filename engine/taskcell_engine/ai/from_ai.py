"""`$fromAI(key, description, type, default)`: a place in a tool's parameters for the model to fill.

The calls are read, never run. Each becomes a look-up in a variable that holds the model's
arguments, so what the model wrote is never part of an expression's text.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from taskcell_engine.ai.json_schema import object_of
from taskcell_engine.expressions import is_template, js
from taskcell_engine.expressions.templates import find_templates, split
from taskcell_engine.js_json import json_or_text
from taskcell_engine.node import JsonObject

VARIABLE = "$toolArguments"

_TYPES = ("string", "number", "boolean", "json")
_KEY = re.compile(r"[A-Za-z0-9_-]{1,64}")
# The editor marks the calls that it wrote with a comment.
_CALL = re.compile(r"(?:/\*[\w-]*+\*/\s*+)?\$from[aA][iI]\s*+\(")
_STRING = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+"|`(?:[^`\\]|\\.)*+`"""
_TOKEN = re.compile(rf"{_STRING}|[][(){{}},]|[^][(){{}},'\"`]++", re.DOTALL)
_DEPTH = {**dict.fromkeys("([{", 1), **dict.fromkeys(")]}", -1)}
_ESCAPED = {"n": "\n", "t": "\t"}


class _Call(NamedTuple):
    source: str
    key: str
    schema: JsonObject


def is_in(tree: object) -> bool:
    return any(_calls_in(tree))


def schema_of(tree: object) -> JsonObject:
    """The arguments that the parameters ask for. Raises `ValueError` for a call that is wrong."""
    fields: JsonObject = {}
    for call in _calls_in(tree):
        known = fields.setdefault(call.key, call.schema)
        if known.get("type") != call.schema.get("type"):
            raise ValueError(f"$fromAI gives '{call.key}' two different types")
        fields[call.key] = known | {k: v for k, v in call.schema.items() if k not in known}
    return object_of(fields, [key for key, field in fields.items() if "default" not in field])


def rewritten(tree: js.Value) -> js.Value:
    """The parameters with a look-up in `VARIABLE` in place of each call."""
    if isinstance(tree, dict):
        return {key: rewritten(value) for key, value in tree.items()}
    if isinstance(tree, list):
        return [*map(rewritten, tree)]
    if is_template(tree):
        look_ups = {call.source: f"{VARIABLE}['{call.key}']" for call in _calls_in(tree)}
        for source in sorted(look_ups, key=len, reverse=True):
            tree = tree.replace(source, look_ups[source])
    return tree


def _calls_in(tree: object) -> Iterator[_Call]:
    for _, template in find_templates(tree):
        for block in split(template).blocks:
            position = 0
            while start := _CALL.search(block, position):
                arguments, position = _arguments(block, start.end())
                yield _call(block[start.start() : position], *arguments[:4])


def _arguments(code: str, position: int) -> tuple[list[str], int]:
    """The text of each argument of a call that opens before `position`, and where it ends."""
    arguments, start, depth = [], position, 0
    while token := _TOKEN.match(code, position):
        position, depth = token.end(), depth + _DEPTH.get(token[0], 0)
        if depth < 0 or (depth == 0 and token[0] == ","):
            arguments.append(code[start : token.start()].strip())
            start = position
        if depth < 0:
            return arguments, position
    raise ValueError("a call of $fromAI is not closed")


def _call(source: str, key: str, description: str = "", kind: str = "", default: str = "") -> _Call:
    if not (re.fullmatch(_STRING, key) and _KEY.fullmatch(key := _unquoted(key))):
        raise ValueError("the key of $fromAI must be 1 to 64 letters, digits, _ or -, in quotes")
    if (kind := _unquoted(kind).lower() or "string") not in _TYPES:
        raise ValueError(f"the type of $fromAI('{key}') must be one of {', '.join(_TYPES)}")
    schema: JsonObject = {} if kind == "json" else {"type": kind}
    if description := _unquoted(description).strip():
        schema["description"] = description
    if default:
        text = _unquoted(default)
        schema["default"] = text if kind == "string" else json_or_text(text)
    return _Call(source, key, schema)


def _unquoted(code: str) -> str:
    if not re.fullmatch(_STRING, code, re.DOTALL):
        return code
    return re.sub(r"\\(.)", lambda match: _ESCAPED.get(match[1], match[1]), code[1:-1])
