"""A script that is ready to run, each time in fresh globals."""

import builtins
import os
import posix
import sys
from collections.abc import Collection, Coroutine
from importlib import import_module
from itertools import product
from types import CoroutineType, FunctionType, ModuleType

from . import api, compiler, dotted, policy
from .errors import refuse_programs
from .imports import ImportGuard
from .workflow import Workflow

_RECURSION_LIMIT = sys.getrecursionlimit()

# Modules that need help to work in a cell, and the modules that give it.
_ADAPTERS = {
    "asyncio": ".loop",
    "micropip": ".pyodide",
    "pyodide": ".pyodide",
    "sqlite3": ".sqlite",
}


def _make_builtins(has_dot_access: bool, language_layer: bool) -> dict[str, object]:
    # `site` is not loaded, and it is what defines `exit` and `quit`.
    names = vars(builtins) | compiler.SUPPORT | {"exit": sys.exit, "quit": sys.exit}
    if has_dot_access:
        names.update(getattr=dotted.read, hasattr=dotted.has, setattr=dotted.write)
    if language_layer:
        policy.restrict(names)
    return names


# Made in the fork server, as a copy in each cell would write to the page of every builtin.
_UNTOUCHED = {choices: _make_builtins(*choices) for choices in product((False, True), repeat=2)}
_builtins: dict[tuple[bool, ...], dict[str, object]] = {}


def renew_builtins() -> None:
    """A script can change its builtins, which the next task in its cell must not see."""
    _builtins.update((choices, names.copy()) for choices, names in _UNTOUCHED.items())


renew_builtins()


class Program:
    def __init__(
        self,
        script: compiler.Script,
        workflow: Workflow,
        *,
        each_item: bool,
        packages: Collection[str],
        language_layer: bool,
    ) -> None:
        self._script, self._workflow = script, workflow
        wanted = script.read | compiler.NATIVE_NAMES  # a script may look for these in `globals()`
        self._globals, self._builders = api.provide(workflow, wanted, each_item)

        names = _builtins[script.has_dot_access, language_layer]
        self._globals["__builtins__"] = names
        if language_layer:
            names["__import__"] = ImportGuard(packages)
        # Left to the kernel, `system` would only return a status that scripts tend to ignore.
        os.system = refuse_programs if language_layer else posix.system

        for module in script.packages & _ADAPTERS.keys():
            import_module(_ADAPTERS[module], __package__).install()

    def run(self) -> object:
        """Run the script on the workflow's current item, and return what it returns."""
        module = sys.modules["__main__"] = ModuleType("__main__")
        names = module.__dict__
        names.update(self._globals)
        for name, build in self._builders.items():
            names[name] = build(self._workflow)
        code, parameters = self._script.code, self._script.parameters
        try:
            result = FunctionType(code, names)(*map(names.get, parameters))
            while type(result) is CoroutineType:
                result = self._complete(result)
        except SystemExit as stop:
            if stop.code:
                raise
            return None
        finally:
            # The limit is what stops the encoder at a cycle before the C stack overflows.
            sys.setrecursionlimit(_RECURSION_LIMIT)
        return result

    def _complete(self, coroutine: Coroutine[object, None, object]) -> object:
        if "asyncio" in self._script.packages:
            import asyncio

            return asyncio.run(coroutine)
        try:
            while True:
                coroutine.send(None)
        except StopIteration as stop:
            return stop.value
