"""Dot access to plain dicts, as in `item.json.total`, by rewriting the script.

The data is not wrapped, so it decodes and encodes at full speed, and libraries see real dicts.
JSON holds nothing callable, which settles the clash between keys and methods: `order.items()` is
left as it is, and `order.items` looks for a key first.
"""

import ast
from collections.abc import Iterator
from typing import Any

from .syntax import Syntax, at, call, load

_DICT_METHODS = frozenset(dir(dict))
_LOOKUPS = frozenset({"get", "pop", "setdefault"})


def rewrite(syntax: Syntax) -> None:
    untouched = {*_functions(syntax), *_declarations(syntax)}
    rebound = syntax.assigned | {parameter.arg for parameter in syntax.all(ast.arg)}
    never_dicts = ({"self"} - syntax.assigned) | (syntax.imported - rebound)
    for node in reversed(syntax.all(ast.Attribute)):
        owner = node.value
        if isinstance(owner, ast.Name) and owner.id in never_dicts:
            continue
        if node.attr == "to_py" and isinstance(node.ctx, ast.Load):
            syntax.replace(node, call(node, "<to_py>", owner))
        elif node in untouched or node.attr.startswith("__"):
            continue
        elif isinstance(node.ctx, ast.Load):
            syntax.replace(node, _read(node))
        else:
            node.value = call(node, "<fields>", owner)


def _read(node: ast.Attribute) -> ast.expr:
    lookup = call(node, "<read>", node.value, at(node, ast.Constant(node.attr)))
    if not isinstance(node.value, ast.Name) or node.attr == "length":
        return lookup
    # `point.x` in a hot loop should not cost a call.
    kind = call(node, "<type>", node.value)
    is_dict = at(node, ast.Compare(kind, [ast.Is()], [load(node, "<dict>")]))
    return at(node, ast.IfExp(is_dict, lookup, node))


def _functions(syntax: Syntax) -> Iterator[ast.expr]:
    """Expressions that are called, at once or later as in `max(counts, key=counts.get)`."""
    called_names = set()
    passed: list[ast.expr] = [word.value for word in syntax.all(ast.keyword) if word.arg == "key"]
    for node in syntax.all(ast.Call):
        yield node.func
        if isinstance(node.func, ast.Name):
            called_names.add(node.func.id)
            if node.func.id in ("map", "filter"):
                passed += node.args[:1]
        elif isinstance(node.func, ast.Attribute) and node.func.attr in ("map", "apply"):
            passed += node.args[:1]
    yield from _attributes(passed, _LOOKUPS)
    for assignment in syntax.all(ast.Assign):
        target = assignment.targets[0]
        if isinstance(target, ast.Name) and target.id in called_names:
            yield from _attributes([assignment.value], _DICT_METHODS)


def _attributes(nodes: list[ast.expr], names: frozenset[str]) -> list[ast.expr]:
    return [node for node in nodes if isinstance(node, ast.Attribute) and node.attr in names]


def _declarations(syntax: Syntax) -> Iterator[ast.AST]:
    """Nodes in patterns and annotations, which must keep their form."""
    roots: list[ast.AST | None] = [case.pattern for case in syntax.all(ast.match_case)]
    roots += [node.annotation for node in syntax.all(ast.AnnAssign)]
    roots += [node.annotation for node in syntax.all(ast.arg)]
    roots += [node.returns for node in syntax.all(ast.FunctionDef)]
    roots += [node.returns for node in syntax.all(ast.AsyncFunctionDef)]
    for root in filter(None, roots):
        yield from ast.walk(root)


def read(owner: Any, name: str, /, *default: object) -> object:
    if type(owner) is dict:
        if name in owner:
            return owner[name]
    elif name == "length" and type(owner) is list:
        return len(owner)
    return getattr(owner, name, *default)


def has(owner: object, name: str, /) -> bool:
    return (type(owner) is dict and name in owner) or hasattr(owner, name)


def write(owner: object, name: str, value: object, /) -> None:
    setattr(_fields(owner), name, value)


class _Fields:
    """Stands for a dict as the target of `=`, `+=` or `del`."""

    def __init__(self, data: dict[str, object]) -> None:
        self.__dict__ = data

    def __getattr__(self, name: str) -> object:
        return read(self.__dict__, name)  # raises the usual error for a missing key


def _fields(owner: object) -> object:
    return _Fields(owner) if type(owner) is dict else owner


def _to_py(owner: Any) -> object:
    """Pyodide's conversion made a copy, and scripts rely on that."""
    return getattr(owner, "to_py", lambda **_options: _copy(owner))


def _copy(value: object) -> object:
    if type(value) is dict:
        return {key: _copy(member) for key, member in value.items()}
    if type(value) is list:
        return [_copy(member) for member in value]
    return value


# No script can spell these names, so none can shadow them.
SUPPORT = {"<read>": read, "<fields>": _fields, "<to_py>": _to_py, "<type>": type, "<dict>": dict}
