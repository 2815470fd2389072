"""A node's parameters as they are written, with all that can be known before any item comes."""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple

from taskcell_engine.expressions import js
from taskcell_engine.expressions.templates import Path, Template, find_templates, split

MAX_DEPTH = 100

_PATH_STEP = re.compile(r"\[([0-9]+)\]|([^.\[]+)")


class Place(NamedTuple):
    """As much of a path as is written in the tree, what stands there, and the rest of the path."""

    path: Path
    value: js.Value
    rest: Path


class Tree:
    def __init__(
        self, values: Mapping[str, js.Value], templates: Mapping[Path, Template] | None = None
    ) -> None:
        if templates is None:
            templates = {path: split(source) for path, source in find_templates(values)}
        self.values, self.templates = values, templates
        # The paths that are or hold a template.
        self.varying = {
            path[:depth] for path in templates for depth in range(min(len(path), MAX_DEPTH) + 1)
        }
        self._places: dict[str | Path, Place] = {}

    def with_values(self, values: Mapping[str, js.Value]) -> "Tree":
        """A copy in which these top-level parameters are plain data, whatever they look like."""
        kept = {path: each for path, each in self.templates.items() if path[0] not in values}
        return Tree({**self.values, **values}, kept)

    def locate(self, path: str | Path) -> Place:
        if path not in self._places:
            self._places[path] = self._follow(parse_path(path))
        return self._places[path]

    def _follow(self, path: Path) -> Place:
        value: js.Value = self.values
        for depth, step in enumerate(path):
            if path[:depth] in self.templates:
                return Place(path[:depth], value, path[depth:])
            if (value := descend(value, (step,), js.UNDEFINED)) is js.UNDEFINED:
                return Place(path[: depth + 1], None, path[depth:])
        return Place(path, value, ())


def descend(value: js.Value, path: Path, default: js.Value) -> js.Value:
    for step in path:
        in_list = isinstance(value, list) and isinstance(step, int) and step < len(value)
        if not (in_list or (isinstance(value, dict) and step in value)):
            return default
        value = value[step]
    return value


@lru_cache(1024)
def parse_path(path: str | Path) -> Path:
    if isinstance(path, tuple):
        return path
    return tuple(name or int(position) for position, name in _PATH_STEP.findall(path))


def format_path(path: Path) -> str:
    steps = (f"[{step}]" if isinstance(step, int) else f".{step}" for step in path)
    return "".join(steps).removeprefix(".")
