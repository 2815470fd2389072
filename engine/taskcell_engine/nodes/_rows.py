"""For nodes whose parameters are rows, such as conditions or fields to set.

Nearly always only the rows' operands differ from item to item. So a node builds one function from
its settings, and that function reads just the operands.
"""

from collections import deque
from collections.abc import Callable, Collection, Iterable
from typing import TypeVar

from taskcell_engine.errors import ExpressionError
from taskcell_engine.node import JsonObject, NodeError, NodeRun
from taskcell_engine.nodes._questions import Questions

T = TypeVar("T")


async def for_each_item(
    run: NodeRun,
    operands: Collection[str],
    build: Callable[[JsonObject, Questions], Callable[[int], T]],
) -> list[T | NodeError]:
    """For each item's index, the result or the error of the function that `build` returns.

    `build` gets the node's parameters, of which those named in `operands` may be unevaluated.
    """
    questions = Questions(run)
    indexes = range(len(run.items))

    def build_and_apply(index: int) -> T:
        return build(run.parameters.get((), index), questions)(index)

    is_fixed = _only_operands_vary(run, operands)
    apply = build(run.node.parameters, questions) if is_fixed else build_and_apply
    results = _attempt(apply, indexes)
    while await questions.fetch():
        results = _attempt(apply, indexes)
    return results


def _only_operands_vary(run: NodeRun, operands: Collection[str]) -> bool:
    """Also false if one of them fails, which fails its item even if that row is not reached."""
    for path in run.parameters.template_paths:
        if path[-1] not in operands:
            return False
        try:
            deque(map(run.parameters.reader(path), range(len(run.items))), maxlen=0)
        except ExpressionError:
            return False
    return True


def _attempt(apply: Callable[[int], T], indexes: Iterable[int]) -> list[T | NodeError]:
    results: list[T | NodeError] = []
    for index in indexes:
        try:
            results.append(apply(index))
        except NodeError as error:
            # Without its frames, which would be kept for every item that fails.
            results.append(NodeError.of(error.with_traceback(None), index))
    return results
