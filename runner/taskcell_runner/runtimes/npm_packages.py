"""Finds all that an allowed npm package needs: its own folder, and its dependencies'."""

import json
from collections.abc import Iterable
from pathlib import Path

_DEPENDENCY_KINDS = ("dependencies", "optionalDependencies", "peerDependencies")


def locate(names: Iterable[str], node_modules: Path | None) -> dict[str, Path]:
    """The folder of each of these packages that is installed."""
    if not node_modules:
        return {}
    return {
        name: (node_modules / name).resolve() for name in names if _is_package(node_modules / name)
    }


def with_dependencies(folders: Iterable[Path]) -> set[Path]:
    found: set[Path] = set()
    pending = list(folders)
    while pending:
        if (folder := pending.pop()) in found:
            continue
        found.add(folder)
        manifest = json.loads((folder / "package.json").read_bytes())
        for name in (name for kind in _DEPENDENCY_KINDS for name in manifest.get(kind, ())):
            places = (place / "node_modules" / name for place in (folder, *folder.parents))
            if nearest := next(filter(_is_package, places), None):
                pending.append(nearest.resolve())
    return found


def _is_package(folder: Path) -> bool:
    return (folder / "package.json").is_file()
