"""Turns n8n's lists of allowed packages into the variables that a private broker reads."""

import logging
import os
import re
from collections.abc import Iterable
from importlib import metadata, util
from pathlib import Path

from taskcell import AsyncClient
from taskcell.options import Language
from taskcell_engine.n8n_runner.variables import Variables

log = logging.getLogger("taskcell.n8n")

NPM_VARIABLE = "NODE_FUNCTION_ALLOW_EXTERNAL"
PYTHON_VARIABLE = "N8N_RUNNERS_EXTERNAL_ALLOW"

_NPM_PACKAGE = re.compile(r"(@[\w-][\w.-]*/)?[\w-][\w.-]*")
_MODULE = re.compile(r"[\w./:]+")
_PROBES: dict[Language, tuple[str, str]] = {
    "javascript": ("NODE_FUNCTION_ALLOW_BUILTIN", "require('{}')"),
    "python": ("N8N_RUNNERS_STDLIB_ALLOW", "import {}"),
}
_IN_EVERY_CELL = ("luxon", "jmespath")


def broker_variables(given: Variables) -> dict[str, str]:
    """What n8n's lists allow, on top of what taskcell's own do."""
    variables = {}
    if names := given.names(NPM_VARIABLE):
        node_path = given.text("NODE_PATH").partition(os.pathsep)[0]
        if folder := given.text("TASKCELL_NODE_MODULES") or node_path:
            variables["TASKCELL_NODE_MODULES"] = os.path.abspath(folder)
        variables["TASKCELL_NPM_PACKAGES"] = _joined(
            _npm_packages(names, folder), given.names("TASKCELL_NPM_PACKAGES")
        )
    if names := given.names(PYTHON_VARIABLE):
        variables["TASKCELL_PYTHON_PACKAGES"] = _joined(
            _python_packages(names), given.names("TASKCELL_PYTHON_PACKAGES")
        )
    return variables


async def warn_of_missing_modules(client: AsyncClient, given: Variables) -> None:
    """No setting adds to a cell's built-in modules, so ask one about those that are listed."""
    for language, (variable, probe) in _PROBES.items():
        missing = [
            name
            for name in sorted(filter(_MODULE.fullmatch, given.names(variable)))
            if not (await client.run(probe.format(name), language=language, mode="value")).ok
        ]
        if missing:
            facts = {"modules": missing, "variable": variable}
            log.warning("scripts cannot load these modules", extra=facts)


def _joined(*groups: Iterable[str]) -> str:
    return ",".join(sorted({name for group in groups for name in group}))


def _npm_packages(names: set[str], folder: str) -> set[str]:
    manifests = ("[!.]*/package.json", "@*/*/package.json") if folder else ()
    found = (path.parent for pattern in manifests for path in Path(folder).glob(pattern))
    installed = set(filter(_NPM_PACKAGE.fullmatch, (str(p.relative_to(folder)) for p in found)))
    if "*" in names:
        return installed
    # n8n lists what `require` is given, such as `lodash/fp`.
    wanted = {match[0] if (match := _NPM_PACKAGE.match(name)) else name for name in names}
    _warn_of(wanted.difference(installed, _IN_EVERY_CELL), NPM_VARIABLE, "TASKCELL_NODE_MODULES")
    return wanted & installed


def _python_packages(names: set[str]) -> set[str]:
    if "*" in names:
        modules = filter(str.isidentifier, metadata.packages_distributions())
        return {name for name in modules if not name.startswith(("_", "taskcell"))}
    installed = {name for name in names if name.isidentifier() and util.find_spec(name)}
    _warn_of(names - installed, PYTHON_VARIABLE, "taskcell's Python environment")
    return installed


def _warn_of(missing: set[str], variable: str, place: str) -> None:
    if missing:
        facts = {"packages": sorted(missing), "variable": variable, "looked_in": place}
        log.warning("allowed packages are not installed", extra=facts)
