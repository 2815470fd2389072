"""The language layer: early, clear refusals in front of the kernel's, which are the boundary.

RestrictedPython's stock policy rewrites nearly every operation into a guarded call. This one only
checks, so a script that passes runs unchanged.
"""

import ast
from collections.abc import Callable
from typing import Any, NoReturn

from RestrictedPython.transformer import INSPECT_ATTRIBUTES, RestrictingNodeTransformer

from .errors import SCRIPT_FILE, refuse_files
from .syntax import Node, Syntax

# These lead from a value to the interpreter's frames, code, importer or other classes.
_INTERNALS = INSPECT_ATTRIBUTES | {
    "__base__",
    "__bases__",
    "__builtins__",
    "__closure__",
    "__code__",
    "__getattribute__",
    "__globals__",
    "__import__",
    "__loader__",
    "__mro__",
    "__reduce__",
    "__reduce_ex__",
    "__self__",
    "__spec__",
    "__subclasses__",
    "_current_frames",
    "_getframe",
}

# Syntax that the stock policy refuses, rewrites or does not know.
_ORDINARY = """
    AnnAssign Assign AsyncFor AsyncFunctionDef AsyncWith AugAssign Await Call ClassDef For
    FunctionDef Import Lambda Match MatchAs MatchMapping MatchOr MatchSequence MatchSingleton
    MatchStar MatchValue Module Nonlocal ParamSpec Subscript TryStar TypeAlias TypeVar TypeVarTuple
    With comprehension match_case
"""


class SecurityError(SyntaxError):
    """The script names something that scripts may not use."""


def _refusal(name: str) -> str:
    return f"scripts cannot use {name}, which exposes the interpreter's internals"


class _Policy(RestrictingNodeTransformer):
    def node_contents_visit(self, node: Node) -> Node:
        return node  # `check` brings every node here itself

    def error(self, node: ast.AST, info: str) -> NoReturn:
        raise SecurityError(info, (SCRIPT_FILE, getattr(node, "lineno", None), None, None))

    def check_name(self, node: ast.AST, name: str | None, allow_magic_methods: bool = True) -> None:
        if name in _INTERNALS:
            self.error(node, _refusal(name))

    def visit_Name(self, node: ast.Name) -> None:
        if node.id.startswith("__"):  # `f_code` is harmless as a variable
            self.check_name(node, node.id)

    def visit_Attribute(self, node: ast.Attribute) -> None:
        self.check_name(node, node.attr)

    def visit_ImportFrom(self, node: ast.ImportFrom) -> None:
        for alias in node.names:
            self.check_name(node, alias.name)

    def visit_MatchClass(self, node: ast.MatchClass) -> None:
        for attribute in node.kwd_attrs:
            self.check_name(node, attribute)


for _kind in _ORDINARY.split():
    setattr(_Policy, f"visit_{_kind}", _Policy.node_contents_visit)


_policy = _Policy()
# `visit` builds each method's name, which in a new fork costs a page fault for every node.
_VISITORS = {
    kind: getattr(_policy, f"visit_{name}", _policy.generic_visit)
    for name, kind in vars(ast).items()
    if isinstance(kind, type) and name == kind.__name__
}


def check(syntax: Syntax) -> None:
    for node in syntax.nodes:
        _VISITORS[type(node)](node)


def _guard(access: Callable[..., object]) -> Callable[..., object]:
    """Make `getattr` or one of its kin refuse what `check` refuses."""

    def guarded(target: object, name: str, /, *rest: object) -> object:
        if name in _INTERNALS:
            raise AttributeError(_refusal(name))
        return access(target, name, *rest)

    return guarded


def _unavailable(name: str) -> Callable[..., NoReturn]:
    def refuse(*_args: object, **_kwargs: object) -> NoReturn:
        raise PermissionError(f"scripts cannot use {name}()")

    return refuse


_REFUSED_BUILTINS = {
    "open": refuse_files,
    **{name: _unavailable(name) for name in ("breakpoint", "compile", "eval", "exec", "input")},
}


def restrict(builtins: dict[str, Any]) -> None:
    builtins.update(_REFUSED_BUILTINS)
    for name in ("getattr", "setattr", "delattr"):
        builtins[name] = _guard(builtins[name])
