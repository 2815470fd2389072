"""Turns a parsed expression into a closure that gives its value for an item.

Both compiling and calling raise `NeedsCell` rather than guess.
"""

from collections.abc import Callable, Sequence
from typing import TypeAlias

from taskcell_engine.expressions import js, operators
from taskcell_engine.expressions.operators import member, primitive
from taskcell_engine.expressions.scope import Scope
from taskcell_engine.expressions.syntax import (
    Call,
    Chain,
    Computed,
    Key,
    Literal,
    NeedsCell,
    Node,
    Operation,
    Step,
)
from taskcell_engine.expressions.view import CONNECTED_OUTPUT
from taskcell_engine.items import Item

Closure: TypeAlias = Callable[[Scope, int], js.Value]
Steps: TypeAlias = Sequence[Step]

_CONTEXT_VALUES = {"$runIndex": "runIndex", "$mode": "mode", "$vars": "vars"}
_CONTEXT_OBJECTS = {"$workflow": "workflow", "$execution": "execution", "$prevNode": "prevNode"}
_REFUSED_KEYS = ("constructor", "prototype", "__proto__")


def compile_tree(tree: Node) -> Closure:
    match tree:
        case Literal(value):
            return lambda scope, index: value
        case Chain(variable, steps):
            if any(isinstance(step, Key) and step.name in _REFUSED_KEYS for step in steps):
                raise NeedsCell
            return _follow(*_root(variable, steps))
        case Operation(symbol, operands):
            return _operation(symbol, [compile_tree(operand) for operand in operands])


def _operation(symbol: str, operands: list[Closure]) -> Closure:
    match operands:
        case [operand]:
            unary = operators.UNARY[symbol]
            return lambda scope, index: unary(operand(scope, index))
        case [test, then, otherwise]:
            return lambda scope, index: (then if js.truthy(test(scope, index)) else otherwise)(
                scope, index
            )
    left, right = operands
    if symbol == "+":
        return lambda scope, index: _add(scope, left(scope, index), right(scope, index))
    if calculate := operators.ARITHMETIC.get(symbol):
        return lambda scope, index: calculate(
            _operand(left(scope, index)), _operand(right(scope, index))
        )
    if compare := operators.COMPARISONS.get(symbol):
        return lambda scope, index: _compare(compare, left(scope, index), right(scope, index))
    keeps = operators.KEEPS_LEFT[symbol]
    return lambda scope, index: value if keeps(value := left(scope, index)) else right(scope, index)


def _operand(value: js.Value) -> float:
    if type(value) is int and abs(value) <= js.MAX_SAFE_INTEGER:
        return float(value)
    return value if type(value) is float else js.to_double(primitive(value))


def _add(scope: Scope, left: js.Value, right: js.Value) -> js.Value:
    if type(left) is str or type(right) is str:
        return scope.text_of(primitive(left)) + scope.text_of(primitive(right))
    return _operand(left) + _operand(right)


def _compare(
    compare: Callable[[js.Value, js.Value], bool], left: js.Value, right: js.Value
) -> bool:
    has_object = js.is_object(left) or js.is_object(right)
    if has_object and not (js.is_nullish(left) or js.is_nullish(right)):
        raise NeedsCell
    return compare(left, right)


def _follow(start: Closure, steps: Steps) -> Closure:
    """The closure for `start` followed by property accesses."""
    keys: list[Key] = []
    for position, step in enumerate(steps):
        if isinstance(step, Key):
            keys.append(step)
        elif isinstance(step, Computed) and not any(key.optional for key in keys):
            looked_up = _look_up(_follow(start, keys), compile_tree(step.key))
            return _follow(looked_up, steps[position + 1 :])
        else:
            raise NeedsCell
    path = [(key.name, key.optional) for key in keys]

    def walk(scope: Scope, index: int) -> js.Value:
        value = start(scope, index)
        for name, optional in path:
            if type(value) is dict and name in value:
                value = value[name]
            elif optional and js.is_nullish(value):
                return js.UNDEFINED
            else:
                value = member(value, name)
        return value

    return walk if path else start


def _look_up(owner: Closure, key: Closure) -> Closure:
    return lambda scope, index: member(
        owner(scope, index), js.to_string(primitive(key(scope, index)))
    )


def _root(variable: str, steps: Steps) -> tuple[Closure, Steps]:
    """The closure for the start of a chain, as far as plain data, and the steps that are left."""
    match variable, steps:
        case ("$json", [*rest]) | ("$input", [Key("item"), Key("json"), *rest]):
            return lambda scope, index: _json_at(scope.items, index), rest
        case "$input", _:
            return _among(lambda scope: scope.items, steps)
        case "$", [Call(Literal(str(node))), Key("item"), Key("json"), *rest] if node:
            return lambda scope, index: scope.ancestor(node, index).json, rest
        case "$", [Call(Literal(str(node))), *rest] if node:
            return _among(lambda scope: scope.node_items(node), rest)
        case "$node", [Key(node), Key("json"), *rest]:
            return lambda scope, index: _json_at(
                scope.node_items(node, CONNECTED_OUTPUT), index
            ), rest
        case "$itemIndex", _:
            return lambda scope, index: index, steps
        case _, [Key(field), *rest] if variable in _CONTEXT_OBJECTS:
            name = _CONTEXT_OBJECTS[variable]
            return lambda scope, index: _known(_known(scope.view.context, name), field), rest
        case _ if variable in _CONTEXT_VALUES:
            name = _CONTEXT_VALUES[variable]
            return lambda scope, index: _known(scope.view.context, name), steps
    return lambda scope, index: _known(scope.variables, variable), steps


def _among(items: Callable[[Scope], Sequence[Item]], steps: Steps) -> tuple[Closure, Steps]:
    """Like `_root`, for the methods that `$input` and `$('Node')` share."""
    match steps:
        case [Key("first" | "last" as end), Call(None), Key("json"), *rest]:
            position = 0 if end == "first" else -1
            return lambda scope, index: _json_at(items(scope), position), rest
        case [Key("all"), Call(None), Key("length"), *rest]:
            return lambda scope, index: len(items(scope)), rest
        case [Key("all"), Call(None), Computed(Chain("$itemIndex", ())), Key("json"), *rest]:
            return lambda scope, index: _json_at(items(scope), index), rest
        case [Key("all"), Call(None), Key(key), Key("json"), *rest]:
            if (chosen := js.array_index(key)) is not None:
                return lambda scope, index: _json_at(items(scope), chosen), rest
    raise NeedsCell


def _json_at(items: Sequence[Item], index: int) -> js.Value:
    try:
        return items[index].json
    except IndexError:
        raise NeedsCell from None


def _known(values: js.Value, key: str) -> js.Value:
    """The value under a key. What stands in for a missing one is the cell's to say."""
    if values.get(key) is None:
        raise NeedsCell
    return values[key]
