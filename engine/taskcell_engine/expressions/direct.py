"""The engine's own route: templates that need no JavaScript."""

from functools import lru_cache

from taskcell_engine.errors import ExpressionError
from taskcell_engine.expressions import js
from taskcell_engine.expressions.closures import Closure, compile_tree
from taskcell_engine.expressions.columns import Column
from taskcell_engine.expressions.scope import Scope, Thrown
from taskcell_engine.expressions.syntax import NeedsCell, parse
from taskcell_engine.expressions.templates import Template

_MAX_BLOCK_LENGTH = 4096  # Bounds what the cache can hold.


def evaluate_directly(template: Template, scope: Scope, indexes: range) -> Column | None:
    """The template's column, or None if a cell must answer for any item."""
    try:
        closures = [_compile(block) for block in template.blocks]
        scope.charge(_cost_per_item(template) * len(indexes))
        blocks = [_evaluate_block(closure, scope, indexes) for closure in closures]
        return blocks[0] if template.keeps_type else _join(template, blocks, scope, len(indexes))
    except (NeedsCell, RecursionError):
        return None


def _cost_per_item(template: Template) -> int:
    """The work, in the budget's characters: a plain path counts as about ten."""
    return 2 + sum(2 + len(code) // 4 for code in template.blocks)


def _compile(block: str) -> Closure:
    closure = _compile_once(block) if len(block) <= _MAX_BLOCK_LENGTH else None
    if closure is None:
        raise NeedsCell
    return closure


@lru_cache(maxsize=4096)
def _compile_once(block: str) -> Closure | None:
    try:
        return compile_tree(parse(block))
    except NeedsCell:
        return None


def _evaluate_block(closure: Closure, scope: Scope, indexes: range) -> Column:
    values: list[js.Value] = []
    column = Column(values)
    for index in indexes:
        try:
            value = closure(scope, index)
        except Thrown as thrown:
            value = js.UNDEFINED
            if thrown.kind == ExpressionError.type:
                column.failures[len(values)] = thrown.message
            else:
                column.warnings[len(values)] = f"{thrown.kind}: {thrown.message}"
        values.append(js.number(value) if type(value) is float else value)
    return column


def _join(template: Template, blocks: list[Column], scope: Scope, count: int) -> Column:
    if not blocks:
        return Column([template.texts[0]] * count)
    scope.charge(sum(map(len, template.texts)) * count)
    pieces = [[template.texts[0]] * count]
    for block, text in zip(blocks, template.texts[1:], strict=True):
        pieces += [[_show(value, scope) for value in block.values], [text] * count]
    column = Column(list(map("".join, zip(*pieces, strict=True))))
    for block in reversed(blocks):  # The first block's error is the one to report.
        column.failures |= block.failures
        column.warnings |= block.warnings
    return column


def _show(value: js.Value, scope: Scope) -> str:
    """A block's value among text, where a missing value and NaN leave no trace."""
    if value is None or value is js.UNDEFINED or (type(value) is float and value != value):
        return ""
    return scope.text_of(value)
