"""A parsed script, indexed in one flat pass: no nesting that Python accepts is too deep for it."""

import ast
from collections import defaultdict
from collections.abc import Iterator
from typing import TypeVar, cast

from .errors import SCRIPT_FILE

Node = TypeVar("Node", bound=ast.AST)

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)

_LEAVES = (ast.expr_context, ast.operator, ast.unaryop, ast.boolop, ast.cmpop)


class Syntax:
    def __init__(self, source: str) -> None:
        self.tree = _parse(source)
        self.nodes: list[ast.AST] = [self.tree]  # each comes before its children
        self._by_type: defaultdict[type, list[ast.AST]] = defaultdict(list)
        for node in self.nodes:
            self._by_type[type(node)].append(node)
            for field in node._fields:
                value = getattr(node, field)
                if type(value) is list:
                    self.nodes += [child for child in value if isinstance(child, ast.AST)]
                elif isinstance(value, ast.AST) and not isinstance(value, _LEAVES):
                    self.nodes.append(value)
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

    def all(self, kind: type[Node]) -> list[Node]:
        return cast("list[Node]", self._by_type.get(kind, []))

    def has(self, *kinds: type[ast.AST]) -> bool:
        return not self._by_type.keys().isdisjoint(kinds)

    def imports(self, package: str) -> bool:
        modules = [alias.name for node in self.all(ast.Import) for alias in node.names]
        modules += [node.module or "" for node in self.all(ast.ImportFrom)]
        return any(module.partition(".")[0] == package for module in modules)

    def top_level(self) -> Iterator[ast.AST]:
        """The nodes outside the body of any function or class."""
        return own_scope(self.tree)

    def replace(self, replacements: dict[ast.AST, ast.AST]) -> None:
        """Swap nodes wherever they are, even inside each other's replacements."""
        pending: list[ast.AST] = [self.tree]
        for parent in pending:
            for field, value in ast.iter_fields(parent):
                if type(value) is list:
                    value[:] = [replacements.pop(child, child) for child in value]
                elif value in replacements:
                    setattr(parent, field, replacements.pop(value))
            pending += ast.iter_child_nodes(parent)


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
