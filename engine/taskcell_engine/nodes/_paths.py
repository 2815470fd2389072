"""Field paths in dot notation, such as `order.lines[0]["unit price"]`.

A field whose own name is the whole path wins over the nested one. `put` and `remove` change only
the object that they are given, which must be the caller's own: they copy what lies below it.
"""

import re
from collections.abc import Callable
from functools import lru_cache
from typing import Any, TypeAlias

from taskcell_engine.errors import NodeError
from taskcell_engine.expressions import js
from taskcell_engine.expressions.js import UNDEFINED
from taskcell_engine.items import JsonObject

Steps: TypeAlias = tuple[str, ...]
Container: TypeAlias = JsonObject | list[Any]

MAX_STEPS = 100
# How many nulls `put` adds to a list to reach a position past its end.
MAX_PADDING = 10_000

# Writing through these would reach JavaScript's own objects, so n8n stops there.
RESERVED = frozenset({"__proto__", "constructor", "prototype"})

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


def put(target: JsonObject, path: str, value: js.Value, dot_notation: bool = True) -> None:
    """Set a field, making the objects and lists that lead to it. `UNDEFINED` leaves it out."""
    if not dot_notation:
        _assign(target, path, value)
        return
    route = (path,) if path in target else steps(path)
    holder: Container = target
    for depth, step in enumerate(route, 1):
        if step in RESERVED:
            return
        if depth == len(route):
            _assign(holder, step, value)
        else:
            inner = _own_container(_child(holder, step), route[depth])
            _assign(holder, step, inner)
            holder = inner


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


def in_key_order(data: JsonObject) -> JsonObject:
    """The object as JavaScript orders it: keys that are whole numbers come first."""
    if not any(map(str.isdigit, data)):
        return data
    return {key: data[key] for key in js.ordered_keys(data)}


def sort_keys(target: JsonObject) -> None:
    """`in_key_order`, in place."""
    for key in js.ordered_keys(target):
        target[key] = target.pop(key)


def _child(value: js.Value, step: str) -> js.Value:
    if isinstance(value, dict):
        return value.get(step, UNDEFINED)
    if not isinstance(value, list | str):
        return UNDEFINED
    if step == "length":
        return js.length(value) if isinstance(value, str) else len(value)
    index = js.array_index(step)
    return UNDEFINED if index is None or index >= len(value) else value[index]


def _own_container(existing: js.Value, next_step: str) -> Container:
    if isinstance(existing, dict | list):
        return existing.copy()
    return {} if js.array_index(next_step) is None else []


def _assign(holder: Container, key: str, value: js.Value) -> None:
    if isinstance(holder, list):
        _assign_position(holder, key, value)
    elif value is UNDEFINED:
        holder.pop(key, None)
    elif key.isdigit() and key not in holder:
        holder[key] = value
        sort_keys(holder)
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
