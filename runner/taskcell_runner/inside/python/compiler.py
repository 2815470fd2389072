"""Compiles a script into a function's code, while its top level still behaves like a module's.

Top-level variables are the function's locals, which is fastest, unless something needs them to
be globals.
"""

import ast
import builtins
import sys
from collections.abc import Awaitable, Set
from inspect import isawaitable
from types import CodeType
from typing import NamedTuple

from . import dotted
from .errors import SCRIPT_FILE
from .syntax import FUNCTIONS, Syntax, at, call, own_scope

NATIVE_NAMES = frozenset({"_items", "_item"})
_DOTTED_ATTRIBUTES = frozenset({"json", "binary", "to_py"})
_BUILTIN_NAMES = frozenset(vars(builtins))
_READS_GLOBALS = frozenset({"globals", "eval", "exec", "get_type_hints"})
_START = ast.Pass(lineno=1, col_offset=0, end_lineno=1, end_col_offset=0)


class Script(NamedTuple):
    """Made of what `marshal` can write, so that a later cell need not compile it again."""

    code: CodeType
    parameters: list[str]  # provided names that the script also assigns
    has_dot_access: bool
    read: set[str]
    provided: set[str]
    """Those of the names that it reads which the task offered."""
    packages: set[str]


def compile_script(syntax: Syntax, offered: Set[str]) -> Script:
    """`offered` holds the names of the API and the task's variables."""
    provided = syntax.read.intersection(offered)
    global_names = _global_names(syntax)
    has_dot_access = _wants_dot_access(syntax, provided)
    is_async = _awaits_at_top_level(syntax)
    if has_dot_access:
        dotted.rewrite(syntax)
    _allow_awaiting_values(syntax)
    _fit_into_function(syntax, global_names)
    parameters = sorted((provided & syntax.assigned) - global_names)
    module = _wrap(syntax.tree.body, parameters, global_names, is_async)
    constants = compile(module, SCRIPT_FILE, "exec", dont_inherit=True).co_consts
    code = next(constant for constant in constants if type(constant) is CodeType)
    packages = syntax.imported_packages()
    return Script(code, parameters, has_dot_access, syntax.read, provided, packages)


def _wants_dot_access(syntax: Syntax, provided: Set[str]) -> bool:
    others = provided - NATIVE_NAMES
    if provided & NATIVE_NAMES:
        others -= syntax.assigned  # as in `for item in _items`
    return bool(others) or any(
        node.attr in _DOTTED_ATTRIBUTES for node in syntax.all(ast.Attribute)
    )


def _global_names(syntax: Syntax) -> set[str]:
    if "*" in syntax.imported or _READS_GLOBALS & syntax.read:
        names = set(syntax.assigned)
    else:
        names = syntax.assigned & _BUILTIN_NAMES  # as in `sum = sum(prices)`
    # Dataclasses and `typing` look up the names in annotations among the module's globals.
    names |= syntax.imported - {"*"}
    names.update(node.name for node in syntax.all(ast.ClassDef))
    names.update(node.name for node in syntax.all(ast.FunctionDef))
    names.update(node.name for node in syntax.all(ast.AsyncFunctionDef))
    for enclosed in syntax.all(ast.Nonlocal):
        names.difference_update(enclosed.names)
    for declared in syntax.all(ast.Global):
        names.update(declared.names)
    return names


def _awaits_at_top_level(syntax: Syntax) -> bool:
    waits = (ast.Await, ast.AsyncFor, ast.AsyncWith)
    if not syntax.has(*waits, ast.AsyncFunctionDef):
        return False
    return any(
        isinstance(node, waits) or (isinstance(node, ast.comprehension) and node.is_async)
        for node in syntax.top_level()
    )


def _allow_awaiting_values(syntax: Syntax) -> None:
    """Host calls return their value at once, but scripts are apt to await them."""
    for wait in syntax.all(ast.Await):
        wait.value = call(wait, "<awaitable>", wait.value)
    if "asyncio" in syntax.imported_packages():
        for node in syntax.all(ast.Call):
            match node.func:
                case ast.Attribute(ast.Name("asyncio"), "gather"):
                    awaitables = call(node, "<awaitables>", *node.args)
                    node.args = [at(node, ast.Starred(awaitables, ast.Load()))]


def _fit_into_function(syntax: Syntax, global_names: set[str]) -> None:
    for node in syntax.all(ast.ImportFrom):
        if node.names[0].name == "*":
            module = at(node, ast.Constant("." * node.level + (node.module or "")))
            syntax.replace(node, at(node, ast.Expr(call(node, "<import_all>", module))))
    if syntax.has(ast.AnnAssign, ast.Nonlocal):
        for statement in syntax.top_level():
            if isinstance(statement, ast.AnnAssign):
                statement.simple = 0  # a function may not annotate a global's bare name
            elif isinstance(statement, FUNCTIONS):
                _redirect_nonlocals(syntax, statement, global_names)


def _redirect_nonlocals(syntax: Syntax, function: ast.AST, global_names: set[str]) -> None:
    """One helper may say `nonlocal` of a variable that another calls `global`."""
    for node in own_scope(function):
        if isinstance(node, ast.Nonlocal) and global_names.intersection(node.names):
            global_names.update(node.names)
            syntax.replace(node, at(node, ast.Global(node.names)))


def _wrap(
    statements: list[ast.stmt], parameters: list[str], global_names: set[str], is_async: bool
) -> ast.Module:
    futures: list[ast.stmt] = []
    body: list[ast.stmt] = [at(_START, ast.Global(list(global_names))) if global_names else _START]
    for statement in statements:
        is_future = isinstance(statement, ast.ImportFrom) and statement.module == "__future__"
        (futures if is_future else body).append(statement)
    arguments = ast.arguments(
        [], [at(_START, ast.arg(name)) for name in parameters], None, [], [], None, []
    )
    define = ast.AsyncFunctionDef if is_async else ast.FunctionDef
    function = define(name="<module>", args=arguments, body=body, decorator_list=[])
    return ast.Module([*futures, at(_START, function)], [])


def _import_all(module: str) -> None:
    exec(f"from {module} import *", sys._getframe(1).f_globals)


async def _ready(value: object) -> object:
    return value


def _awaitable(value: object) -> Awaitable[object]:
    return value if isawaitable(value) else _ready(value)


SUPPORT = {
    "<import_all>": _import_all,
    "<awaitable>": _awaitable,
    "<awaitables>": lambda *values: map(_awaitable, values),
    **dotted.SUPPORT,
}
