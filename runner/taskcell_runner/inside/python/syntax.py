"""A parsed script, indexed in one flat pass: no nesting that Python accepts is too deep for it."""

import ast
from collections import defaultdict
from collections.abc import Iterator
from typing import Any, TypeVar, cast

from .errors import SCRIPT_FILE

Node = TypeVar("Node", bound=ast.AST)

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)

_LEAVES = (ast.expr_context, ast.operator, ast.unaryop, ast.boolop, ast.cmpop)
_BRANCHES = frozenset(
    kind
    for kind in vars(ast).values()
    if isinstance(kind, type) and issubclass(kind, ast.AST) and not issubclass(kind, _LEAVES)
)


class Syntax:
    def __init__(self, source: str) -> None:
        self.tree = _parse(source)
        self.nodes: list[ast.AST] = [self.tree]  # each comes before its children
        self._by_type: defaultdict[type, list[ast.AST]] = defaultdict(list)
        self._slots: dict[ast.AST, tuple[Any, str | int]] = {}  # a node's container and key
        self._index()
        # Scopes are ignored: each of these holds the names so used anywhere in the script.
        self.read: set[str] = set()
        self.assigned: set[str] = set()
        for name in self.all(ast.Name):
            (self.read if type(name.ctx) is ast.Load else self.assigned).add(name.id)
        self.read.update(
            step.target.id for step in self.all(ast.AugAssign) if type(step.target) is ast.Name
        )
        self.imported = {
            alias.asname or alias.name.partition(".")[0] for alias in self.all(ast.alias)
        }

    def _index(self) -> None:
        nodes, slots = self.nodes, self._slots
        for node in nodes:
            self._by_type[type(node)].append(node)
            fields = node.__dict__
            for field in node._fields:
                value = fields[field]
                if type(value) in _BRANCHES:
                    nodes.append(value)
                    slots[value] = fields, field
                elif type(value) is list:
                    for position, child in enumerate(value):
                        if type(child) in _BRANCHES:
                            nodes.append(child)
                            slots[child] = value, position

    def all(self, kind: type[Node]) -> list[Node]:
        return cast("list[Node]", self._by_type.get(kind, []))

    def has(self, *kinds: type[ast.AST]) -> bool:
        return not self._by_type.keys().isdisjoint(kinds)

    def imported_packages(self) -> set[str]:
        modules = [alias.name for node in self.all(ast.Import) for alias in node.names]
        modules += [node.module or "" for node in self.all(ast.ImportFrom)]
        return {module.partition(".")[0] for module in modules}

    def top_level(self) -> Iterator[ast.AST]:
        """The nodes outside the body of any function or class."""
        return own_scope(self.tree)

    def replace(self, old: ast.AST, new: ast.AST) -> None:
        """Replace a node's children before the node itself, as they are swapped in place."""
        container, key = self._slots[old]
        container[key] = new


def own_scope(scope: ast.AST) -> Iterator[ast.AST]:
    pending = list(ast.iter_child_nodes(scope))
    for node in pending:
        yield node
        if not isinstance(node, (*FUNCTIONS, ast.Lambda, ast.ClassDef)):
            pending += ast.iter_child_nodes(node)


def at(place: ast.AST, node: Node) -> Node:
    """Give a new node the position of the one that it stands for."""
    return ast.copy_location(node, place)


def load(place: ast.AST, name: str) -> ast.Name:
    return at(place, ast.Name(name, ast.Load()))


def call(place: ast.AST, function: str, *arguments: ast.expr) -> ast.Call:
    return at(place, ast.Call(load(place, function), list(arguments), []))


def _parse(source: str) -> ast.Module:
    try:
        return ast.parse(source, SCRIPT_FILE)
    except IndentationError:
        lines = (line for line in source.splitlines() if line.strip()[:1] not in ("", "#"))
        if not next(lines, "")[:1].isspace():
            raise
    # As a function's body, the whole script may be indented.
    try:
        tree = ast.parse(f"if 1:\n{source}", SCRIPT_FILE)
    except SyntaxError as error:
        error.lineno = error.lineno and error.lineno - 1
        raise
    ast.increment_lineno(tree, -1)
    tree.body[:1] = cast("ast.If", tree.body[0]).body
    return tree
