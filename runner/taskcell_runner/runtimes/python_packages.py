"""Finds all that an allowed Python package needs: its own files, and its dependencies'."""

from collections.abc import Iterable
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

_SHARED_WITH_OTHERS = ("..", "__pycache__")


def installed_entries(modules: Iterable[str]) -> list[Path]:
    """The entries of site-packages that belong to these modules' distributions."""
    entries = {
        Path(str(distribution.locate_file(top)))
        for distribution in _with_dependencies(_providers(modules))
        for top in {file.parts[0] for file in distribution.files or ()}
        if top not in _SHARED_WITH_OTHERS and not Path(top).is_absolute()
    }
    return sorted(entry for entry in entries if entry.exists())


def _providers(modules: Iterable[str]) -> list[str]:
    names = []
    for module in modules:
        # Most are named alike, which spares reading the file list of everything installed.
        alike = any(metadata.distributions(name=module))
        names += [module] if alike else metadata.packages_distributions().get(module, [])
    return names


def _with_dependencies(names: list[str]) -> Iterable[metadata.Distribution]:
    found: dict[str, metadata.Distribution] = {}
    while names:
        name = canonicalize_name(names.pop())
        if name in found or not (
            distribution := next(iter(metadata.distributions(name=name)), None)
        ):
            continue
        found[name] = distribution
        needs = map(Requirement, distribution.requires or ())
        names += [n.name for n in needs if not n.marker or n.marker.evaluate({"extra": ""})]
    return found.values()
