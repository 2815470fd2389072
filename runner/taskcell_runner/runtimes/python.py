"""Python cells: forks of the interpreter that runs the runner."""

import importlib.util
import sys
import sysconfig
import zoneinfo
from collections.abc import Iterable, Sequence
from pathlib import Path

from taskcell_runner.runtimes.recipe import (
    INSIDE,
    Flavour,
    Recipe,
    existing,
    named_in,
    shared_libraries,
)

_CELLS_OWN_MODULES = ("msgspec", "RestrictedPython", "tzdata", "jmespath")
_NOT_STANDARD = ("site-packages", "dist-packages")


class PythonRuntime:
    def flavour(self, code: str, allowed_packages: Sequence[str], memory_mib: int) -> Flavour:
        return Flavour(named_in(code, allowed_packages))

    def recipe(self, flavour: Flavour) -> Recipe:
        packages = _locate(flavour.packages)
        entries = []
        if packages:
            from taskcell_runner.runtimes.python_packages import installed_entries

            entries = installed_entries(packages)
        importable = {entry.name.partition(".")[0] for entry in entries}
        modules = _locate([*_CELLS_OWN_MODULES, *filter(str.isidentifier, importable)]) | packages
        standard = Path(sysconfig.get_path("stdlib"))
        return Recipe(
            readable=[
                INSIDE,
                *modules.values(),
                *entries,
                *existing(path for path in standard.iterdir() if path.name not in _NOT_STANDARD),
                *existing(map(Path, zoneinfo.TZPATH)),
                *shared_libraries(Path(sys.base_prefix)),
            ],
            listable=[standard],
            modules=modules,
            distributions=[entry for entry in entries if entry.suffix == ".dist-info"],
            packages=packages,
            spares=3,
        )


def _locate(names: Iterable[str]) -> dict[str, Path]:
    """The folder or file of each of these top-level modules that is installed."""
    found = {}
    for name in names:
        if name in sys.stdlib_module_names or not (spec := importlib.util.find_spec(name)):
            continue
        if location := next(iter(spec.submodule_search_locations or ()), spec.origin):
            found[name] = Path(location)
    return found
