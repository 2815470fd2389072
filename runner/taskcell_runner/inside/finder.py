"""Imports allowed packages by their location, as a cell may not list the folder they share."""

import os
from collections.abc import Iterator, Mapping, Sequence
from importlib.machinery import ModuleSpec
from importlib.util import spec_from_file_location
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from importlib.metadata import Distribution, DistributionFinder


class PackageFinder:
    def __init__(self, modules: Mapping[str, str], distributions: Sequence[str]) -> None:
        self._modules = modules
        self._distributions = distributions

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if not (location := self._modules.get(name)):
            return None
        if not os.path.isdir(location):
            return spec_from_file_location(name, location)
        if os.path.isfile(init := os.path.join(location, "__init__.py")):
            return spec_from_file_location(name, init)
        namespace = ModuleSpec(name, None)
        namespace.submodule_search_locations = [location]
        return namespace

    def find_distributions(self, context: "DistributionFinder.Context") -> Iterator["Distribution"]:
        """Many packages read their own version through `importlib.metadata`."""
        from importlib.metadata import Distribution

        for distribution in map(Distribution.at, self._distributions):
            if not context.name or _plain(context.name) == _plain(distribution.name):
                yield distribution


def _plain(name: str) -> str:
    return name.lower().replace("-", "_").replace(".", "_")
