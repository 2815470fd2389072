"""Field paths in dot notation, such as `order.lines[0]["unit price"]`.

A field whose own name is the whole path wins over the nested one. `put` and `remove` change only
the object that they are given, which must be the caller's own: they copy what lies below it.
"""

import re
from collections.abc import Callable
from functools import lru_cache
from typing import Any, TypeAlias

from taskcell.user_json import in_key_order as in_key_order
from taskcell_engine.errors import NodeError
from taskcell_engine.expressions import js
from taskcell_engine.expressions.js import UNDEFINED
from taskcell_engine.items import JsonObject

Steps: TypeAlias = tuple[str, ...]
Container: TypeAlias = JsonObject | list[Any]

MAX_STEPS = 100
# How many nulls `put` adds to a list to reach a position past its end.
MAX_PADDING = 10_000

_BRACKETS = re.compile(r"\[[^\[\]]*+\]")
_STEP = re.compile(
    r"""\["(?P<double>(?:[^"\\]|\\.)*+)"\]
      | \['(?P<single>(?:[^'\\]|\\.)*+)'\]
      | \[(?P<number>-?[0-9]++(?:\.[0-9]++)?)\]
      | (?P<name>[^.\[\]]++)
      | (?P<blank>)(?=(?:\.|\[\])(?:\.|\[\]|\Z))""",
    re.VERBOSE,
)
_ESCAPE = re.compile(r"\\(\\?)")


@lru_cache(maxsize=1024)
def steps(path: str) -> Steps:
    """The keys that a path goes through."""
    if "." not in path and not _BRACKETS.search(path):
        return (path,)
    found = [""] if path.startswith(".") else []
    for match in _STEP.finditer(path):
        kind = match.lastgroup or 0
        found.append(
            _ESCAPE.sub(r"\1", match[kind]) if kind in ("double", "single") else match[kind]
        )
        if len(found) > MAX_STEPS:
            raise NodeError(f"The field '{path[:60]}…' is more than {MAX_STEPS} levels deep")
    return tuple(found)


def names(text: js.Value) -> list[str]:
    """The fields in a comma-separated list."""
    return [name for part in js.to_string(text).split(",") if (name := js.trim(part))]


def get(data: JsonObject, path: str, dot_notation: bool = True) -> js.Value:
    """The field's value, or `UNDEFINED`."""
    if path in data or not dot_notation:
        return data.get(path, UNDEFINED)
    value: js.Value = data
    for step in steps(path):
        value = value.get(step, UNDEFINED) if type(value) is dict else _child(value, step)
    return value


def getter(path: str, dot_notation: bool = True) -> Callable[[JsonObject], js.Value]:
    """`get` for one path, which is faster in a loop."""
    if dot_notation and steps(path) != (path,):
        return lambda data: get(data, path)
    return lambda data: data.get(path, UNDEFINED)


def is_plain(path: str) -> bool:
    """Whether `put` does no more with this path than `target[path] = value`."""
    return not ("." in path or "[" in path or path.isdigit() or path == "__proto__")


def put(target: JsonObject, path: str, value: js.Value, dot_notation: bool = True) -> None:
    """Set a field, making the objects and lists that lead to it. `UNDEFINED` leaves it out."""
    if is_plain(path) and value is not UNDEFINED:
        target[path] = value
    else:
        put_all(target, {path: value}, dot_notation)


def put_all(target: JsonObject, fields: JsonObject, dot_notation: bool = True) -> None:
    """`put` for each field in turn. Nothing is copied or put in order more than once."""
    copies: dict[int, Container] = {}
    numbered: dict[int, JsonObject] = {}
    for path, value in fields.items():
        route = steps(path) if dot_notation and path not in target else (path,)
        holder: Container = target
        for depth, step in enumerate(route, 1):
            if step == "__proto__" or (step == "constructor" and "prototype" in route):
                break  # In JavaScript these lead out of the item, so n8n stops here.
            if step.isdigit() and isinstance(holder, dict):
                numbered[id(holder)] = holder
            inner = (
                value if depth == len(route) else _own(_child(holder, step), route[depth], copies)
            )
            _assign(holder, step, inner)
            holder = inner
    for data in numbered.values():
        for key in js.ordered_keys(data):
            data[key] = data.pop(key)


def remove(target: JsonObject, path: str, dot_notation: bool = True) -> None:
    """Delete a field, if it is there. In a list it leaves a null."""
    if path in target or not dot_notation:
        target.pop(path, None)
    elif get(target, path) is not UNDEFINED:
        holder: Container = target
        *route, last = steps(path)
        for step in route:
            inner = _child(holder, step)
            if not isinstance(inner, dict | list):
                return
            _assign(holder, step, inner := inner.copy())
            holder = inner
        _assign(holder, last, UNDEFINED)


def _child(value: js.Value, step: str) -> js.Value:
    if isinstance(value, dict):
        return value.get(step, UNDEFINED)
    if not isinstance(value, list | str):
        return UNDEFINED
    if step == "length":
        return js.length(value) if isinstance(value, str) else len(value)
    index = js.array_index(step)
    return UNDEFINED if index is None or index >= len(value) else value[index]


def _own(existing: js.Value, next_step: str, copies: dict[int, Container]) -> Container:
    """A container to write `next_step` to, in place of what is there."""
    own: Container
    if isinstance(existing, dict | list):
        own = existing if id(existing) in copies else existing.copy()
    else:
        own = {} if js.array_index(next_step) is None else []
    copies[id(own)] = own
    return own


def _assign(holder: Container, key: str, value: js.Value) -> None:
    if isinstance(holder, list):
        _assign_position(holder, key, value)
    elif value is UNDEFINED:
        holder.pop(key, None)
    else:
        holder[key] = value


def _assign_position(holder: list[Any], key: str, value: js.Value) -> None:
    index = js.array_index(key)
    if index is None:
        return  # JSON has no place for a list's named fields.
    missing = index + 1 - len(holder)
    if missing > MAX_PADDING:
        raise NodeError(
            f"Position {index} is more than {MAX_PADDING:,} past the end of its list",
            description="To use a number as a field's name, turn off dot notation.",
        )
    holder.extend([None] * missing)
    holder[index] = None if value is UNDEFINED else value
