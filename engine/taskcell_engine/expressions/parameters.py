"""A node's evaluated parameters, read by path and item."""

from collections.abc import Callable, Iterable, Mapping
from typing import TypeAlias

from taskcell_engine.errors import ExpressionError
from taskcell_engine.expressions import js
from taskcell_engine.expressions.columns import Column
from taskcell_engine.expressions.templates import Path
from taskcell_engine.expressions.tree import MAX_DEPTH, Tree, descend, format_path, parse_path

MAX_WARNINGS = 20
MAX_MESSAGE_LENGTH = 1000

Reader: TypeAlias = Callable[[int], js.Value]


class Parameters:
    """Values are shared with the workflow and the items, so they must not be changed."""

    def __init__(self, tree: Tree, columns: Mapping[Path, Column], first_index: int) -> None:
        self._tree = tree
        self._columns = columns
        self._first_index = first_index
        self._readers: dict[Path, Reader] = {}
        self._warnings: dict[tuple[Path, str], int] = {}

    @property
    def template_paths(self) -> Iterable[Path]:
        return self._tree.templates

    @property
    def warnings(self) -> list[str]:
        """The errors that were swallowed in the values read so far, each told once."""
        return [
            f"{problem[:MAX_MESSAGE_LENGTH]} "
            f"(in parameter {format_path(path)}, first at item {index})"
            for (path, problem), index in self._warnings.items()
        ]

    def get(self, path: str | Path, index: int, default: js.Value = js.UNDEFINED) -> js.Value:
        """The parameter at `path`, such as `"rules[0].value"`, for one item.

        `default` stands in for a parameter that is absent, not for one that gives `undefined`.
        """
        return self.reader(path, default)(index)

    def reader(self, path: str | Path, default: js.Value = js.UNDEFINED) -> Reader:
        """`get` as a function of the item's index alone, for loops."""
        written, value, inside = self._tree.locate(path)
        if not (read := self._readers.get(written)):
            read = self._readers[written] = self._tree_reader(written, value)
        if not inside:
            return read
        return lambda index: descend(read(index), inside, default)

    def varies(self, path: str | Path) -> bool:
        """Whether the parameter is, holds or lies within a template."""
        steps = parse_path(path)
        return steps in self._tree.varying or any(
            steps[:depth] in self._columns for depth in range(len(steps))
        )

    def with_values(self, values: Mapping[str, js.Value]) -> "Parameters":
        """A copy in which these top-level parameters are plain data, whatever they look like."""
        tree = self._tree.with_values(values)
        copy = Parameters(tree, {p: self._columns[p] for p in tree.templates}, self._first_index)
        copy._warnings = self._warnings
        return copy

    def _tree_reader(self, path: Path, value: js.Value) -> Reader:
        if path not in self._tree.varying:
            return lambda index: value
        if path in self._columns:
            return self._column_reader(path)
        if len(path) == MAX_DEPTH:
            problem = f"an expression is nested more than {MAX_DEPTH} levels deep"
            raise ExpressionError(problem, parameter=format_path(path[:1]))
        children = enumerate(value) if isinstance(value, list) else value.items()
        readers = [
            (step, self._child_reader((*path, step), child))
            for step, child in children
            if (*path, step) in self._tree.varying
        ]

        def read(index: int) -> js.Value:
            resolved = value.copy()
            for step, read_child in readers:
                resolved[step] = read_child(index)
            return resolved

        return read

    def _child_reader(self, path: Path, value: js.Value) -> Reader:
        read = self._tree_reader(path, value)
        if isinstance(path[-1], str) and path in self._columns and self._columns[path].has_dates:
            return lambda index: js.luxon_as_text(read(index))
        return read

    def _column_reader(self, path: Path) -> Reader:
        column = self._columns[path]
        if not (column.failures or column.warnings or self._first_index):
            return column.values.__getitem__

        def read(index: int) -> js.Value:
            row = index - self._first_index
            if row in column.failures:
                raise ExpressionError(
                    column.failures[row][:MAX_MESSAGE_LENGTH], index, format_path(path)
                )
            if row in column.warnings and len(self._warnings) < MAX_WARNINGS:
                self._warnings.setdefault((path, column.warnings[row]), index)
            return column.values[row]

        return read
