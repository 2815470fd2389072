"""Stand-ins for what scripts of n8n's Pyodide node import to get at packages and plain data."""

import sys
from types import ModuleType


class JsProxy:
    """Nothing is one: items are Python's own dicts and lists from the start."""


def _to_js(value: object, **_options: object) -> object:
    return value


async def _install(*_packages: object, **_options: object) -> None:
    """The operator installs packages. If one is missing, its `import` says so."""


def _register(name: str, **members: object) -> ModuleType:
    module = sys.modules[name] = ModuleType(name)
    vars(module).update(members)
    return module


def install() -> None:
    _register("micropip", install=_install)
    _register("pyodide", ffi=_register("pyodide.ffi", JsProxy=JsProxy, to_js=_to_js))
