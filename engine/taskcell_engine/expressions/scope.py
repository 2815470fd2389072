"""The data that the engine's own route reads: items, other nodes and the context."""

from collections.abc import Callable, Mapping, Sequence
from typing import ParamSpec, TypeVar

from taskcell_engine.errors import NodeError
from taskcell_engine.expressions import js
from taskcell_engine.expressions.syntax import NeedsCell
from taskcell_engine.expressions.view import RunView
from taskcell_engine.items import Item

BUDGET = 64 * 2**20
"""What one node run may cost the engine, in characters built. A cell has limits for the rest."""

_P = ParamSpec("_P")
_T = TypeVar("_T")


class Thrown(Exception):
    """What the expression would have thrown in a cell."""

    def __init__(self, kind: str, message: str) -> None:
        self.kind = kind
        self.message = message


class Scope:
    def __init__(
        self, items: Sequence[Item], view: RunView, variables: Mapping[str, js.Value]
    ) -> None:
        self.items = items
        self.variables = variables
        self.view = view
        self._budget = BUDGET
        self._node_items: dict[tuple[str, int | None], Sequence[Item] | NodeError] = {}
        self._ancestors: dict[str, Sequence[Item | NodeError] | NodeError] = {}

    def node_items(self, node: str, output: int | None = None) -> Sequence[Item]:
        if (key := (node, output)) not in self._node_items:
            self._node_items[key] = _attempt(self.view.node_items, node, output, None)
        return _unwrap(self._node_items[key])

    def ancestor(self, node: str, index: int) -> Item:
        if node not in self._ancestors:
            self._ancestors[node] = _attempt(self.view.ancestors, node)
        ancestors = _unwrap(self._ancestors[node])
        if index >= min(len(ancestors), len(self.items)):
            raise NeedsCell
        return _unwrap(ancestors[index])

    def text_of(self, value: js.Value) -> str:
        """`String(value)`, for building a longer text."""
        text = value if type(value) is str else js.to_string(value)
        self.charge(len(text))
        return text

    def charge(self, characters: int) -> None:
        """Count a cost before it is spent, as a small workflow can ask for a great deal."""
        self._budget -= characters
        if self._budget < 0:
            raise NeedsCell


def _attempt(function: Callable[_P, _T], *args: _P.args, **kwargs: _P.kwargs) -> _T | NodeError:
    try:
        return function(*args, **kwargs)
    except NodeError as error:
        return error


def _unwrap(outcome: _T | NodeError) -> _T:
    if isinstance(outcome, NodeError):
        raise Thrown(outcome.type, outcome.message)
    return outcome
