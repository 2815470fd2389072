"""Evaluates a node's parameters for all its items, choosing a route for each template."""

from collections.abc import Mapping, Sequence

from taskcell_engine.expressions import js
from taskcell_engine.expressions.cell import evaluate_in_cell
from taskcell_engine.expressions.columns import Column
from taskcell_engine.expressions.direct import evaluate_directly
from taskcell_engine.expressions.parameters import Parameters
from taskcell_engine.expressions.scope import Scope
from taskcell_engine.expressions.templates import Path, Template
from taskcell_engine.expressions.tree import Tree
from taskcell_engine.expressions.view import RunView
from taskcell_engine.items import Item


async def evaluate(
    tree: Tree | Mapping[str, js.Value],
    items: Sequence[Item],
    view: RunView,
    *,
    variables: Mapping[str, js.Value] | None = None,
    only: int | None = None,
) -> Parameters:
    """Evaluate every template in `tree` for every item, with at most one cell task.

    `variables` are extra globals, whose names start with `$`. With `only`, just that item's
    values can be read. Without items, index 0 can still be read.
    """
    indexes = range(len(items) or 1) if only is None else range(only, only + 1)
    tree = tree if isinstance(tree, Tree) else Tree(tree)
    scope = Scope(items, view, variables or {})
    columns: dict[Path, Column] = {}
    for_cell: dict[Path, Template] = {}
    for path, template in tree.templates.items():
        if column := evaluate_directly(template, scope, indexes):
            columns[path] = column
        else:
            for_cell[path] = template
    if for_cell:
        answers = await evaluate_in_cell(
            [*for_cell.values()], items, view, scope.variables, indexes
        )
        columns.update(zip(for_cell, answers, strict=True))
    return Parameters(tree, columns, indexes.start)
