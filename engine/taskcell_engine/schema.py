"""How a node declares the parameters that it implements, and their defaults.

A schema maps each parameter's name to its default, or to one of the classes here:

    {"mode": Choice("append", "combine"), "limit": 10, "options": Group(reset=False)}

Exports omit parameters that are at their default, so `apply` fills them in. A default of None
leaves the parameter out. Whatever a workflow sets and the schema does not name is refused.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from taskcell_engine.expressions import is_template
from taskcell_engine.items import JsonObject

Schema: TypeAlias = Mapping[str, object]


class Choice:
    """One of the listed values, by default the first.

    The result of an expression is not checked: the node refuses one that it does not know.
    """

    def __init__(self, default: object, *others: object) -> None:
        self.default = default
        self.values = (default, *others)


class Selector(Choice):
    """A choice that decides which other parameters count, so it cannot be an expression."""


class Group:
    """An object that holds parameters, such as `options`. It is always there, with its defaults."""

    def __init__(self, schema: Schema | None = None, /, **more: object) -> None:
        self.schema = {**(schema or {}), **more}


class Rows(Group):
    """A list of objects that each hold these parameters. Empty by default."""


@dataclass(frozen=True)
class Verbatim:
    """A parameter whose expressions are not evaluated: code, or what only the editor uses.

    Inside `Rows` it only means that any value is accepted.
    """

    default: object = None


@dataclass
class Applied:
    """A node's parameters, held against its schema."""

    values: JsonObject = field(default_factory=dict)
    # `values` without the verbatim ones.
    evaluated: JsonObject = field(default_factory=dict)
    refusals: list[str] = field(default_factory=list)


def apply(schema: Schema, written: JsonObject, prefix: str = "") -> Applied:
    """Fill in the defaults, and name everything in `written` that is not implemented."""
    applied = Applied()
    for name, rule in schema.items():
        _apply_rule(applied, name, rule, written, prefix + name)
    applied.refusals += [
        f"'{prefix}{name}' is not implemented"
        for name, value in written.items()
        if name not in schema and value not in (None, "", [], {})
    ]
    return applied


def _apply_rule(into: Applied, name: str, rule: object, written: JsonObject, path: str) -> None:
    value = written.get(name)
    if isinstance(rule, Group) and not is_template(value):
        nest = _apply_rows if isinstance(rule, Rows) else _apply_group
        into.values[name], into.evaluated[name] = nest(rule, value, path, into.refusals)
        return
    if name not in written:
        value = rule.default if isinstance(rule, Choice | Verbatim) else rule
        if value is None:
            return
    if isinstance(rule, Selector) and is_template(value):
        into.refusals.append(f"'{path}' cannot be an expression")
    if isinstance(rule, Choice) and value not in rule.values and not is_template(value):
        known = ", ".join(repr(choice) for choice in rule.values if choice is not None)
        into.refusals.append(f"'{path}' set to {value!r} is not implemented (only {known})")
    into.values[name] = value
    if not isinstance(rule, Verbatim):
        into.evaluated[name] = value


def _apply_group(rule: Group, value: object, path: str, refusals: list[str]) -> tuple[Any, Any]:
    if value and not isinstance(value, dict):
        refusals.append(f"'{path}' must be an object")
    applied = apply(rule.schema, value if isinstance(value, dict) else {}, f"{path}.")
    refusals += applied.refusals
    return applied.values, applied.evaluated


def _apply_rows(rule: Group, value: object, path: str, refusals: list[str]) -> tuple[Any, Any]:
    if value and not isinstance(value, list):
        refusals.append(f"'{path}' must be a list")
    rows = [
        _apply_group(rule, row, f"{path}[{index}]", refusals)[0]
        for index, row in enumerate(value if isinstance(value, list) else [])
    ]
    return rows, rows
